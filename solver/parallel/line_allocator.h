#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include "solver/parallel/prefetch.h"

namespace tumble {

// Aligns blocks to cache lines with the plain operator new. For an aligned block, glibc 2.36 looks for a hole that is
// larger than the block. So it cannot reuse the hole of an equal one, and pages that come and go fragment its heap.
template <class T>
struct LineAllocator {
  using value_type = T;

  T* allocate(std::size_t count) {
    auto* block = static_cast<unsigned char*>(::operator new(count * sizeof(T) + kCacheLine));
    const std::size_t offset = kCacheLine - reinterpret_cast<std::uintptr_t>(block) % kCacheLine;
    block[offset - 1] = static_cast<unsigned char>(offset);
    return reinterpret_cast<T*>(block + offset);
  }
  void deallocate(T* items, std::size_t /*count*/) {
    auto* bytes = reinterpret_cast<unsigned char*>(items);
    ::operator delete(bytes - bytes[-1]);
  }
  bool operator==(const LineAllocator&) const = default;
};

}  // namespace tumble
