#pragma once

#include "solver/math/vec3.h"

namespace tumble {

// Keeps one point of a bone in front of a plane at the end of a step, without friction. It is a one-sided penalty,
// which a solver includes while it is `active`, and solves again until the set of active contacts stops changing.
struct BoneContact {
  // The stiffness of a contact, as a multiple of the inertia and springs that it acts against.
  static constexpr double kWeight = 1e3;
  // After this many solves a contact no longer lets go, so that the active set cannot cycle.
  static constexpr int kReleaseIterations = 8;

  int bone;      // An index into the solver's list of bones.
  double along;  // From 0 at the bone's start to 1 at its end.
  Vec3 normal;
  double depth;  // How far behind the plane that point is in the rigid pose, in metres.
  bool active = false;

  // The arguments are offsets from the rigid pose.
  double GapAt(Vec3 start, Vec3 end) const { return Dot(normal, start + (end - start) * along) - depth; }

  // Takes the gap that solve number `iteration` left. Returns whether `active` changed.
  bool Update(double gap, int iteration) {
    const bool was_active = active;
    active = gap < 0 || (active && iteration >= kReleaseIterations);
    return active != was_active;
  }
};

}  // namespace tumble
