#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace tumble {

// Keeps those of `items` that pass a test, in order. This is for tests that miss the cache and whose outcome is
// anyone's guess: neither a branch nor an address waits for one, so that many run at once.
template <class Test>
[[gnu::always_inline]] inline void FilterInPlace(std::vector<int>& items, const Test& test) {
  constexpr std::size_t kAtOnce = 64;
  std::size_t count = 0;
  for (std::size_t first = 0; first < items.size(); first += kAtOnce) {
    const std::size_t tested = std::min(kAtOnce, items.size() - first);
    std::uint64_t passed = 0;
    for (std::size_t i = 0; i < tested; ++i) passed |= static_cast<std::uint64_t>(test(items[first + i])) << i;
    for (; passed != 0; passed &= passed - 1) items[count++] = items[first + std::countr_zero(passed)];
  }
  items.resize(count);
}

// Like ||, with no branch.
inline bool Either(bool first, bool second) {
  return (static_cast<unsigned>(first) | static_cast<unsigned>(second)) != 0;
}

}  // namespace tumble
