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

// Eliminates each locked axis by a Schur complement. A lock reacts with the torque that cancels rotation about its
// axis, and that torque acts on the other axes too. Just zeroing the row would make a tilted body too light.
Symmetric3 WithLocks(const Symmetric3& free, Vec3 free_axes) {
  Mat3 m = {{Vec3{free.xx, free.xy, free.xz}, Vec3{free.xy, free.yy, free.yz}, Vec3{free.xz, free.yz, free.zz}}};
  for (int axis = 0; axis < 3; ++axis) {
    if (free_axes[axis] != 0) continue;
    const Vec3 column = m[axis];
    for (int i = 0; i < 3; ++i) {
      if (column[axis] > 0) m[i] -= column * (column[i] / column[axis]);
      m[i][axis] = 0;
    }
    m[axis] = {};
  }
  return {std::max(m[0].x, 0.0), m[0].y, m[0].z, std::max(m[1].y, 0.0), m[1].z, std::max(m[2].z, 0.0)};
}

// Uses the implicit midpoint rule. The lock conserves the energy, and the angular momentum about the two free axes.
void RotateWithOneLock(Bodies& bodies, std::span<const int> moved) {
  constexpr int kIterations = 3;
  for (const int body : moved) {
    const Vec3& free = bodies.allowed_axes[body].rotation;
    const Vec3& inverse = bodies.mass[body].inverse_inertia;
    if (free.x + free.y + free.z != 2 || Largest(inverse) == Smallest(inverse)) continue;

    const BodyState& start = bodies.state[body];
    Motion& motion = bodies.motion[body];
    const auto inverse_after = [&](Vec3 rotation) {
      return InverseInertia(bodies, body, ToMatrix(Rotated(start.orientation, rotation)));
    };
    const Symmetric3 inertia = RotateDiagonal(ToMatrix(start.orientation), Reciprocal(inverse));
    Vec3 rotation = motion.displacement.rotation - start.displacement.rotation;
    const Vec3 momentum_integral = inertia * rotation;
    for (int i = 0; i < kIterations; ++i) rotation = inverse_after(rotation / 2) * momentum_integral;
    motion.displacement.rotation = start.displacement.rotation + rotation;

    const Vec3 before = motion.velocity.angular;
    const Vec3 momentum = inertia * before;
    const Vec3 after = inverse_after(rotation) * momentum;
    const double energy = Dot(after, momentum);
    if (energy > 0)
      bodies.AddVelocity(body, {{}, after * std::sqrt(std::abs(Dot(before, momentum)) / energy) - before});
  }
}

}  // namespace tumble
