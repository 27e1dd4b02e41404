#pragma once

#include <optional>

#include "solver/geometry/placement.h"
#include "solver/geometry/shape_library.h"
#include "tumble/scene.h"

namespace tumble {

// A body's shape under a placement, and how its mass is spread.
struct Solid {
  Fitting fitting;
  double mass;
  Vec3 inertia;                               // Along the principal axes, with the middle moment about Y.
  std::optional<ColliderPose> collider_pose;  // Absent if the collider's frame is the body's.
  int inexact_child = kNone;                  // Of a form.
  bool low_inertia = false;                   // Whether it turns too easily for contacts to hold it up well.
  bool far_centre = false;                    // Whether its `center_of_mass` is far outside the shape.
};

inline bool IsBoxOrSphere(const Shape& shape) {
  return std::holds_alternative<Box>(shape) || std::holds_alternative<Sphere>(shape) ||
         std::holds_alternative<Bounds>(shape);
}

// Applies the body's `mass` or `density`, and an active body's `center_of_mass` and `inertia`.
Solid MakeSolid(const Body& body, const Matrix& placement, ShapeLibrary& library);

}  // namespace tumble
