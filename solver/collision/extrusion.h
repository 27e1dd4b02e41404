// Bodies that are locked to a plane cannot separate along its normal, although for thin bodies that is the axis of
// least penetration. So they collide as if they were extruded along that normal.
#pragma once

#include <cstdint>

#include "solver/collision/manifold.h"

namespace tumble {

// One bit for each world axis that a body can neither move along nor tilt away from.
using FlatAxes = std::uint8_t;
inline constexpr FlatAxes kAllAxes = 7;

// Extrudes the query's boxes along each axis in `flat` on which the two colliders already overlap.
void Extrude(FlatAxes flat, CollisionQuery& query);

// Extrudes two convex children that overlap along an axis in `flat`. One much thinner than `size` is stretched to it.
void Extrude(FlatAxes flat, double size, ChildShape& a, ChildShape& b);

// Returns `collider` with each side along an axis in `flat` made as long as its longest side. Use it only for Size().
Collider Extruded(FlatAxes flat, Collider collider, const Mat3& axes);

}  // namespace tumble
