// Bodies that are locked to a plane cannot part across it, though for thin ones that is the nearest way out. So they
// collide as if they were deep.
#pragma once

#include <cstdint>

#include "solver/collision/manifold.h"

namespace tumble {

// One bit for each world axis that a body can neither move along nor tilt away from.
using FlatAxes = std::uint8_t;
inline constexpr FlatAxes kAllAxes = 7;

// Deepens the encounter's boxes along each of `flat` on which the two colliders already overlap.
void Extrude(FlatAxes flat, CollisionQuery& query);

// The same for two convex pieces: one that is thin beside `size` is stretched to it.
void Extrude(FlatAxes flat, double size, ChildShape& a, ChildShape& b);

// `collider` with each of its sides that lies along one of `flat` as long as its longest. Only for measuring.
Collider Extruded(FlatAxes flat, Collider collider, const Mat3& axes);

}  // namespace tumble
