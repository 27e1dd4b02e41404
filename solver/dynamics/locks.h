// How a body turns, and answers a push, when some of its world axes are locked.
#pragma once

#include "solver/dynamics/bodies.h"

namespace tumble {

FlatAxes FlatAxesOf(const Freedom& freedom);

// What is left of an inverse inertia tensor when only `free_axes` may turn.
Symmetric3 WithLocks(const Symmetric3& free, Vec3 free_axes);

// The angular velocity that a unit angular impulse gives the body when its principal axes are `axes`.
inline Symmetric3 InverseInertia(const Bodies& bodies, int body, const Mat3& axes) {
  const Symmetric3 free = RotateDiagonal(axes, bodies.mass[body].inverse_inertia);
  return bodies.traits[body].locked ? WithLocks(free, bodies.freedom[body].rotation) : free;
}

// Ends the substep of a body with one rotation locked, by correcting its turn and spin for gyroscopic effects. With two
// locked it has none. Call before its Progress is updated.
void TurnWithLock(Bodies& bodies, int body);

}  // namespace tumble
