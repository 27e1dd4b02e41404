#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace tumble {

inline constexpr std::size_t kCacheLine = 64;

// Asks the cache for a record that starts on a line, so that the wait for it overlaps other work. g++ drops a call that
// does nothing else, unless it is inlined first.
template <class Record>
[[gnu::always_inline]] inline void Prefetch(const Record& record) {
  for (std::size_t at = 0; at < sizeof record; at += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const char*>(&record) + at);
  }
}

// The first two lines of a list, which may be empty.
template <class Item>
[[gnu::always_inline]] inline void PrefetchStart(std::span<const Item> list) {
  __builtin_prefetch(list.data());
  __builtin_prefetch(list.data() + std::min(list.size(), kCacheLine / sizeof(Item)));
}

}  // namespace tumble
