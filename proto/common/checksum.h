#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace tumble {

// XXH64 with seed 0, a part at a time.
class Checksum {
 public:
  Checksum();
  Checksum(Checksum&&) noexcept;
  Checksum& operator=(Checksum&&) noexcept;
  ~Checksum();

  void Add(std::span<const std::byte> bytes);

  // 16 lower-case hexadecimal digits.
  std::string Hex() const;

  static std::uint64_t Of(std::span<const std::byte> bytes, std::uint64_t seed);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tumble
