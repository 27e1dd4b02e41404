#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace tumble {

// Computes XXH64 with seed 0, incrementally.
class Checksum {
 public:
  Checksum();

  void Add(std::span<const std::byte> bytes);
  std::string Hex() const;  // Returns 16 lower-case hexadecimal digits.

  // Hashes one buffer, with any seed.
  static std::uint64_t Of(std::span<const std::byte> bytes, std::uint64_t seed);

 private:
  struct State;
  std::unique_ptr<State, void (*)(State*)> state_;
};

}  // namespace tumble
