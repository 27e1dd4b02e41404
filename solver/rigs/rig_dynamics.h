#pragma once

#include <vector>

#include "solver/math/vec3.h"

namespace tumble {

// Stiffness in 1/s² and damping in 1/s, both per unit mass.
struct SpringDamper {
  double spring;
  double damper;
};

// A rig's physical constants, with the defaults and random draws filled in.
struct RigDynamics {
  std::vector<SpringDamper> springs;  // For each bone.
  double internal_strength;
  double gravity_scale;

  SpringDamper InternalSpringOf(int bone) const {
    return {springs[bone].spring * internal_strength, springs[bone].damper * internal_strength};
  }
};

}  // namespace tumble
