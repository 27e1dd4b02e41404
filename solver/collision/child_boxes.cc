#include "solver/collision/child_boxes.h"

#include <bit>
#include <cstdint>
#include <utility>

#include "solver/collision/box_box.h"
#include "solver/collision/child_pair.h"
#include "solver/collision/narrow_phase.h"

namespace tumble {
namespace {

constexpr double kMaxSkew = 1e-12;    // The cosine between two sides of a box that is not sheared.
constexpr double kMaxBoxDepth = 0.1;  // A fraction of the thinner box's half thickness.

bool HaveSameBits(const Mat3& a, const Mat3& b) {
  const auto differing = [](double x, double y) {
    return std::bit_cast<std::uint64_t>(x) ^ std::bit_cast<std::uint64_t>(y);
  };
  std::uint64_t bits = 0;
  for (int i = 0; i < 3; ++i) bits |= differing(a[i].x, b[i].x) | differing(a[i].y, b[i].y) | differing(a[i].z, b[i].z);
  return bits == 0;
}

}  // namespace

// Returns false if the cube is sheared. Bricks in a row have the same box, which is then worked out only once.
inline bool ChildBoxes::ToBox(const ChildShape& cube, LastBox& last, Collider& box, Mat3& axes) {
  if (!HaveSameBits(cube.linear, last.linear)) {
    last.linear = cube.linear;
    last.half = ColumnLengths(cube.linear);
    for (int i = 0; i < 3; ++i) last.axes[i] = cube.linear[i] * (1 / last.half[i]);
    const Vec3 cosines = {Dot(last.axes[0], last.axes[1]), Dot(last.axes[1], last.axes[2]),
                          Dot(last.axes[2], last.axes[0])};
    last.is_square = Largest(Abs(cosines)) < kMaxSkew;
  }
  box = {ColliderType::kBox, last.half};
  axes = last.axes;
  return last.is_square;
}

bool ChildBoxes::Add(const CompoundQuery& query, const ChildShape& a, const ChildShape& b, ChildManifolds& manifolds) {
  CollisionQuery& boxes = queries_[count_];
  if (!IsCube(a) || !IsCube(b) || query.flat != 0 || !ToBox(a, last_[0], boxes.a, boxes.axes_a) ||
      !ToBox(b, last_[1], boxes.b, boxes.axes_b))
    return false;
  boxes.offset = b.origin - a.origin;
  boxes.approach = query.colliders.approach;
  boxes.margin = query.colliders.margin;
  boxes.size = query.colliders.size;
  boxes.loaded = false;
  children_[count_] = {a, b};
  if (++count_ == kBatch) Flush(query, manifolds);
  return true;
}

void ChildBoxes::Flush(const CompoundQuery& query, ChildManifolds& manifolds) {
  const int count = std::exchange(count_, 0);
  if (count > 0) CollideBoxes(std::span(queries_).first(count), manifolds_);
  for (int i = 0; i < count; ++i) {
    CollisionQuery& boxes = queries_[i];
    Manifold& manifold = manifolds_[i];
    if (manifold.separation > boxes.margin) continue;
    const auto& [a, b] = children_[i];
    const auto opposes = [&](const CachedContact& cached) {
      return cached.depth > 0 && Dot(cached.normal, manifold.normal) < -kSameContactCosine;
    };
    if (manifold.count == 0 ||
        manifold.separation < -kMaxBoxDepth * std::min(Smallest(boxes.a.half), Smallest(boxes.b.half)) ||
        std::ranges::any_of(query.cached_contacts, opposes)) {
      ChildPair pair = {query, {a, b}};
      CollideChildren(pair, manifolds);
      continue;
    }
    const Vec3 advanced = MakeSpeculative(boxes, query.rotation_travel, manifold);
    for (const ManifoldPoint& point : std::span(manifold.points).first(manifold.count))
      manifolds.points.push_back({point.arm_b + b.origin, point.gap});
    manifolds.Commit(manifold.normal, {advanced, {a.surface, b.surface}, {false, false}}, boxes.margin);
  }
}

}  // namespace tumble
