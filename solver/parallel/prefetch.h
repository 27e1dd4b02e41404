// Ways to hide the latency of cache misses.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace tumble {

inline constexpr std::size_t kCacheLine = 64;  // Bytes.

// Prefetches a record that starts on a cache line. Inlining is forced, because g++ drops a call that only prefetches.
template <class Record>
[[gnu::always_inline]] inline void Prefetch(const Record& record) {
  for (std::size_t at = 0; at < sizeof record; at += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const char*>(&record) + at);
  }
}

// Prefetches the first two cache lines of a list, which may be empty.
template <class Item>
[[gnu::always_inline]] inline void PrefetchStart(std::span<const Item> list) {
  __builtin_prefetch(list.data());
  __builtin_prefetch(list.data() + std::min(list.size(), kCacheLine / sizeof(Item)));
}

// Visits the items that pass a test, in order. Use it for tests that miss the cache and whose outcome is unpredictable.
// No branch or address depends on a result, so the CPU overlaps the misses of many tests.
template <class Test, class Visit>
[[gnu::always_inline]] inline void ForEachIf(std::span<const int> items, const Test& test, const Visit& visit) {
  constexpr std::size_t kBatch = 64;
  for (std::size_t first = 0; first < items.size(); first += kBatch) {
    const std::size_t tested = std::min(kBatch, items.size() - first);
    std::uint64_t passed = 0;
    for (std::size_t i = 0; i < tested; ++i) passed |= static_cast<std::uint64_t>(test(items[first + i])) << i;
    for (; passed != 0; passed &= passed - 1) visit(items[first + std::countr_zero(passed)]);
  }
}

// Keeps those items.
template <class Test>
[[gnu::always_inline]] inline void FilterInPlace(std::vector<int>& items, const Test& test) {
  std::size_t count = 0;
  ForEachIf(items, test, [&](int item) { items[count++] = item; });
  items.resize(count);
}

// Like ||, but evaluates both sides, so it needs no branch.
inline bool BranchlessOr(bool first, bool second) {
  return (static_cast<unsigned>(first) | static_cast<unsigned>(second)) != 0;
}

}  // namespace tumble
