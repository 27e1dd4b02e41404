#pragma once

#include <optional>

#include "solver/geometry/placement.h"
#include "tumble/scene.h"

namespace tumble {

// A body's shape under a placement, and how its mass is spread.
struct Solid {
  Fitting fitting;
  double mass;
  Vec3 inertia;                // Along the principal axes, with the middle moment about Y.
  std::optional<Mount> mount;  // Absent if the collider's frame is the body's.
};

// Applies the body's `mass` or `density`, and an active body's `center_of_mass` and `inertia`.
Solid MakeSolid(const Body& body, const Matrix& placement);

}  // namespace tumble
