#include "solver/dynamics/force/steering.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "solver/dynamics/body/continuous_collision.h"
#include "solver/math/exponential.h"

namespace tumble {
namespace {

// The default limit on a push is this many times the first push, but at least kMinPushLimit, in m/s².
constexpr double kPushReserve = 4;
constexpr double kMinPushLimit = 100;
// A mark is on something if that is within this many of the body's bounding radii below it.
constexpr double kSupportReach = 1.2;
// A surface that is steeper than this carries nothing.
constexpr double kLeastSupportCosine = 0.2;
// A Boost changes by a factor of e in this many seconds, up to the second number.
constexpr double kBoostTime = 0.03;
constexpr double kMaxBoost = 1000;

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

Vec3 Boost::Apply(Vec3 velocity, Vec3 wanted, double resisted, double seconds, double step) {
  const double expected = LengthSquared(expected_);
  const double gained = Dot(velocity - last_velocity_, expected_) / step;
  if (expected == 0 || gained > expected) Skip(step);
  if (gained < expected / 2) factor_ = std::min(factor_ * (1 + step / kBoostTime), kMaxBoost);
  last_velocity_ = velocity;
  expected_ = NormalizedOr(wanted, {}) * std::max(Length(wanted) - resisted, 0.0);
  // One substep must not correct more than half of the miss, or the push would swing to and fro.
  return wanted * std::clamp(seconds / (6 * step), 1.0, factor_);
}

void Boost::Skip(double step) {
  factor_ = std::max(factor_ / (1 + step / kBoostTime), 1.0);
  expected_ = {};
}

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

// Whether joints lead from the body to the world or to a passive body, so that it cannot fall freely.
bool Steering::IsHung(int body) const {
  if (!bodies_.InMechanism(body)) return false;
  std::vector<int> found = {body};
  std::set<int> seen = {body};
  for (std::size_t next = 0; next < found.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows.
    if (!bodies_.IsActive(found[next])) return true;
    joints_.ForEachJoinedTo(found[next], [&](int other) {
      if (seen.insert(other).second) found.push_back(other);
    });
  }
  return false;
}

// The coefficient of friction of what carries the body, if anything does. It is 0 for a body that rolls.
std::optional<double> Steering::FrictionUnder(int body, Vec3 up) const {
  std::optional<double> friction;
  contacts_.ForEachOf(body, [&](int index, int) {
    const Contact& contact = contacts_[index];
    const RowView row = contacts_.RowOf(index);
    // A body that has only just started has no impulses yet.
    const RelativeMotion moved = contacts_.RelativeDisplacement(contact, row.Frame());
    bool bears = row.IsLoaded(contact.points);
    for (int i = 0; i < contact.points && Dot(bodies_.motion[body].velocity.linear, up) <= 0; ++i)
      bears = bears || moved.GapAt(row.point(i)) < tuning::kTouchingGap * contact.size;
    if (!bears || Dot(row.normal(), up) * (contact.a == body ? -1 : 1) < kLeastSupportCosine) return;
    friction = std::max(friction.value_or(0), contact.Rolls() ? 0 : row.friction());
  });
  return friction;
}

// The body is expected to slide once it has landed, and is steered so that it stops on its mark.
Vec3 Steering::PushAlongGround(int body, Vec3 way, double seconds, const Landing& landing) const {
  const auto level = [&](Vec3 vector) { return vector - landing.up * Dot(vector, landing.up); };
  const Vec3 velocity = level(bodies_.motion[body].velocity.linear);
  const double damping = bodies_.properties[body].linear_damping;
  const double deceleration = landing.friction * Length(bodies_.KeyedGravityOn(body));
  const double speed = std::max(Length(velocity) - landing.friction * landing.speed, 0.0);
  const double left = seconds - landing.seconds;
  const double sliding = speed < deceleration * left ? speed / deceleration : left;
  const double slide = std::max(speed * Coasting(sliding, damping) - deceleration * Square(sliding) / 2, 0.0);
  const Vec3 miss = level(way) - velocity * Coasting(landing.seconds, damping) - NormalizedOr(velocity, {}) * slide;
  // A body that has stopped short needs half as much again as friction to move on.
  const double unsticking = deceleration > 0 ? std::sqrt(2 * Length(miss) / deceleration) : seconds;
  return miss *
         GainOf(std::min(seconds, std::max({landing.seconds + sliding, unsticking, 2 * context_.settings.tick()})),
                damping);
}

// A body that has lain on something, or whose mark is on something, is not held up in the air. It is left to come down,
// and takes off for a higher mark only when the least push would make that the top of its flight.
Vec3 Steering::PushTowards(int body, Vec3 mark, double seconds, TargetState& state) const {
  const double step = context_.settings.step;
  const Vec3 velocity = bodies_.motion[body].velocity.linear;
  const Vec3 way = mark - bodies_.motion[body].displacement.position;
  const double damping = bodies_.properties[body].linear_damping;
  const Vec3 gravity = bodies_.KeyedGravityOn(body);
  const double weight = Length(gravity);
  const Vec3 up = NormalizedOr(-gravity, {});
  const Vec3 coasting_miss = way - velocity * Coasting(seconds, damping);
  if (IsHung(body)) return state.linear.Apply(velocity, coasting_miss * GainOf(seconds, damping), 0, seconds, step);

  const std::optional<double> friction = FrictionUnder(body, up);
  const double height = Dot(way, up);
  const double rise = Dot(velocity, up);
  const double reach = kSupportReach * bodies_.BoundingRadius(body);
  if (friction) state.has_landed = 1;
  Landing landing = {up, 0, 0, friction.value_or(0)};
  bool comes_down = friction.has_value();
  if (!friction && weight > 0) {
    const Traits& traits = bodies_.traits[body];
    landing.speed = std::sqrt(std::max(Square(rise) - 2 * weight * height, 0.0));
    landing.seconds = std::max((rise + landing.speed) / weight, 0.0);
    landing.friction = traits.collider.type == ColliderType::kSphere ? 0 : traits.material.friction.value;
    const bool gets_there = Square(std::max(rise, 0.0)) >= 2 * weight * (height - reach);
    comes_down = landing.seconds < seconds &&
                 (state.has_landed != 0 ||
                  (gets_there && MeetsPassive(bodies_, pairs_, body, mark + up * reach, up * (-2 * reach))));
  }
  if (comes_down && weight * Square(seconds) <= 6 * height) state.has_taken_off = 1;
  const bool slides = comes_down && state.has_taken_off == 0;
  if (slides && friction)
    return state.linear.Apply(velocity, PushAlongGround(body, way, seconds, landing), *friction * weight, seconds,
                              step);
  const Vec3 fall = gravity * (Square(seconds) * Phi({-damping * seconds, 0}).second.re);
  const Vec3 push =
      slides ? PushAlongGround(body, way, seconds, landing) : (coasting_miss - fall) * GainOf(seconds, damping);
  // It drags along what is joined to it. Adding the fall to come keeps gravity out of what it seems to gain.
  if (bodies_.InMechanism(body)) return state.linear.Apply(velocity + gravity * seconds, push, 0, seconds, step);
  state.linear.Skip(step);
  return push;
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
    const double step = context_.settings.step;
    if (bodies_.IsUnconstrained(body)) {
      state.angular.Skip(step);
    } else {
      push.angular = state.angular.Apply(bodies_.motion[body].velocity.angular, push.angular, 0, seconds, step);
    }
    turn = wanted;
  }
  push.linear = PushTowards(body, target.position - Rotate(turn, arm), seconds, state);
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
