#pragma once

#include <algorithm>
#include <atomic>
#include <numeric>
#include <vector>

#include "solver/math/assert.h"

namespace tumble {

// Disjoint sets of bodies. A set's root is its lowest body, so it does not depend on the order of the unions.
// Threads may call Root() and Unite() at the same time (Anderson and Woll, 1991).
class UnionFind {
 public:
  explicit UnionFind(int count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  // Puts a body back in a set of its own. To reuse a set, call this for all of its bodies.
  void MakeSet(int body) { parents_[body] = body; }

  int Root(int body) {
    for (int parent = ParentOf(body); parent != body; parent = ParentOf(body)) {
      TUMBLE_ASSERT(parent < body);
      const int grandparent = ParentOf(parent);
      if (grandparent == parent) return parent;
      std::atomic_ref(parents_[body]).store(grandparent, std::memory_order_relaxed);
      body = grandparent;
    }
    return body;
  }

  void Unite(int a, int b) {
    for (a = Root(a), b = Root(b); a != b; a = Root(a), b = Root(b)) {
      int higher = std::max(a, b);
      if (std::atomic_ref(parents_[higher]).compare_exchange_strong(higher, std::min(a, b), std::memory_order_relaxed))
        return;
    }
  }

 private:
  int ParentOf(int body) { return std::atomic_ref(parents_[body]).load(std::memory_order_relaxed); }

  std::vector<int> parents_;
};

}  // namespace tumble
