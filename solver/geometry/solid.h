#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "solver/geometry/placement.h"
#include "solver/geometry/shape_library.h"
#include "tumble/scene.h"

namespace tumble {

// A body's collider and mass properties under one placement.
struct Solid {
  Fitting fitting;
  double mass;                                          // In kg.
  Vec3 inertia;                                         // Principal moments in kg·m², with the middle one about Y.
  std::optional<ColliderPose> collider_pose;            // Absent if the collider's frame is the body's.
  std::vector<std::pair<int, MeshTrack*>> mesh_tracks;  // As in FlatShape.
  bool low_inertia = false;                             // Whether its inertia is too low for stable contacts.
  bool far_centre = false;                              // Whether its `center_of_mass` is far outside the shape.
};

inline bool IsBoxOrSphere(const Shape& shape) {
  return std::holds_alternative<Box>(shape) || std::holds_alternative<Sphere>(shape) ||
         std::holds_alternative<Bounds>(shape);
}

// Applies the body's `mass` or `density`, and an active body's `center_of_mass` and `inertia`.
Solid MakeSolid(const Body& body, const Matrix& placement, ShapeLibrary& library);

}  // namespace tumble
