// How a body turns, and answers a push, when some of its world axes are locked.
#pragma once

#include <algorithm>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/tuning.h"

namespace tumble {

FlatAxes FlatAxesOf(const AllowedAxes& allowed_axes);

// What is left of an inverse inertia tensor when only `free_axes` may turn.
Symmetric3 WithLocks(const Symmetric3& free, Vec3 free_axes);

// The angular velocity that a unit angular impulse gives the body when its principal axes are `axes`.
inline Symmetric3 InverseInertia(const Bodies& bodies, int body, const Mat3& axes) {
  const Symmetric3 free = RotateDiagonal(axes, bodies.mass[body].inverse_inertia);
  return bodies.traits[body].locked ? WithLocks(free, bodies.allowed_axes[body].rotation) : free;
}

// The sum of two bodies' inverse masses along each world axis, in a directed scene.
inline Vec3 InverseMassByAxis(const Bodies& bodies, int a, int b) {
  return bodies.allowed_axes[a].position * bodies.mass[a].inverse_mass +
         bodies.allowed_axes[b].position * bodies.mass[b].inverse_mass;
}

// A floor that only locked bodies reach. A normal that lies almost along a lock is a wedge, which would turn a slight
// overlap into any speed at all.
inline double LeastInverseMass(const Bodies& bodies, int a, int b) {
  const auto [less, more] = std::minmax(bodies.mass[a].inverse_mass, bodies.mass[b].inverse_mass);
  return tuning::kMinMobility * (less > 0 ? less : more);
}

// Ends the substep of a body with one rotation locked, by correcting its turn and spin for gyroscopic effects. With two
// locked it has none. Call before its BodyState is updated.
void TurnWithLock(Bodies& bodies, int body);

}  // namespace tumble
