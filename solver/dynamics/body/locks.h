// The mass and the rotation of a body that has locked world axes.
#pragma once

#include <algorithm>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/tuning.h"

namespace tumble {

FlatAxes FlatAxesOf(const AllowedAxes& allowed_axes);

// The effective inverse inertia tensor of a body that can rotate only about the world axes that are 1 in `free_axes`.
Symmetric3 WithLocks(const Symmetric3& free, Vec3 free_axes);

// The body's effective inverse inertia tensor in world space, when its principal axes are `axes`.
inline Symmetric3 InverseInertia(const Bodies& bodies, int body, const Mat3& axes) {
  const Symmetric3 free = RotateDiagonal(axes, bodies.OwnMass(body).inverse_inertia);
  return bodies.traits[body].locked ? WithLocks(free, bodies.allowed_axes[body].rotation) : free;
}

// The velocity that an impulse, and an angular impulse about its centre of mass, give a free body.
inline Velocity ResponseTo(const Bodies& bodies, int body, const Vec6& impulse) {
  return {bodies.AllowedPart(body, impulse.linear() * bodies.mass[body].inverse_mass),
          InverseInertia(bodies, body, ToMatrix(bodies.state[body].orientation)) * impulse.angular()};
}

// The sum of two bodies' inverse masses along each world axis, in 1/kg.
inline Vec3 InverseMassByAxis(const Bodies& bodies, int a, int b) {
  TUMBLE_ASSERT(bodies.has_properties());
  return bodies.allowed_axes[a].position * bodies.mass[a].inverse_mass +
         bodies.allowed_axes[b].position * bodies.mass[b].inverse_mass;
}

// A lower bound on a constraint's inverse mass, which only locked bodies reach. A normal that lies almost along a
// locked axis acts as a wedge, and would turn a slight overlap into an unbounded speed.
inline double MinInverseMass(const Bodies& bodies, int a, int b) {
  const auto [less, more] = std::minmax(bodies.mass[a].inverse_mass, bodies.mass[b].inverse_mass);
  return tuning::kMinMobility * (less > 0 ? less : more);
}

// Applies the gyroscopic effect to those of `moved` that have exactly one rotation axis locked. With two locked there
// is no such effect, and with none the body kernel applies it. Call before their BodyState is updated.
void RotateWithOneLock(Bodies& bodies, std::span<const int> moved);

}  // namespace tumble
