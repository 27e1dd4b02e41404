#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace tumble {

// Disjoint sets of bodies, each known by its lowest.
class UnionFind {
 public:
  explicit UnionFind(int count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  // Call for every body of a group.
  void MakeSet(int body) { parents_[body] = body; }

  int Root(int body) {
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
