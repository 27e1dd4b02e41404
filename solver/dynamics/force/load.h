// The load that forces and fields put on one body, and the exact motion under it.
#pragma once

#include <array>

#include "solver/dynamics/body/bodies.h"
#include "solver/geometry/placed_field.h"
#include "tumble/scene.h"

namespace tumble {

// The terms of a body's equations of motion, for its linear velocity v and its angular velocity ω:
//   dv/dt = acceleration.linear + v × gyration - drag v,    dω/dt = acceleration.angular - angular_drag ω.
struct Load {
  Velocity acceleration{};  // m/s² and rad/s².
  Vec3 gyration{};          // rad/s: the magnetic field times charge over mass.
  double drag = 0;          // 1/s.
  double angular_drag = 0;  // 1/s.

  bool Pushes() const { return LengthSquared(acceleration.linear) + LengthSquared(acceleration.angular) > 0; }
  bool Acts() const { return Pushes() || LengthSquared(gyration) + drag + angular_drag > 0; }

  Velocity RateAt(const Velocity& velocity) const {
    return {acceleration.linear + Cross(velocity.linear, gyration) - velocity.linear * drag,
            acceleration.angular - velocity.angular * angular_drag};
  }
};

// The load that the body will feel `seconds` into the substep, with its locks applied.
Load LoadOf(const Force& force, const Bodies& bodies, int body, double seconds);
Load LoadOf(const PlacedField& field, const Bodies& bodies, int body, double seconds,
            std::span<const Vec3> hidden_faces);

// The velocity change from an impulse `seconds` into the substep. `point` is in the space of the body's placement.
Velocity ImpulseResponse(const Bodies& bodies, int body, double seconds, Vec3 impulse, Vec3 angular_impulse,
                         const std::optional<Vector>& point);

// Integrates a constant load over `step` seconds in closed form (see Phi()), so that any drag or field is stable.
// `early_delta_v` is what the mean velocity gains because parts of the load act early in the step rather than evenly.
UnconstrainedMotion IntegrateLoad(const Load& load, const Velocity& early_delta_v, const Velocity& velocity,
                                  double step);

// IntegrateLoad() for a load without gyration that acts for whole substeps, with its factors worked out in advance.
class SteadyLoad {
 public:
  void Set(const Load& load, double step);  // `step` must be the same in every call.

  void Integrate(const Velocity& velocity, UnconstrainedMotion& motion) const {
    const Vec3 linear = acceleration_.linear - velocity.linear * drags_[0];
    const Vec3 angular = acceleration_.angular - velocity.angular * drags_[1];
    motion.delta_v = {linear * last_[0], angular * last_[1]};
    motion.mean_delta_v = {linear * mean_[0], angular * mean_[1]};
  }

  // The same for a cluster whose members all feel the load, which has no torque. `own_spin` is the part of its spin
  // that their own inertias account for. The rest is their orbits about its centre, which the linear drag slows.
  void IntegrateCluster(const Velocity& velocity, Vec3 own_spin, UnconstrainedMotion& motion) const {
    Integrate({velocity.linear, own_spin}, motion);
    const Vec3 orbital = (own_spin - velocity.angular) * drags_[0];
    motion.delta_v.angular += orbital * last_[0];
    motion.mean_delta_v.angular += orbital * mean_[0];
  }

 private:
  Velocity acceleration_{};
  std::array<double, 2> drags_ = {-1, -1};  // This and the rest are linear, then angular.
  std::array<double, 2> last_{};
  std::array<double, 2> mean_{};
};

}  // namespace tumble
