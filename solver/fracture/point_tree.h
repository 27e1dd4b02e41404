#pragma once

#include <utility>
#include <vector>

#include "solver/math/vec3.h"

namespace tumble {

// A k-d tree, for finding nearest neighbours (Friedman, Bentley and Finkel, 1977).
class PointTree {
 public:
  using Neighbour = std::pair<double, int>;  // A squared distance, and a point's index.

  explicit PointTree(const std::vector<Vec3>& points);

  // Replaces `found` with the `count` points nearest to `to`, nearest first. Ties go to the lower index.
  void FindNearest(Vec3 to, int count, std::vector<Neighbour>& found) const;

 private:
  struct Node {
    Vec3 point;
    int index;
    int axis;
  };

  void Build(int begin, int end);
  void Search(int begin, int end, Vec3 to, Vec3 offsets, std::vector<Neighbour>& found) const;

  std::vector<Node> nodes_;  // The middle node of a range splits the rest of it.
};

}  // namespace tumble
