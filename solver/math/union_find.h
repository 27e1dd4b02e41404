#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "solver/math/assert.h"

namespace tumble {

// Disjoint sets of bodies. A set's root is its lowest body, so it does not depend on the order of the unions.
class UnionFind {
 public:
  explicit UnionFind(int count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  // Puts a body back in a set of its own. To reuse a set, call this for all of its bodies.
  void MakeSet(int body) { parents_[body] = body; }

  int Root(int body) {
    TUMBLE_ASSERT(parents_[body] <= body);
    while (parents_[body] != body) body = parents_[body] = parents_[parents_[body]];
    return body;
  }

  void Unite(int a, int b) {
    a = Root(a);
    b = Root(b);
    parents_[std::max(a, b)] = std::min(a, b);
  }

 private:
  std::vector<int> parents_;
};

}  // namespace tumble
