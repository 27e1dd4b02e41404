#include "solver/dynamics/force/load.h"

#include <algorithm>
#include <utility>

#include "solver/dynamics/body/locks.h"

#include "solver/math/exponential.h"

namespace tumble {
namespace {

struct DeltaV {
  Vec3 last;  // At the end of the step.
  Vec3 mean;  // Averaged over the step.
};

// `change` is the initial acceleration times the step. `decay` and `rotation` are the drag and the gyration times it.
DeltaV SolveLinear(Vec3 change, Vec3 early_delta_v, double decay, Vec3 rotation) {
  if (decay == 0 && LengthSquared(rotation) == 0) return {change, change * 0.5 + early_delta_v};
  const PhiFunctions along = Phi({-decay, 0});
  const double angle = Length(rotation);
  if (angle == 0) return {change * along.first.re, change * along.second.re + early_delta_v * along.first.re};

  // In the plane across the gyration's axis, a vector acts as a complex number, and the cross product multiplies by i.
  const Vec3 axis = rotation / angle;
  const PhiFunctions across = Phi({-decay, angle});
  const auto apply = [&](Complex PhiFunctions::* phi, Vec3 vector) {
    const Vec3 parallel = axis * Dot(vector, axis);
    return parallel * (along.*phi).re + (vector - parallel) * (across.*phi).re + Cross(vector, axis) * (across.*phi).im;
  };
  return {apply(&PhiFunctions::first, change),
          apply(&PhiFunctions::second, change) + apply(&PhiFunctions::first, early_delta_v)};
}

}  // namespace

[[gnu::flatten]] Load LoadOf(const Force& force, const Bodies& bodies, int body, double seconds) {
  const Vec3 newtons =
      force.acceleration ? ToVec3(*force.acceleration) / bodies.OwnMass(body).inverse_mass : ToVec3OrZero(force.force);
  return {.acceleration = ImpulseResponse(bodies, body, seconds, newtons, ToVec3OrZero(force.torque), force.point)};
}

Load LoadOf(const PlacedField& field, const Bodies& bodies, int body, double seconds,
            std::span<const Vec3> hidden_faces) {
  const Motion& motion = bodies.motion[body];
  const Vec3& free = bodies.allowed_axes[body].position;
  const double inverse_mass = bodies.OwnMass(body).inverse_mass;
  const FieldEffect effect = field.At({motion.displacement.position + motion.velocity.linear * seconds,
                                       motion.velocity.linear, bodies.properties[body].charge * inverse_mass,
                                       inverse_mass, bodies.silhouettes.empty() ? nullptr : &bodies.silhouettes[body],
                                       bodies.state[body].orientation, hidden_faces});
  // A magnetic field along one axis exchanges the velocities along the other two, so both of those must be free.
  return {{Scale(effect.acceleration, free), {}},
          Scale(effect.gyration, {free.y * free.z, free.z * free.x, free.x * free.y}),
          effect.drag,
          effect.angular_drag};
}

Velocity ImpulseResponse(const Bodies& bodies, int body, double seconds, Vec3 impulse, Vec3 angular_impulse,
                         const std::optional<Vector>& point) {
  TUMBLE_ASSERT(bodies.has_properties() && bodies.IsSimulated(body));
  const Vec3 linear = Scale(impulse * bodies.OwnMass(body).inverse_mass, bodies.allowed_axes[body].position);
  if (!point && LengthSquared(angular_impulse) == 0) return {linear, {}};
  const Quat& orientation = bodies.state[body].orientation;
  if (point) {
    const PlacementFrame& frame = bodies.placements[body];
    const Mat3 axes = ToMatrix(Rotated(orientation, bodies.motion[body].velocity.angular * seconds));
    angular_impulse += Cross(axes * (frame.linear * ToVec3(*point) + frame.origin), impulse);
  }
  // Uses the inertia at the start of the substep, because its rotation conserves the angular momentum as of then.
  return {linear, InverseInertia(bodies, body, ToMatrix(orientation)) * angular_impulse};
}

[[gnu::flatten]] UnconstrainedMotion IntegrateLoad(const Load& load, const Velocity& early_delta_v,
                                                   const Velocity& velocity, double step) {
  const Velocity change = load.RateAt(velocity) * step;
  const DeltaV linear = SolveLinear(change.linear, early_delta_v.linear, load.drag * step, load.gyration * step);
  const DeltaV angular = SolveLinear(change.angular, early_delta_v.angular, load.angular_drag * step, {});
  return {.delta_v = {linear.last, angular.last}, .mean_delta_v = {linear.mean, angular.mean}};
}

void SteadyLoad::Set(const Load& load, double step) {
  TUMBLE_ASSERT(LengthSquared(load.gyration) == 0);
  acceleration_ = load.acceleration;
  const std::array drags = {load.drag, load.angular_drag};
  for (const int i : {0, 1}) {
    if (std::exchange(drags_[i], drags[i]) == drags[i]) continue;
    const PhiFunctions phi = Phi({-drags[i] * step, 0});
    last_[i] = phi.first.re * step;
    mean_[i] = phi.second.re * step;
  }
}

}  // namespace tumble
