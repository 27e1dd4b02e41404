// The acceleration in a radial field.
#pragma once

#include <algorithm>

#include "solver/geometry/placement.h"
#include "tumble/scene.h"

namespace tumble {

inline double FalloffAt(const Radial& radial, double distance) {
  if (!radial.radius) return 1;
  const double ratio = distance / *radial.radius;
  switch (radial.falloff) {
    case Falloff::kLinear:
      return std::max(0.0, 1 - ratio);
    case Falloff::kConstant:
      return ratio <= 1 ? 1 : 0;
    case Falloff::kInverseSquare:
      break;
  }
  return 1 / Square(std::max(1.0, ratio));
}

inline Vec3 AccelerationAt(const Radial& radial, Vec3 position) {
  const Vec3 away = position - ToVec3(radial.center);
  const double distance = Length(away);
  return distance == 0 ? Vec3{} : away * (radial.strength.value_or(0) * FalloffAt(radial, distance) / distance);
}

}  // namespace tumble
