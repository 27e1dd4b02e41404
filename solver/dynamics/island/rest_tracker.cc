#include "solver/dynamics/island/rest_tracker.h"

#include <algorithm>
#include <cmath>

namespace tumble {
namespace {

struct FrameMotion {
  double point_speed;     // An upper bound on the speed of the body's fastest point, vibration included. In m/s.
  double net_speed;       // The same for its mean velocity over the frame.
  double coasting_speed;  // The same if nothing changes that velocity, and otherwise 0. A ball's spin does not count.
  bool in_balance;
};

FrameMotion MeasureFrame(Bodies& bodies, int body, double seconds, double gravity) {
  const BodyState& state = bodies.state[body];
  const Collider& collider = bodies.traits[body].collider;
  const double rim = collider.type == ColliderType::kSphere ? collider.half.x : 0;  // It is not in `max_extent`.
  const double radius = bodies.mass[body].max_extent + rim;
  const auto at_surface = [&](const Velocity& motion) {
    return Length(motion.linear) + Length(motion.angular) * radius;
  };

  RestState& rest = bodies.rest[body];
  const Velocity velocity = {(state.displacement.position - rest.displacement.position) / seconds,
                             (state.displacement.rotation - rest.displacement.rotation) / seconds};
  const Velocity change = velocity - rest.velocity;
  const bool turns_round =
      Dot(change.linear, rest.change.linear) + Dot(change.angular, rest.change.angular) * Square(radius) < 0;
  const bool is_steady = at_surface(change) <= tuning::kBalanceAcceleration * gravity * seconds;
  const double rim_speed = Length(velocity.angular) * rim;
  const FrameMotion motion = {std::max((state.travel - rest.travel) / seconds, state.surface_speed) + rim_speed,
                              at_surface(velocity), is_steady ? at_surface(velocity) - rim_speed : 0,
                              is_steady || turns_round};
  rest.displacement = state.displacement;
  rest.travel = state.travel;
  rest.velocity = velocity;
  rest.change = change;
  return motion;
}

}  // namespace

void TrackRest(const StepContext& context, Bodies& bodies, std::span<const int> awake) {
  const StepSettings& settings = context.settings;
  const auto now = static_cast<double>(context.steps);
  for (const int body : awake) {
    const double gravity = Length(bodies.Acceleration(body, settings));
    const FrameMotion motion = MeasureFrame(bodies, body, settings.step * settings.substeps, gravity);
    const bool is_weightless = LengthSquared(bodies.GravityOn(body, settings)) == 0;
    const auto rest_speed = [&](double width, double weightless) {
      return std::max(tuning::kRestSpeed * std::sqrt(gravity * width),
                      (is_weightless ? weightless : tuning::kWeightlessFreezeSpeed) * width);
    };
    // The motion of a chip among boulders is seen on the scale of the boulders.
    const double width = Width(bodies.traits[body].collider);
    const double freeze_speed = rest_speed(width, tuning::kWeightlessFreezeSpeed);
    const double settle_speed = rest_speed(std::max(width, settings.typical_width), tuning::kWeightlessSettleSpeed);

    RestState& rest = bodies.rest[body];
    if (motion.in_balance) rest.balance_speed = motion.net_speed;
    if (motion.point_speed > settle_speed) rest.balance_speed = 0;
    const auto moves = [&](double limit) {
      return motion.point_speed > limit || motion.net_speed > rest.balance_speed + tuning::kMaxSpeedGain * limit;
    };
    BodyState& state = bodies.state[body];
    const bool coasts = motion.coasting_speed > tuning::kMaxCoastingSpeed * freeze_speed;
    if (std::isinf(bodies.mass[body].freeze_speed) && (coasts || moves(freeze_speed))) state.still_since = now;
    if (std::isfinite(settings.settle_speed) || !moves(settle_speed)) continue;
    const Velocity& velocity = bodies.motion[body].velocity;
    const double last_speed = Length(velocity.linear) + Length(velocity.angular) * width;
    const bool has_stopped = motion.point_speed > settle_speed && last_speed < settle_speed;
    state.settled_since = std::max(state.settled_since, has_stopped ? now : now + 1);
    rest.point_speed = motion.point_speed;
    rest.rest_speed = settle_speed;
  }
}

}  // namespace tumble
