#pragma once

#include "tumble/joint.h"

namespace tumble {

// Whether the type constrains only one distance or angle, which is never negative.
inline bool MeasuresOneSize(JointType type) {
  using enum JointType;
  return type == kDistance || type == kTube || type == kCone || type == kAngle;
}

}  // namespace tumble
