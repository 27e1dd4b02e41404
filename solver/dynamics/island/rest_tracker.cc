#include "solver/dynamics/island/rest_tracker.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tumble {
namespace {

struct FrameMotion {
  double point_speed;     // `net_speed`, or more if the body vibrates strongly within the frame.
  double net_speed;       // An upper bound on the speed of the body's fastest point, from frame to frame. In m/s.
  double coasting_speed;  // The same if nothing changes that velocity, and otherwise 0. A ball's spin does not count.
  bool is_steady;         // Its velocity hardly changed, or is dying away.
  bool turns_round;       // Its acceleration opposes what it has gained since the last such frame.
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
  const Velocity gained = rest.velocity - rest.velocity_at_turn;
  const bool turns_round = Dot(change.linear, gained.linear) + Dot(change.angular, gained.angular) * Square(radius) < 0;
  const bool coasts = at_surface(change) <= tuning::kBalanceAcceleration * gravity * seconds;
  // The time in which a swing will stop falls by one frame in each frame. Under drag alone, it stays the same.
  const double speed = at_surface(velocity);
  const double slowing = at_surface(rest.velocity) - speed;
  const double frames_to_stop = slowing > 0 ? speed / slowing : 0;
  const bool fades = frames_to_stop > 0 && std::abs(frames_to_stop - rest.frames_to_stop) < 0.25;
  const double rim_speed = Length(velocity.angular) * rim;
  // Pivot friction leaves a body on a corner this slow a spin, about an axis that may be on its far side.
  const double least_spin = tuning::kMinPivotSpin * std::sqrt(gravity / bodies.traits[body].size);
  const double pivot_speed = 2 * std::min(Length(velocity.angular), least_spin) * bodies.mass[body].max_extent;
  const double path_speed = std::max((state.travel - rest.travel) / seconds, state.surface_speed) + rim_speed;
  const FrameMotion motion = {std::max(speed, path_speed / tuning::kUnseenVibration), speed,
                              coasts ? speed - rim_speed - pivot_speed : 0, coasts || fades, turns_round};
  if (turns_round) rest.velocity_at_turn = rest.velocity;
  rest.frames_to_stop = frames_to_stop;
  rest.displacement = state.displacement;
  rest.travel = state.travel;
  rest.velocity = velocity;
  return motion;
}

// Whether the body has turned round twice since it was last fast, and the next turn is not overdue.
bool Sways(const FrameMotion& motion, bool is_slow, SwayState& rest) {
  if (rest.frames_since_turn != kNone && !motion.is_steady) ++rest.frames_since_turn;
  if (motion.turns_round) rest.sway_frames = std::max(rest.sway_frames, std::exchange(rest.frames_since_turn, 0));
  if (!is_slow) rest.frames_since_turn = kNone;
  if (!is_slow || rest.frames_since_turn > tuning::kOverdueSway * rest.sway_frames) rest.sway_frames = 0;
  return rest.sway_frames > 0;
}

// Whether the body is faster than `limit`, or has gained speed since it was last in balance. Call once in each frame.
bool Moves(const FrameMotion& motion, double slow_speed, double limit, SwayState& sway) {
  const bool is_slow = motion.point_speed <= slow_speed;
  if (Sways(motion, is_slow, sway) || motion.is_steady || motion.turns_round) sway.balance_speed = motion.net_speed;
  if (!is_slow) sway.balance_speed = 0;
  return motion.point_speed > limit || motion.net_speed > sway.balance_speed + tuning::kMaxSpeedGain * limit;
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
    const bool stays_awake =
        Moves(motion, rest_speed(width, tuning::kWeightlessSettleSpeed), freeze_speed, rest.freezing);
    const bool is_unsettled = Moves(motion, settle_speed, settle_speed, rest.settling);
    BodyState& state = bodies.state[body];
    const bool coasts = motion.coasting_speed > tuning::kMaxCoastingSpeed * freeze_speed;
    if (std::isinf(bodies.mass[body].freeze_speed) && (coasts || stays_awake)) state.still_since = now;
    if (std::isfinite(settings.settle_speed) || !is_unsettled) continue;
    const Velocity& velocity = bodies.motion[body].velocity;
    const double last_speed = Length(velocity.linear) + Length(velocity.angular) * width;
    const bool has_stopped = motion.point_speed > settle_speed && last_speed < settle_speed;
    state.settled_since = std::max(state.settled_since, has_stopped ? now : now + 1);
    rest.point_speed = motion.point_speed;
    rest.rest_speed = settle_speed;
  }
}

}  // namespace tumble
