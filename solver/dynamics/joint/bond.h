// A *bond* is a weld that glue makes. Its strength is a stress over its cross section.
#pragma once

#include <algorithm>
#include <cmath>

#include "solver/dynamics/tuning.h"
#include "solver/fracture/section.h"
#include "solver/math/vec6.h"
#include "solver/scene/presets.h"

namespace tumble {

inline constexpr int kBendingAxes = 4;  // A bond that may bend has this many free axes in reserve.

struct Bond {
  Section section;
  Strengths strengths;  // As weakened so far.
  double modulus;       // Young's modulus of what it joins, in pascals.
  double bend;          // As Glue::bend.
  double share;         // Its area, as a fraction of the largest bond's among the bodies that bonds connect it to.

  // The load as a multiple of the strength, by beam theory. Shear follows the Mohr-Coulomb criterion. The load is on
  // body a, in the section's frame.
  double Overload(const Vec6& load) const {
    const Vec3 force = load.linear();
    const Vec3 torque = load.angular();
    const double along_y = -torque.z / section.moment_y;
    const double along_z = torque.y / section.moment_z;
    double lowest = 0;
    double highest = 0;
    for (const auto& [y, z] : section.outline) {
      lowest = std::min(lowest, along_y * y + along_z * z);
      highest = std::max(highest, along_y * y + along_z * z);
    }
    const double mean = force.x / section.area;
    const double shear = std::sqrt(Square(force.y) + Square(force.z)) / section.area +
                         std::abs(torque.x) * section.radius / (section.moment_y + section.moment_z) +
                         tuning::kInternalFriction * std::min(mean, 0.0);
    return std::max(
        {(mean + highest) / strengths.tension, -(mean + lowest) / strengths.compression, shear / strengths.shear});
  }

  // The force that breaks it in tension, and about the least torque that does in bending.
  double BreakingForce() const { return strengths.tension * section.area; }
  double BreakingTorque() const { return 1 / std::max(Overload({{}, {0, 1, 0}}), Overload({{}, {0, 0, 1}})); }
};

}  // namespace tumble
