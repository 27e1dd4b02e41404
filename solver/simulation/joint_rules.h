#pragma once

#include <vector>

#include "solver/dynamics/joint_row.h"
#include "tumble/joint.h"

namespace tumble {

// Whether it is free but for one distance or angle, which is never negative.
inline bool MeasuresOneSize(JointType type) {
  using enum JointType;
  return type == kDistance || type == kTube || type == kCone || type == kAngle;
}

// What a joint of any type comes down to.
struct JointRules {
  JointLayout layout;
  std::array<double, 6> held_at{};
  std::vector<Play> plays;
  int main_axis = 0;  // The axis of the joint's frames that the coordinates call X. Y and Z follow in turn.
};

// `length` is the distance between the joint's two ends at the first frame.
JointRules RulesOf(const Joint& joint, double length);

}  // namespace tumble
