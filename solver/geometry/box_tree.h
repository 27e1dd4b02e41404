#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "solver/geometry/layer_mask.h"
#include "solver/math/vec3.h"

namespace tumble {

// An axis-aligned bounding box. The default is empty.
struct Aabb {
  static constexpr float kFar = std::numeric_limits<float>::max();
  std::array<float, 3> low = {kFar, kFar, kFar};
  std::array<float, 3> high = {-kFar, -kFar, -kFar};
};

// It first moves down by at least half a float's spacing, which is quicker than correcting the nearest float.
inline float RoundDown(double x) {
  return static_cast<float>(x -
                            (std::abs(x) * std::numeric_limits<float>::epsilon() + std::numeric_limits<float>::min()));
}
inline float RoundUp(double x) { return -RoundDown(-x); }

inline Aabb RoundOutwards(Vec3 low, Vec3 high) {
  return {{RoundDown(low.x), RoundDown(low.y), RoundDown(low.z)}, {RoundUp(high.x), RoundUp(high.y), RoundUp(high.z)}};
}

inline bool Overlap(const Aabb& a, const Aabb& b) {
  return a.low[0] <= b.high[0] && b.low[0] <= a.high[0] && a.low[1] <= b.high[1] && b.low[1] <= a.high[1] &&
         a.low[2] <= b.high[2] && b.low[2] <= a.high[2];
}

// The boxes of a node's eight children, as [axis][child], so that SIMD tests them together.
struct alignas(32) BoxTreeNode {
  static constexpr int kChildren = 8;
  std::array<std::array<float, kChildren>, 3> low;
  std::array<std::array<float, kChildren>, 3> high;
};

// A bounding volume hierarchy (BVH) over a fixed number of boxes, of which it keeps copies. The tree is complete, so it
// needs no pointers: the children of node n are nodes 8n to 8n + 7 of the level below.
class BoxTree {
 public:
  // Refits the tree to the boxes whose indices are in `moved`. On the first call, and after many moves, it rebuilds the
  // tree from all boxes instead. `masks` is empty or has one mask for each box, and is the same in every call.
  void Update(std::span<const Aabb> boxes, std::span<const int> moved, std::span<const LayerMask> masks = {});

  // Appends the index of each box that overlaps `box`, in no particular order. If `mask` is given, the tree must have
  // masks, and the query skips subtrees that cannot collide with it.
  void Query(const Aabb& box, std::vector<int>& hits, const LayerMask* mask = nullptr) const;

 private:
  void Rebuild(std::span<const Aabb> boxes, std::span<const LayerMask> masks);
  void Refit(std::span<const Aabb> boxes, std::span<const int> moved);

  std::vector<std::vector<BoxTreeNode>> levels_;  // Level 0 holds the leaves, and the last level is the root.
  std::vector<std::vector<LayerMask>> masks_;     // For each level, the combined mask of each child.
  std::vector<int> box_at_leaf_;
  std::vector<int> leaf_of_box_;
  std::vector<int> changed_;  // This and the next are scratch space for Refit().
  std::vector<std::uint8_t> is_changed_;
  std::int64_t moves_since_rebuild_ = 0;
};

}  // namespace tumble
