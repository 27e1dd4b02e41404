#pragma once

#include <absl/strings/escaping.h>
#include <sys/random.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <string>
#include <system_error>

namespace tumble::server {

template <class Value>
Value RandomBits() {
  Value value = {};
  if (getentropy(&value, sizeof value) != 0) throw std::system_error(errno, std::generic_category(), "getentropy");
  return value;
}

// A positive number that no other server picks.
inline std::int64_t RandomNumber() { return static_cast<std::int64_t>(RandomBits<std::uint64_t>() >> 1U | 1U); }

// 32 lower-case hexadecimal digits.
inline std::string RandomId() {
  const auto bytes = RandomBits<std::array<char, 16>>();
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

}  // namespace tumble::server
