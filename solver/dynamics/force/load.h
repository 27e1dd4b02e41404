// What forces and fields do to one body, and the exact motion that follows.
#pragma once

#include "solver/dynamics/body/bodies.h"
#include "tumble/scene.h"

namespace tumble {

// The linear velocity changes by push + velocity × gyration - drag * velocity, and the angular one by its push and
// drag.
struct Load {
  Velocity push{};  // Per second: what a body at rest would feel.
  Vec3 gyration{};  // rad/s.
  double drag = 0;  // 1/s.
  double angular_drag = 0;

  Velocity RateAt(const Velocity& velocity) const {
    return {push.linear + Cross(velocity.linear, gyration) - velocity.linear * drag,
            push.angular - velocity.angular * angular_drag};
  }
};

// Gravity and damping.
inline Load OwnLoad(const MotionProperties& properties) {
  return {
      .push = {properties.gravity, {}}, .drag = properties.linear_damping, .angular_drag = properties.angular_damping};
}

// Each load is as the body will feel it `seconds` into the substep, less what its locks take.
Load LoadOf(const Force& force, const Bodies& bodies, int body, double seconds);
Load LoadOf(const Field& field, const Bodies& bodies, int body, double seconds);

// The change of velocity from an impulse `seconds` into the substep. `point` is in the placement's space.
Velocity Response(const Bodies& bodies, int body, double seconds, Vec3 impulse, Vec3 angular_impulse,
                  const std::optional<Vector>& point);

// Solves a substep of `step` seconds under a steady load in closed form, so that any drag or field is stable.
// `lead` is what the mean velocity gains because parts of the load come earlier than evenly spread.
UnconstrainedMotion IntegrateLoad(const Load& load, const Velocity& lead, const Velocity& velocity, double step);

}  // namespace tumble
