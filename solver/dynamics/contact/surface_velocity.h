#pragma once

#include "solver/collision/manifold.h"
#include "solver/dynamics/body/bodies.h"

namespace tumble {

// What conveyors and deforming shapes add to the velocity of b relative to a, as the rigid motion about b's centre of
// mass that best fits the manifold's points. `advanced` is as in ContactFeatures.
Velocity SurfaceVelocity(const Bodies& bodies, const Pair& pair, const Manifold& manifold, Vec3 advanced, double size);

// A keyed body that presses a locked one almost along a locked axis acts as a wedge, and would shoot it out at many
// times its own speed. Returns the part of their relative velocity that the contact must not see, as a surface
// velocity. The overlap that follows is left to Depenetrate(), which eases the body out.
Vec3 WedgeVelocity(const Bodies& bodies, const Pair& pair, Vec3 normal, Vec3 arm_b);

}  // namespace tumble
