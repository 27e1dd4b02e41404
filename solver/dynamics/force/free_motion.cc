// The part of Forces that finds each body's UnconstrainedMotion.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "solver/dynamics/body/locks.h"
#include "solver/dynamics/force/forces.h"

namespace tumble {
namespace {

constexpr double kRounding = 1e-14;  // Accelerations or drags that differ by less than this fraction are the same.

// Averages loads that each act for part of a span of time. It also tracks how early they act, which affects position.
class LoadAverage {
 public:
  LoadAverage(const Velocity& velocity, double seconds) : velocity_(velocity), seconds_(seconds) {}

  const Load& mean() const { return mean_; }

  // `begin` and `end` are fractions of the span.
  void Add(const Load& load, double begin, double end) {
    const double fraction = end - begin;
    mean_.acceleration += load.acceleration * fraction;
    mean_.gyration += load.gyration * fraction;
    mean_.drag += load.drag * fraction;
    mean_.angular_drag += load.angular_drag * fraction;
    if (fraction < 1) early_delta_v_ += load.RateAt(velocity_) * (fraction * (1 - begin - end) / 2 * seconds_);
  }

  // `delta_v` is a jump in velocity that comes `left` seconds before the end, and feels drag and gyration only after.
  UnconstrainedMotion ToMotion(const Velocity& delta_v, double left) const {
    const UnconstrainedMotion unconstrained = IntegrateLoad(mean_, early_delta_v_, velocity_, seconds_);
    if (LengthSquared(delta_v.linear) + LengthSquared(delta_v.angular) == 0) return unconstrained;
    const Load damping = {{}, mean_.gyration, mean_.drag, mean_.angular_drag};
    const UnconstrainedMotion jump = IntegrateLoad(damping, {}, delta_v, left);
    return {.delta_v = unconstrained.delta_v + jump.delta_v,
            .mean_delta_v = unconstrained.mean_delta_v + jump.mean_delta_v * (left / seconds_)};
  }

