#include "solver/collision/extrusion.h"

#include <algorithm>
#include <optional>

namespace tumble {
namespace {

constexpr double kAlongCosine = 1 - 1e-9;
constexpr double kMinOverlap = 0.25;  // A fraction of the thinner depth. Less may be an adjacent layer or a floor.
constexpr double kThin = 0.05;        // The ratio of thickness to length below which a shape counts as thin.

bool Has(FlatAxes flat, int axis) { return (flat & (1U << axis)) != 0; }

// Which local axis of a box, or of a thin compound shape, is parallel to a world axis, if any is.
std::optional<int> SideAlong(int axis, const Collider& collider, const Mat3& axes) {
  const bool thin = collider.compound != nullptr && Smallest(collider.half) < kThin * Largest(collider.half);
  if (collider.type != ColliderType::kBox && !thin) return std::nullopt;
  const Vec3 cosines = Abs(Vec3{axes[0][axis], axes[1][axis], axes[2][axis]});
  return Largest(cosines) > kAlongCosine ? std::optional(LargestAxis(cosines)) : std::nullopt;
}

}  // namespace

void Extrude(FlatAxes flat, CollisionQuery& query) {
  const double depth = std::min(Length(query.a.half), Length(query.b.half));
  for (int axis = 0; axis < 3; ++axis) {
    const std::optional<int> side_a = SideAlong(axis, query.a, query.axes_a);
    if (!Has(flat, axis) || !side_a) continue;
    double& half_a = query.a.half[*side_a];
    const double apart = std::abs(query.offset[axis]);
    if (query.b.type == ColliderType::kSphere) {
      if (apart < half_a) half_a += depth;
    } else if (const std::optional<int> side_b = SideAlong(axis, query.b, query.axes_b)) {
      double& half_b = query.b.half[*side_b];
      if (half_a + half_b - apart < kMinOverlap * 2 * std::min(half_a, half_b)) continue;
      half_a += depth;
      half_b += depth;
    }
  }
}

void Extrude(FlatAxes flat, double size, ChildShape& a, ChildShape& b) {
  for (int axis = 0; axis < 3; ++axis) {
    if (!Has(flat, axis)) continue;
    const Vec3 up = kUnitMatrix[axis];
    const double overlap =
        std::min(SupportDistance(a, up) + SupportDistance(b, -up), SupportDistance(b, up) + SupportDistance(a, -up));
    if (overlap < kMinOverlap * std::min(WidthAlong(a, up), WidthAlong(b, up))) continue;
    for (ChildShape* child : {&a, &b}) {
      const double depth = WidthAlong(*child, up);
      if (child->radius > 0 || child->type == ChildType::kTriangle || depth >= kThin * size) continue;
      const double middle = SupportDistance(*child, up) - depth / 2;
      const double factor = size / depth;
      for (Vec3& column : child->linear.columns) column[axis] *= factor;
      child->origin[axis] = middle + (child->origin[axis] - middle) * factor;
    }
  }
}

Collider Extruded(FlatAxes flat, Collider collider, const Mat3& axes) {
  for (int axis = 0; axis < 3; ++axis) {
    if (!Has(flat, axis)) continue;
    const std::optional<int> side = SideAlong(axis, collider, axes);
    if (!side || (collider.compound != nullptr && collider.half[*side] > Smallest(collider.half))) continue;
    collider = {ColliderType::kBox, collider.half};
    collider.half[*side] = Largest(collider.half);
  }
  return collider;
}

}  // namespace tumble
