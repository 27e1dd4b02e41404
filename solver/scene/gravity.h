#pragma once

#include "solver/geometry/placement.h"
#include "tumble/scene.h"

namespace tumble {

inline int UpIndex(const Settings& settings) { return settings.up_axis == UpAxis::kY ? 1 : 2; }
inline Vec3 Up(const Settings& settings) { return kUnitMatrix[UpIndex(settings)]; }

// In m/s², with the default filled in.
inline Vec3 GravityOf(const Settings& settings) {
  return settings.gravity ? ToVec3(*settings.gravity) : Up(settings) * -kStandardGravity;
}

}  // namespace tumble
