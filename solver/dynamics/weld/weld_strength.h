// What it takes to break a merged weld, whether it is one of the scene's joints or a bond.
#pragma once

#include "solver/dynamics/joint/joints.h"

namespace tumble {

// The load as a multiple of the strength. It is on body a, in the weld's frame.
inline double OverloadOf(const Joints& joints, int weld, const Vec6& load) {
  const Bond* bond = joints.BondOf(weld);
  return bond != nullptr ? std::min(bond->Overload(load), kUnlimited)
                         : joints.traits[weld].Overload(load.linear(), load.angular());
}

// In joules. Infinite if it cannot break.
inline double FractureEnergy(const Joints& joints, int weld) {
  if (const Bond* bond = joints.BondOf(weld)) return bond->strengths.toughness * bond->section.area;
  const JointTraits& joint = joints.traits[weld];
  const double strain =
      joint.impact_time > 0 ? tuning::kSlowestBlow * joint.impact_time / joint.size : tuning::kYieldStrain;
  return std::min(joint.break_force * joint.size, joint.break_torque) * strain / 2;
}

}  // namespace tumble
