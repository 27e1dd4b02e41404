#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/impact/impact.h"

namespace tumble {

// A light body that a heavy one drives against a passive one rattles between them, and each wave of impacts takes only
// a sliver of the heavy one's speed. This stops them all at once, and gives back the share of that which they bounce.
class SimultaneousImpact {
 public:
  struct Member {
    int body;
    Velocity before;
    Velocity last;  // In the last round.
    double share;   // Its mass over the heaviest's.
  };

  // `impacts` are braced, and linked by their bodies. Changes their velocities and returns them, or none if this is no
  // squeeze.
  std::span<const Member> Solve(Bodies& bodies, std::span<Impact> impacts);

  static double BounceOf(std::span<const Impact> impacts);

 private:
  bool FindMembers(const Bodies& bodies, std::span<const Impact> impacts);

  std::vector<Member> members_;  // In order of body.
};

}  // namespace tumble
