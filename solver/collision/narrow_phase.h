// The narrow phase for planes, boxes and spheres. Compound shapes are in compound_collision.h.
#pragma once

#include "solver/collision/manifold.h"

namespace tumble {

// The manifold of two colliders at their current poses.
Manifold Collide(const CollisionQuery& query);

// Turns a manifold from Collide() into a speculative one. Its normal and arms become those at the time of impact, so
// that it does not stop bodies that would narrowly miss. Its gaps stay the current ones. Advances `query`, and returns
// how far b moves relative to a before the impact. See AdvanceConservatively().
Vec3 MakeSpeculative(CollisionQuery& query, double rotation_travel, Manifold& manifold);

// Conservative advancement (Mirtich). Moves `offset` along `approach` up to the separating plane and calls collide()
// again, until the shapes are within `tolerance` metres or are certain to miss. `rotation_travel` bounds how far
// rotation moves their surfaces meanwhile. `manifold` holds the first result on entry and the last on return. Returns
// the displacement from the starting offset.
template <class Collision>
Vec3 AdvanceConservatively(Vec3& offset, Vec3& approach, double rotation_travel, double tolerance,
                           const Collision& collide, Manifold& manifold) {
  constexpr int kMaxAdvances = 12;
  Vec3 advanced{};
  for (int i = 0; i < kMaxAdvances && manifold.count > 0 && manifold.separation > tolerance; ++i) {
    const double closing = -Dot(approach, manifold.normal);
    if (closing <= manifold.separation) break;
    const Vec3 step = approach * (manifold.separation / closing);
    offset += step;
    approach -= step;
    const Manifold ahead = collide();
    const bool misses = ahead.count == 0 || ahead.separation < Dot(advanced + step, ahead.normal);
    if (misses && ahead.separation < rotation_travel && rotation_travel > tolerance) {
      offset -= step;  // Rotation may still bring them together, so keep the last plane.
      break;
    }
    advanced += step;
    manifold = ahead;
    if (misses) manifold.count = 0;
  }
  return advanced;
}

// The gap at which advancement stops, in metres. It is smaller for round shapes, whose normal turns as they close in.
inline double ImpactTolerance(bool round, double size) { return (round ? 1e-5 : 5e-3) * size; }

}  // namespace tumble
