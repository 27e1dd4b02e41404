#include "solver/dynamics/force/steering.h"

#include <algorithm>
#include <cmath>

#include "solver/dynamics/body/continuous_collision.h"
#include "solver/math/exponential.h"

namespace tumble {
namespace {

// The default limit on a push is this many times the first push, but at least kMinPushLimit, in m/s².
constexpr double kPushReserve = 4;
constexpr double kMinPushLimit = 100;
// A mark is on something if that is within this many of the body's bounding radii below it.
constexpr double kSupportReach = 1.2;
// A body that peaks this little below its mark counts as landing on it. In body thicknesses.
constexpr double kLandingTolerance = 0.02;

// How far a unit velocity carries a body in a time, under this damping.
double Coasting(double seconds, double damping) { return seconds * Phi({-damping * seconds, 0}).first.re; }

// A twist that is given now acts about axes that the body's spin then turns, so most of it averages out across that
// spin. This is the transposed Jacobian of the exponential map, for the `rotation` that is still to come.
Vec3 AgainstSpin(Vec3 rotation, Vec3 error) {
  const double angle = Length(rotation);
  if (angle == 0) return error;
  const Vec3 axis = rotation / angle;
  const Complex mean = Phi({0, angle}).first;
  const Vec3 along = axis * Dot(error, axis);
  // What is left of its effect sums to this fraction of that along the axis, so it is made that much stronger.
  const double effect = angle < 0.01 ? 1 : 6 * (1 - mean.re) / Square(angle);
  return along + ((error - along) * mean.re + Cross(error, axis) * mean.im) / effect;
}

}  // namespace

bool Steering::BeginSubstep() {
  const auto now = static_cast<double>(context_.steps);
  for (; started_ < targets_.size() && targets_[started_].begin <= now; ++started_) acting_.push_back(started_);
  std::erase_if(acting_, [&](std::size_t index) { return targets_[index].end <= now; });
  states_.resize(started_);
  for (const std::size_t index : acting_) Steer(targets_[index], states_[index]);
  return !steered_.empty();
}

// The push for each metre or radian of miss: 3 / t² without damping, and less in the last few substeps.
double Steering::GainOf(double seconds, double damping) const {
  const double step = context_.settings.step;
  seconds = std::max(seconds, step);
  const double coasting = Coasting(seconds, damping);
  return (1 + 2 * coasting / seconds) / (coasting * (seconds + step / 2));
}

// The coefficient of friction of what carries the body, if anything does. It is 0 for a body that rolls.
std::optional<double> Steering::FrictionUnder(int body, Vec3 up) const {
  std::optional<double> friction;
  contacts_.ForEachOf(body, [&](int index, int) {
    const Contact& contact = contacts_[index];
    if (Dot(contacts_.ImpulsesOf(index)[contact.a == body ? 0 : 1].linear(), up) <= 0) return;
    friction = std::max(friction.value_or(0), contact.Rolls() ? 0 : contacts_.RowOf(index).friction());
  });
  return friction;
}

// A body that lies on something, or whose mark does, is not held up in the air. It is expected to land and slide, and
// is steered so that it stops on its mark.
Vec3 Steering::PushTowards(int body, Vec3 mark, double seconds) const {
  const Traits& traits = bodies_.traits[body];
  const Vec3 velocity = bodies_.motion[body].velocity.linear;
  const Vec3 way = mark - bodies_.motion[body].displacement.position;
  const double damping = bodies_.properties[body].linear_damping;
  const Vec3 gravity = bodies_.KeyedGravityOn(body);
  const double weight = Length(gravity);
  const Vec3 up = NormalizedOr(-gravity, {});
  const double height = Dot(way, up);
  const double rise = Dot(velocity, up);

  std::optional<double> friction = FrictionUnder(body, up);
  const bool is_carried = friction.has_value();
  double landing = 0;  // Seconds from now.
  double landing_speed = 0;
  if (!is_carried && weight > 0 &&
      Square(std::max(rise, 0.0)) >= 2 * weight * (height - kLandingTolerance * traits.size)) {
    landing_speed = std::sqrt(std::max(Square(rise) - 2 * weight * height, 0.0));
    landing = std::max((rise + landing_speed) / weight, 0.0);
    if (landing < seconds &&
        MeetsPassive(bodies_, pairs_, body, mark, up * (-kSupportReach * bodies_.BoundingRadius(body))))
      friction = traits.collider.type == ColliderType::kSphere ? 0 : traits.material.friction.value;
  }
  if (!friction) {
    const Vec3 fall = gravity * (Square(seconds) * Phi({-damping * seconds, 0}).second.re);
    return (way - velocity * Coasting(seconds, damping) - fall) * GainOf(seconds, damping);
  }

  const Vec3 level = velocity - up * rise;
  const double deceleration = *friction * weight;
  const double speed = std::max(Length(level) - *friction * landing_speed, 0.0);
  const double sliding = speed < deceleration * (seconds - landing) ? speed / deceleration : seconds - landing;
  const double slide = std::max(speed * Coasting(sliding, damping) - deceleration * Square(sliding) / 2, 0.0);
  const Vec3 miss = way - up * height - level * Coasting(landing, damping) - NormalizedOr(level, {}) * slide;
  // A body that has stopped short needs half as much again as friction to move on.
  const double unsticking = deceleration > 0 ? std::sqrt(2 * Length(miss) / deceleration) : seconds;
  const double horizon = std::min(seconds, std::max({landing + sliding, unsticking, 2 * context_.settings.tick()}));
  return miss * GainOf(horizon, damping) + up * (is_carried ? height * GainOf(seconds, damping) : 0);
}

// A member is steered together with its whole cluster.
void Steering::Steer(const TimedTarget& target, TargetState& state) {
  const int body = clusters_.CarrierOf(target.body);
  if (!bodies_.IsActive(body)) return;
  MotionProperties& properties = bodies_.properties[body];
  const double seconds = (target.end - static_cast<double>(context_.steps)) * context_.settings.step;
  const Pose own = clusters_.MotionOf(target.body).first;
  const Vec3 arm = own.position + Rotate(own.orientation, target.point) - bodies_.motion[body].displacement.position;
  const Vec3 rotation = bodies_.motion[body].velocity.angular * Coasting(seconds, properties.angular_damping);
  Quat turn = FromAnyRotationVector(rotation);
  Velocity push{};
  if (target.orientation) {
    const Quat wanted = *target.orientation * Conjugate(own.orientation);
    push.angular =
        AgainstSpin(rotation, ToRotationVector(wanted * Conjugate(turn))) * GainOf(seconds, properties.angular_damping);
    turn = wanted;
  }
  push.linear = PushTowards(body, target.position - Rotate(turn, arm), seconds);
  push = Allowed(bodies_.allowed_axes[body], push);

  const double radius = bodies_.BoundingRadius(body);
  if (state.max_acceleration < 0) {
    // Turning the axis of a spin takes about the square of that spin.
    const double swing = target.orientation ? LengthSquared(bodies_.motion[body].velocity.angular) : 0;
    const double needed = std::max(Length(push.linear), (Length(push.angular) + swing) * radius);
    state.max_acceleration = target.max_acceleration.value_or(std::max(kPushReserve * needed, kMinPushLimit));
  }
  push = {ClampLength(push.linear, state.max_acceleration), ClampLength(push.angular, state.max_acceleration / radius)};
  state.push = std::max(state.push, Length(push.linear));
  state.twist = std::max(state.twist, Length(push.angular));
  properties.steering += push;
  steered_.push_back(body);
  awake_set_.Wake(body);
  journal_.RecordDrive(body, context_.steps, Journal::kAnySpeed);
}

void Steering::EndSubstep() {
  for (const int body : steered_) bodies_.properties[body].steering = {};
  steered_.clear();
  for (const std::size_t index : acting_) {
    const TimedTarget& target = targets_[index];
    const double late = (static_cast<double>(context_.steps + 1) - target.end) * context_.settings.step;
    if (late < 0) continue;
    const auto [pose, velocity] = clusters_.MotionOf(target.body);
    const Quat orientation = Rotated(pose.orientation, velocity.angular * -late);
    states_[index].miss =
        Length(pose.position - velocity.linear * late + Rotate(orientation, target.point) - target.position);
    if (target.orientation)
      states_[index].angle = Length(ToRotationVector(*target.orientation * Conjugate(orientation)));
  }
}

}  // namespace tumble
