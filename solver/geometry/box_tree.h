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

// A world-aligned box. The default is empty.
struct Aabb {
  static constexpr float kFar = std::numeric_limits<float>::max();
  std::array<float, 3> low = {kFar, kFar, kFar};
  std::array<float, 3> high = {-kFar, -kFar, -kFar};
};

inline float RoundDown(double x) {
  const auto rounded = static_cast<float>(x);
  return rounded > x ? std::nextafter(rounded, -Aabb::kFar) : rounded;
}

inline float RoundUp(double x) { return -RoundDown(-x); }

inline Aabb RoundOutwards(Vec3 low, Vec3 high) {
  return {{RoundDown(low.x), RoundDown(low.y), RoundDown(low.z)}, {RoundUp(high.x), RoundUp(high.y), RoundUp(high.z)}};
}

inline bool Overlap(const Aabb& a, const Aabb& b) {
  return a.low[0] <= b.high[0] && b.low[0] <= a.high[0] && a.low[1] <= b.high[1] && b.low[1] <= a.high[1] &&
         a.low[2] <= b.high[2] && b.low[2] <= a.high[2];
}

// Eight boxes, laid out to be tested at once.
struct alignas(32) BoxTreeNode {
  static constexpr int kChildren = 8;
  std::array<std::array<float, kChildren>, 3> low;
  std::array<std::array<float, kChildren>, 3> high;
};

// A bounding volume hierarchy over a fixed set of boxes. It is complete, so it needs no links: the children of node n
// are nodes 8n to 8n + 7 of the next layer. Moving boxes refits it, and enough moves rebuild it.
class BoxTree {
 public:
  // Takes in that the boxes numbered in `moved` have changed. The first call takes in all of them. `masks` has
  // one for each box or none, and never changes.
  void Update(std::span<const Aabb> boxes, std::span<const int> moved, std::span<const LayerMask> masks = {});

  // Appends the number of each box that overlaps `box`, in no set order. With `mask`, which takes a tree that has
  // masks, it passes over whole branches of boxes that cannot collide with that.
  void Query(const Aabb& box, std::vector<int>& hits, const LayerMask* mask = nullptr) const;

 private:
  void Rebuild(std::span<const Aabb> boxes, std::span<const LayerMask> masks);
  void Refit(std::span<const Aabb> boxes, std::span<const int> moved);

  std::vector<std::vector<BoxTreeNode>> layers_;  // Leaves first.
  std::vector<std::vector<LayerMask>> masks_;     // Of the children of each of those.
  std::vector<int> box_at_leaf_;
  std::vector<int> leaf_of_box_;
  std::vector<int> changed_;
  std::int64_t moves_since_rebuild_ = 0;
};

}  // namespace tumble
