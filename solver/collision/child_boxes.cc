#include "solver/collision/child_boxes.h"

#include <utility>

#include "solver/collision/box_box.h"
#include "solver/collision/child_pair.h"
#include "solver/collision/narrow_phase.h"

namespace tumble {
namespace {

constexpr double kMaxSkew = 1e-12;    // The cosine between two sides of a box that is not sheared.
constexpr double kMaxBoxDepth = 0.1;  // A fraction of the thinner box's half thickness.

bool IsCube(const ChildShape& child) {
  return child.type == ChildType::kPolytope && child.polytope->is_cube && child.radius == 0;
}

// Returns false if the cube is sheared.
bool ToBox(const ChildShape& cube, Collider& box, Mat3& axes) {
  box = {ColliderType::kBox, ColumnLengths(cube.linear)};
  for (int i = 0; i < 3; ++i) axes[i] = cube.linear[i] * (1 / box.half[i]);
  return Largest(Abs(Vec3{Dot(axes[0], axes[1]), Dot(axes[1], axes[2]), Dot(axes[2], axes[0])})) < kMaxSkew;
}

}  // namespace

bool ChildBoxes::Add(const CompoundQuery& query, const ChildShape& a, const ChildShape& b, ChildManifolds& manifolds) {
  CollisionQuery& boxes = queries_[count_];
  if (!IsCube(a) || !IsCube(b) || query.flat != 0 || !ToBox(a, boxes.a, boxes.axes_a) ||
      !ToBox(b, boxes.b, boxes.axes_b))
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
