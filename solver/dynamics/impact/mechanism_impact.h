#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/contact/contact_system.h"
#include "solver/dynamics/impact/impact.h"

namespace tumble {

// A body's change of velocity.
struct Jump {
  int body;
  Velocity delta_v;
};

// Solves impacts and impulses that act on mechanisms, so that they go through the joints. A limit that the impact would
// pull on, or a joint that it would overload, is left out of it. The step then makes that joint yield or break.
class MechanismImpact {
 public:
  MechanismImpact(Bodies& bodies, const Mechanisms& mechanisms)
      : bodies_(bodies), mechanisms_(mechanisms), system_(bodies, mechanisms) {}

  // Each changes the velocities, and returns the changes, which are valid until the next call.

  // Sets the impulses of impacts that are connected by their bodies and joints. `factor` scales the result.
  std::span<const Jump> Solve(std::span<Impact* const> impacts, int max_sweeps, double factor);

  // Strikes a body of a mechanism with the impulse that would give it `delta_v` if it were free.
  std::span<const Jump> Strike(int body, const Velocity& delta_v);

 private:
  void SetUp(std::span<Impact* const> impacts);
  void LimitEnergy(std::span<Impact* const> impacts);
  void LimitSqueezing(double speed);
  void Apply(const Mechanism& mechanism);

  Bodies& bodies_;
  const Mechanisms& mechanisms_;
  ContactSystem system_;
  std::vector<Jump> jumps_;
};

}  // namespace tumble