 private:
  Velocity velocity_;
  double seconds_;
  Load mean_;
  Velocity early_delta_v_{};
};

// If the velocity would end above `limit`, makes it change linearly to that limit instead.
void LimitMotion(Vec3 initial, double limit, Vec3& delta_v, Vec3& mean_delta_v) {
  if (LengthSquared(initial + delta_v) <= limit * limit) return;
  const Vec3 last = ClampLength(initial + delta_v, limit);
  delta_v = last - initial;
  mean_delta_v = (ClampLength(initial, limit) + last) / 2 - initial;
}

// Whether a body moves as if nothing held it against `acceleration`. Such a body is not at rest, however weak the force
// and however slow drag or its speed limit keeps it.
bool MovesUnopposed(Vec3 velocity, Vec3 acceleration, double drag, double limit) {
  if (LengthSquared(acceleration) == 0) return false;
  return Length(velocity) > std::min(Length(acceleration) / std::max(1 / tuning::kUnopposedTime, 2 * drag), limit / 2);
}

}  // namespace

// The momentum of a member's change of velocity, with the angular part about its carrier's centre of mass.
Vec6 Forces::AboutCarrier(int member, const Velocity& change) const {
  const Vec6 own = bodies_.MomentumOf(member, change);
  return own + Vec6({}, Cross(bodies_.Offset(clusters_.CarrierOf(member), member), own.linear()));
}

UnconstrainedMotion Forces::PlainMotion() const {
  const Velocity delta_v = {context_.settings.gravity * context_.settings.step, {}};
  return {.delta_v = delta_v, .mean_delta_v = delta_v * 0.5};
}

bool Forces::FeelsOnlyGravity(int carrier) const {
  const auto on_member = [&](const Influence* influence) { return clusters_.CarrierOf(influence->body) == carrier; };
  const std::span<const int> members = clusters_.MembersOf(carrier);
  const auto first = std::ranges::lower_bound(acting_, members.front(), {}, &Influence::body);
  const auto last = std::ranges::upper_bound(acting_, members.back(), {}, &Influence::body);
  return bodies_.properties[carrier].gravity_only && global_count_ == 0 && LengthSquared(bodies_.gravity_change) == 0 &&
         std::none_of(first, last, on_member);
}

// Each member moves as if it were free, and the carrier gets the momentum that they gain. They must be up to date.
UnconstrainedMotion Forces::MotionOfCarrier(int carrier) {
  Vec6 gained{};
  Vec6 mean{};
  bool is_loaded = false;
  for (const int member : clusters_.MembersOf(carrier)) {
    const UnconstrainedMotion motion = MotionOf(member);
    gained += AboutCarrier(member, motion.delta_v);
    mean += AboutCarrier(member, motion.mean_delta_v);
    is_loaded = is_loaded || motion.loaded_until >= 0;
  }
  if (!is_loaded) return PlainMotion();
  return LoadedMotion(carrier, ResponseTo(bodies_, carrier, gained), ResponseTo(bodies_, carrier, mean));
}

UnconstrainedMotion Forces::LoadedMotion(int body, const Velocity& delta_v, const Velocity& mean_delta_v) const {
  return {delta_v, context_.steps, false, mean_delta_v, bodies_.motion[body].displacement};
}

// The loads on one body in the current substep.
struct Forces::LoadSum {
  LoadAverage average;
  double moving_fraction;  // The part of the substep after the body is released or first woken.
  bool is_loaded;          // Whether it feels more than the world's gravity.
  bool may_fall_slowly;
  bool is_whole = true;     // Whether every load acts from the start of the substep to its end.
  Velocity acceleration{};  // Of the forces and fields.
  // The last substeps to which all of that stays the same, and to which it does while the body is where it is.
  std::int64_t steady_until;
  std::int64_t holds_until = steady_until;
};

inline Forces::LoadSum Forces::SumLoads(int body) const {
  TUMBLE_ASSERT(bodies_.has_properties() && bodies_.IsSimulated(body));
  const MotionProperties& properties = bodies_.properties[body];
  const double step = context_.settings.step;
  const auto now = static_cast<double>(context_.steps);
  const double delay = std::max(properties.simulated_from - now, 0.0);
  const bool has_keyed_gravity = LengthSquared(bodies_.gravity_change) > 0;
  // A checkpoint holds none of this, so nothing is kept past the end of the frame.
  const std::int64_t frame_end = context_.steps + context_.settings.substeps - 1 - context_.IndexInFrame();
  LoadSum sum = {.average = {bodies_.motion[body].velocity - bodies_.velocity_jumps[body].delta_v, (1 - delay) * step},
                 .moving_fraction = 1 - delay,
                 .is_loaded = !properties.gravity_only || delay > 0 || has_keyed_gravity,
                 .may_fall_slowly = properties.may_fall_slowly || has_keyed_gravity,
                 .is_whole = delay == 0,
                 .steady_until = gravity_keys_.empty() ? frame_end : context_.steps};
  sum.average.Add({{bodies_.KeyedGravityOn(body), {}}, {}, properties.linear_damping, properties.angular_damping}, 0,
                  1);
  const std::span global = std::span(acting_).first(global_count_);
  const auto own = std::ranges::equal_range(std::span(acting_).subspan(global_count_), body, {}, &Influence::body);
  // The sum is in the order of `influences_`, so that it rounds alike whether a force is on this body or on all.
  for (auto next = std::array{global, std::span(own.begin(), own.end())}; !next[0].empty() || !next[1].empty();) {
    auto& first = next[next[1].empty() || (!next[0].empty() && next[0][0] < next[1][0]) ? 0 : 1];
    const Influence* influence = std::exchange(first, first.subspan(1))[0];
    const double begin = std::max(influence->begin - now, delay);
    const double end = std::min(influence->end - now, 1.0);
    const Variation variation = influence->variation();
    const auto last_whole = static_cast<std::int64_t>(std::min(influence->end - 1, static_cast<double>(frame_end)));
    sum.steady_until = std::min(sum.steady_until, variation == Variation::kSteady ? last_whole : context_.steps);
    const Load load = end > begin ? LoadOn(body, *influence, (begin + end) / 2 * step) : Load();
    if (!load.Acts()) continue;
    sum.holds_until = std::min(sum.holds_until, variation == Variation::kWithTime ? context_.steps : last_whole);
    sum.is_loaded = true;
    sum.is_whole = sum.is_whole && end - begin == 1;
    sum.average.Add(load, (begin - delay) / sum.moving_fraction, (end - delay) / sum.moving_fraction);
    sum.acceleration += load.acceleration;
    sum.may_fall_slowly = sum.may_fall_slowly || load.drag > 0 || LengthSquared(load.acceleration.linear) > 0;
  }
  return sum;
}

inline void Forces::KeepAwakeIfDriven(int body, const LoadSum& sum) {
  const int carrier = clusters_.CarrierOf(body);
  const MotionProperties& properties = bodies_.properties[body];
  const Velocity& velocity = bodies_.motion[body].velocity;
  const Load& mean = sum.average.mean();
  const bool falls_slowly =
      sum.may_fall_slowly && LengthSquared(mean.acceleration.linear) > 0 && bodies_.IsUnconstrained(carrier);
  if (falls_slowly || MovesUnopposed(velocity.linear, sum.acceleration.linear, mean.drag, properties.SpeedLimit()) ||
      MovesUnopposed(velocity.angular, sum.acceleration.angular, mean.angular_drag, properties.SpinLimit())) {
    if (bodies_.IsActive(carrier)) awake_set_.KeepAwake(carrier);
  }
}

UnconstrainedMotion Forces::MotionOf(int body) { return MotionUnder(body, SumLoads(body)); }

// If the body is released or first woken during this substep, its motion covers only the time after that.
UnconstrainedMotion Forces::MotionUnder(int body, const LoadSum& sum) {
  if (!sum.is_loaded) return PlainMotion();
  KeepAwakeIfDriven(body, sum);
  const MotionProperties& properties = bodies_.properties[body];
  const Velocity& velocity = bodies_.motion[body].velocity;
  const VelocityJump& jump = bodies_.velocity_jumps[body];
  const double step = context_.settings.step;
  UnconstrainedMotion motion =
      sum.average.ToMotion(jump.delta_v, std::clamp(step - jump.time, 0.0, sum.moving_fraction * step));
  LimitMotion(velocity.linear, properties.SpeedLimit(), motion.delta_v.linear, motion.mean_delta_v.linear);
  LimitMotion(velocity.angular, properties.SpinLimit(), motion.delta_v.angular, motion.mean_delta_v.angular);
  return LoadedMotion(body, motion.delta_v, motion.mean_delta_v * sum.moving_fraction);
}

void Forces::Forget(int body) {
  known_[body].until = -1;
  UnconstrainedMotion& motion = bodies_.unconstrained[body];
  if (!std::exchange(motion.is_held, false) || motion.loaded_until < context_.steps) return;
  if (bodies_.IsActive(body)) RecordWorkOn(body);
  motion.loaded_until = -1;
}

// Whether the body keeps the motion that it has. One that is no longer debris does not.
inline bool Forces::IsHeld(int body) {
  const UnconstrainedMotion& motion = bodies_.unconstrained[body];
  if (!motion.is_held || motion.loaded_until < context_.steps) return false;
  if (bodies_.activity[body].is_debris == 0) Forget(body);
  return motion.is_held;
}

// `hold_end` is the last substep before the next regular contact update of debris.
inline void Forces::IntegrateKnown(int body, std::int64_t hold_end) {
  const KnownLoad& known = known_[body];
  UnconstrainedMotion& motion = bodies_.unconstrained[body];
  if (!known.is_loaded) return;
  const Velocity& velocity = bodies_.motion[body].velocity;
  if (clusters_.IsCarrier(body)) {
    const Mat3 axes = ToMatrix(bodies_.state[body].orientation);
    const Vec3 momentum = clusters_[clusters_.IndexOf(body)].own_inertia * TransposeTimes(axes, velocity.angular);
    known.load.IntegrateCluster(velocity, axes * Scale(momentum, bodies_.mass[body].inverse_inertia), motion);
  } else {
    known.load.Integrate(velocity, motion);
  }
  motion.start = bodies_.motion[body].displacement;
  motion.is_held = bodies_.activity[body].is_debris != 0 && bodies_.state[body].surface_speed < known.max_held_speed;
  motion.loaded_until = motion.is_held ? std::clamp(known.holds_until, context_.steps, hold_end) : context_.steps;
}

std::int64_t Forces::HoldEnd() const {
  const int interval = tuning::kDebrisTicks * context_.settings.tick_steps;
  return context_.steps + interval - 1 - context_.IndexInFrame() % interval;
}

// Whether a SteadyLoad can stand for the sum.
inline bool Forces::IsSimple(int body, const LoadSum& sum) const {
  const Velocity& jump = bodies_.velocity_jumps[body].delta_v;
  return sum.is_whole &&
         LengthSquared(sum.average.mean().gyration) + LengthSquared(jump.linear) + LengthSquared(jump.angular) == 0;
}

// Where all members feel the same load, as from damping or wind, their carrier keeps that. Returns false if they don't.
bool Forces::RememberCommonLoad(int carrier) {
  const std::span<const int> members = clusters_.MembersOf(carrier);
  LoadSum common = SumLoads(members[0]);
  const Load& load = common.average.mean();
  for (const int member : members) {
    const LoadSum sum = SumLoads(member);
    const Load& own = sum.average.mean();
    const double difference = LengthSquared(own.acceleration.linear - load.acceleration.linear);
    if (!IsSimple(member, sum) || sum.is_loaded != common.is_loaded || LengthSquared(own.acceleration.angular) > 0 ||
        std::abs(own.drag - load.drag) > kRounding * load.drag || own.angular_drag != load.angular_drag ||
        difference > Square(kRounding) * LengthSquared(load.acceleration.linear))
      return false;
    common.steady_until = std::min(common.steady_until, sum.steady_until);
    if (sum.is_loaded && context_.IndexInFrame() == 0) KeepAwakeIfDriven(member, sum);
  }
  known_[carrier].serial = clusters_[clusters_.IndexOf(carrier)].serial;
  Remember(carrier, common);
  return true;
}

[[gnu::flatten]] void Forces::IntegrateBody(int body) {
  TUMBLE_ASSERT(bodies_.IsActive(body));
  const StepSettings& settings = context_.settings;
  const MotionProperties& properties = bodies_.properties[body];
  const Velocity push = properties.steering * settings.step;
  const bool is_steered = LengthSquared(push.linear) + LengthSquared(push.angular) > 0;
  UnconstrainedMotion& motion = bodies_.unconstrained[body];
  KnownLoad& known = known_[body];
  known.until = -1;
  known.has_torque = true;
  const bool may_remember = !is_steered && !properties.HasSpeedLimit();
  if (!clusters_.IsCarrier(body)) {
    const LoadSum sum = SumLoads(body);
    if (may_remember && IsSimple(body, sum)) {
      if (sum.is_loaded && context_.IndexInFrame() == 0) KeepAwakeIfDriven(body, sum);
      return Remember(body, sum);
    }
    motion = MotionUnder(body, sum);
  } else if (FeelsOnlyGravity(body)) {
    motion = PlainMotion();
  } else {
    clusters_.UpdateMembers(body);
    if (may_remember && !bodies_.traits[body].locked && RememberCommonLoad(body)) return;
    motion = MotionOfCarrier(body);
  }
  if (is_steered) motion = LoadedMotion(body, motion.delta_v + push, motion.mean_delta_v + push * 0.5);
}

// Whether a load is found again or kept depends on what acts on other bodies, so the result must be the same.
inline void Forces::Remember(int body, const LoadSum& sum) {
  const StepSettings& settings = context_.settings;
  KnownLoad& known = known_[body];
  known.until = sum.steady_until;
  known.holds_until = sum.holds_until;
  known.is_loaded = sum.is_loaded;
  if (!sum.is_loaded) {
    bodies_.unconstrained[body] = PlainMotion();
    return;
  }
  const Load& mean = sum.average.mean();
  known.load.Set(mean, settings.step);
  known.has_torque = LengthSquared(mean.acceleration.angular) > 0;
  const double seconds = tuning::kDebrisTicks * settings.tick();
  const double gain = (Length(mean.acceleration.linear) +
                       (known.has_torque ? Length(mean.acceleration.angular) * bodies_.mass[body].max_extent : 0)) *
                      seconds;
  const bool is_gentle = std::max(mean.drag, mean.angular_drag) * seconds <= tuning::kMaxHeldDecay;
  const bool may_hold = is_gentle && !clusters_.IsCarrier(body);  // A cluster may split at any time.
  known.max_held_speed = may_hold ? tuning::kMaxHeldTravel * bodies_.traits[body].size / seconds - gain : 0;
  IntegrateKnown(body, HoldEnd());
}

inline bool Forces::IsKnown(int body) const {
  return known_[body].until >= context_.steps &&
         (!clusters_.IsCarrier(body) || known_[body].serial == clusters_[clusters_.IndexOf(body)].serial);
}

void Forces::Integrate(std::span<const int> bodies) {
  for (const int body : bodies) {
    if (!IsHeld(body)) IntegrateBody(body);
  }
}

void Forces::IntegrateAwake() {
  const std::int64_t hold_end = HoldEnd();
  awake_set_.ForEachPartition([&](std::span<const int> bodies) {
    for (const int body : bodies) {
      if (IsHeld(body)) continue;
      IsKnown(body) ? IntegrateKnown(body, hold_end) : IntegrateBody(body);
    }
  });
}

}  // namespace tumble
