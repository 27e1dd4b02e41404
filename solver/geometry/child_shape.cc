#include "solver/geometry/child_shape.h"

#include "solver/geometry/placement.h"

namespace tumble {

ChildShape Stretched(const ChildShape& child, const Mat3& linear) {
  ChildShape placed = Placed(child, linear, {});
  if (!IsSphereOrCapsule(child)) return placed;
  if (FitShape(Sphere{1}, linear).exact) {
    placed.radius *= Largest(ColumnLengths(linear));
    return placed;
  }
  const Vec3 axis = NormalizedOr(child.linear[2], {0, 0, 1});
  const Vec3 across = Perpendicular(axis);
  placed.type = ChildType::kEllipsoid;
  placed.linear = linear * Mat3{{across, Cross(axis, across), axis}} * child.radius;
  placed.half_length = Length(child.linear[2]) / child.radius;
  placed.radius = 0;
  return placed;
}

}  // namespace tumble
