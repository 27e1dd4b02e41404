#pragma once

#include <cstdint>
#include <random>
#include <utility>
#include <vector>

namespace tumble {

// The standard fixes the numbers of its engines, but not those of its distributions or of std::shuffle.
class Random {
 public:
  explicit Random(int seed) : engine_(static_cast<std::uint32_t>(seed)) {}

  double Between(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11U) * 0x1p-53;
  }

  template <class T>
  void Shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[engine_() % left]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tumble
