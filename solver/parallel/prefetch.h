#pragma once

#include <cstddef>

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

}  // namespace tumble
