#include "solver/dynamics/body/locks.h"

#include <cmath>

namespace tumble {

FlatAxes FlatAxesOf(const AllowedAxes& allowed_axes) {
  unsigned flat = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double free =
        allowed_axes.position[axis] + allowed_axes.rotation[(axis + 1) % 3] + allowed_axes.rotation[(axis + 2) % 3];
    if (free == 0) flat |= 1U << axis;
  }
  return static_cast<FlatAxes>(flat);
}

// A lock answers with whatever torque cancels the turn about its axis, and that torque turns the other axes too.
// Only zeroing its row would make a slanted body too light.
Symmetric3 WithLocks(const Symmetric3& free, Vec3 free_axes) {
  Mat3 m = {{Vec3{free.xx, free.xy, free.xz}, Vec3{free.xy, free.yy, free.yz}, Vec3{free.xz, free.yz, free.zz}}};
  for (int axis = 0; axis < 3; ++axis) {
    if (free_axes[axis] != 0) continue;
    const Vec3 answer = m[axis];
    for (int i = 0; i < 3; ++i) {
      if (answer[axis] > 0) m[i] -= answer * (answer[i] / answer[axis]);
      m[i][axis] = 0;
    }
    m[axis] = {};
  }
  return {std::max(m[0].x, 0.0), m[0].y, m[0].z, std::max(m[1].y, 0.0), m[1].z, std::max(m[2].z, 0.0)};
}

// The lock keeps the energy, and the angular momentum about the two free axes. This is the midpoint rule.
void TurnWithLock(Bodies& bodies, int body) {
  constexpr int kRounds = 3;
  const Vec3& free = bodies.allowed_axes[body].rotation;
  const Vec3& inverse = bodies.mass[body].inverse_inertia;
  if (free.x + free.y + free.z != 2 || Largest(inverse) == Smallest(inverse)) return;

  const BodyState& start = bodies.state[body];
  Motion& motion = bodies.motion[body];
  const auto inverse_after = [&](Vec3 turn) {
    return InverseInertia(bodies, body, ToMatrix(Rotated(start.orientation, turn)));
  };
  const Symmetric3 inertia = RotateDiagonal(ToMatrix(start.orientation), {1 / inverse.x, 1 / inverse.y, 1 / inverse.z});
  Vec3 turn = motion.displacement.turn - start.displacement.turn;
  const Vec3 swept = inertia * turn;
  for (int round = 0; round < kRounds; ++round) turn = inverse_after(turn / 2) * swept;
  motion.displacement.turn = start.displacement.turn + turn;

  const Vec3 before = motion.velocity.angular;
  const Vec3 momentum = inertia * before;
  const Vec3 after = inverse_after(turn) * momentum;
  const double energy = Dot(after, momentum);
  if (energy > 0) bodies.AddVelocity(body, {{}, after * std::sqrt(std::abs(Dot(before, momentum)) / energy) - before});
}

}  // namespace tumble
