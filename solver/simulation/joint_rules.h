// Reduces every joint type to the one form that the solver knows: a list of locked axes and a list of free axes.
#pragma once

#include <vector>

#include "solver/dynamics/joint/joint_traits.h"
#include "tumble/joint.h"

namespace tumble {

struct JointRules {
  JointLayout layout;
  std::vector<FreeAxis> free_axes;  // The limits, spring and motor of each of the other coordinates in `layout`.
  int main_axis = 0;  // Which axis of the joint's frames is the solver's X, or twist axis. Y and Z follow cyclically.
};

// `length` is the distance between the joint's two ends at the first frame.
JointRules RulesOf(const Joint& joint, double length);

// The free axes after each of the joint's keys. They are those of RulesOf(), with other springs and motors.
std::vector<std::vector<FreeAxis>> KeyedAxesOf(Joint joint, double length);

}  // namespace tumble
