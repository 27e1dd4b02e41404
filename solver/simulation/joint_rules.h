#pragma once

#include <vector>

#include "solver/dynamics/joint/joint_row.h"
#include "tumble/joint.h"

namespace tumble {

// What a joint of any type comes down to.
struct JointRules {
  JointLayout layout;
  std::array<double, 6> locked_at{};
  std::vector<FreeAxis> free_axes;
  int main_axis = 0;  // The axis of the joint's frames that the coordinates call X. Y and Z follow in turn.
};

// `length` is the distance between the joint's two ends at the first frame.
JointRules RulesOf(const Joint& joint, double length);

}  // namespace tumble
