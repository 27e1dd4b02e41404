#include "solver/dynamics/force/forces.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "solver/dynamics/body/locks.h"
#include "solver/scene/derived.h"

namespace tumble {
namespace {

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
    return {unconstrained.delta_v + jump.delta_v, unconstrained.mean_delta_v + jump.mean_delta_v * (left / seconds_)};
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

Forces::Forces(const StepContext& context, Bodies& bodies, const Clusters& clusters, Journal& journal,
               AwakeSet& awake_set, std::vector<Influence> influences, std::vector<TimedImpulse> impulses,
               std::vector<GravityKey> gravity_keys)
    : context_(context),
      bodies_(bodies),
      clusters_(clusters),
      journal_(journal),
      awake_set_(awake_set),
      influences_(std::move(influences)),
      impulses_(std::move(impulses)),
      gravity_keys_(std::move(gravity_keys)),
      all_gravity_only_(std::ranges::all_of(bodies.properties, &MotionProperties::gravity_only)),
      any_limits_(std::ranges::any_of(
          std::span(bodies.properties).first(bodies.has_properties() ? bodies.scene_count : 0),
          [](const MotionProperties& own) { return std::isfinite(std::min(own.max_speed, own.max_spin)); })) {
  std::ranges::stable_sort(influences_, {}, &Influence::begin);
  std::ranges::stable_sort(impulses_, {}, &TimedImpulse::at);
}

bool Forces::BeginSubstep(bool tick) {
  const auto now = static_cast<double>(context_.steps);
  const std::size_t started_before = started_;
  for (; started_ < influences_.size() && influences_[started_].begin < now + 1; ++started_)
    acting_.push_back(&influences_[started_]);
  std::erase_if(acting_, [&](const Influence* influence) { return influence->end <= now; });
  if (started_ != started_before) std::ranges::stable_sort(acting_, {}, &Influence::body);
  global_count_ = std::ranges::count(acting_, kNone, &Influence::body);
  bodies_.loads_substep = context_.steps;
  PlaceFields(tick);
  UpdateGravity(tick);
  for (const Influence* influence : acting_) {
    if (influence->begin >= now || influence->end <= now + 1) WakeTargets(*influence);
  }
  return !all_gravity_only_ || !acting_.empty() || !context_.Due(impulses_).empty() ||
         LengthSquared(bodies_.gravity_change) > 0;
}

// A field that has changed since the last tick wakes what it pushes now, and what it pushed then.
void Forces::PlaceFields(bool tick) {
  for (Influence* influence : std::span(acting_).first(global_count_)) {
    auto* field = std::get_if<FieldSource>(&influence->source);
    if (field == nullptr) continue;
    const auto place = [&](double seconds_ago) { return field->Place(context_, bodies_, clusters_, seconds_ago); };
    place(0);
    const double age = (static_cast<double>(context_.steps) - influence->begin) * context_.settings.step;
    if (!tick || age <= 0 || !place(std::min(age, context_.settings.tick()))) continue;
    WakeTargets(*influence);
    place(0);
    WakeTargets(*influence);
  }
}

void Forces::UpdateGravity(bool tick) {
  if (gravity_keys_.empty()) return;
  const Vec3 gravity = GravityAt(gravity_keys_, context_.MiddleTime());
  bodies_.gravity_change = gravity - context_.settings.gravity;
  if (!tick || context_.steps == 0) return;
  if (LengthSquared(gravity - GravityAt(gravity_keys_, context_.MiddleTime() - context_.settings.tick())) == 0) return;
  for (int body = 0; body < bodies_.ground(); ++body) {
    if (bodies_.IsActive(body) && !bodies_.HasNeverWoken(body) && bodies_.properties[body].gravity_scale != 0)
      awake_set_.Wake(body);
  }
}

Load Forces::LoadOn(int body, const Influence& influence, double seconds) const {
  if (const auto* field = std::get_if<FieldSource>(&influence.source))
    return field->LoadOn(bodies_, clusters_, body, seconds);
  return LoadOf(std::get<Force>(influence.source), bodies_, body, seconds);
}

void Forces::WakeTargets(const Influence& influence) {
  const bool all = influence.body == kNone;
  for (int body = all ? 0 : influence.body; body < (all ? bodies_.scene_count : influence.body + 1); ++body) {
    const int carrier = clusters_.CarrierOf(body);
    if (!bodies_.IsActive(carrier)) continue;
    if (carrier != body) clusters_.UpdateMember(body);
    const Load load = LoadOn(body, influence, 0);
    const bool changes_drag = load.drag > 0 && !bodies_.HasNeverWoken(carrier);  // Drag may be why it froze.
    if (load.Pushes() || changes_drag) awake_set_.WakeAt(carrier, influence.begin);
  }
}

void Forces::Integrate(std::span<const int> bodies) {
  for (const int body : bodies) IntegrateBody(body);
}

void Forces::IntegrateAwake() {
  awake_set_.ForEachPartition([this](std::span<const int> bodies) { Integrate(bodies); });
}

// Keys cannot yield, so a body that kept to its limit would be run through. The push goes on through its whole island.
void Forces::LiftSpeedLimits(int min_rate, std::span<const int> keyed, const ContactStore& contacts,
                             const Joints& joints) {
  if (!any_limits_ || !bodies_.loads_applied) return;
  for (const int pusher : keyed) {
    const double speed = bodies_.state[pusher].surface_speed;
    const double spin = Length(bodies_.motion[pusher].velocity.angular);
    const auto lift = [&](int body) {
      if (!bodies_.IsAwake(body) || RateOf(awake_set_.MultiplierOf(body)) < min_rate) return;
      MotionProperties& properties = bodies_.properties[body];
      if (properties.keyed_speed >= speed && properties.keyed_spin >= spin) return;
      properties.keyed_speed = std::max(properties.keyed_speed, speed);
      properties.keyed_spin = std::max(properties.keyed_spin, spin);
      if (std::isfinite(std::min(properties.max_speed, properties.max_spin))) IntegrateBody(body);
      lifted_.push_back(body);
    };
    std::size_t next = lifted_.size();
    for (int body = pusher; body != kNone; body = next < lifted_.size() ? lifted_[next++] : kNone) {
      contacts.ForEachOf(body, [&](int, int other) { lift(other); });
      joints.ForEachJoinedTo(body, lift);
    }
  }
}

void Forces::RestoreSpeedLimits() {
  for (const int body : lifted_) bodies_.properties[body].keyed_speed = bodies_.properties[body].keyed_spin = 0;
  lifted_.clear();
}

// The velocity change that the impulse would give its body if that were free.
Velocity Forces::FreeResponseTo(const TimedImpulse& timed) const {
  const auto& [body, at, impulse] = timed;
  if (bodies_.traits[body].role == Role::kWelded) clusters_.UpdateMembers(clusters_.CarrierOf(body));
  return ImpulseResponse(bodies_, body, (at - static_cast<double>(context_.steps)) * context_.settings.step,
                         ToVec3OrZero(impulse.impulse), ToVec3OrZero(impulse.angular_impulse), impulse.point);
}

void Forces::CheckImpulses(WeldBreaker& breaker, const std::vector<int>* pieces) const {
  if (clusters_.InUse().empty()) return;
  const auto is_checked = [&](int body) {
    return clusters_.IndexOf(body) != kNone &&
           (pieces == nullptr || std::ranges::binary_search(*pieces, clusters_.CarrierOf(body)));
  };
  std::vector<WeldBreaker::Push> pushes;
  for (const TimedImpulse& timed : context_.Due(impulses_)) {
    if (is_checked(timed.body)) pushes.push_back({timed.body, bodies_.MomentumOf(timed.body, FreeResponseTo(timed))});
  }
  breaker.CheckPushes(std::exchange(pushes, {}));

  for (const Influence* influence : acting_) {
    const double seconds = (influence->end - influence->begin) * context_.settings.step;
    if (influence->begin < static_cast<double>(context_.steps) || seconds > kMaxPulseTime) continue;

    const bool all = influence->body == kNone;
    for (int body = all ? 0 : influence->body; body < (all ? bodies_.scene_count : influence->body + 1); ++body) {
      if (!is_checked(body)) continue;
      if (clusters_.CarrierOf(body) != body) clusters_.UpdateMember(body);
      pushes.push_back({body, bodies_.MomentumOf(body, LoadOn(body, *influence, 0).acceleration * seconds), seconds});
    }
  }
  breaker.CheckPushes(std::move(pushes));
}

std::span<const int> Forces::ApplyImpulses(ImpactSolver& impacts) {
  struck_.clear();
  for (const TimedImpulse& timed : context_.Due(impulses_)) {
    const int body = clusters_.CarrierOf(timed.body);
    if (!bodies_.IsActive(body)) continue;  // It is anchored.
    const double at = timed.at;
    const double seconds = (at - static_cast<double>(context_.steps)) * context_.settings.step;
    Velocity delta_v = FreeResponseTo(timed);
    if (body != timed.body) delta_v = ResponseTo(bodies_, body, AboutCarrier(timed.body, delta_v));
    awake_set_.WakeAt(body, at);
    std::ranges::copy(impacts.ApplyDeltaVelocity(body, delta_v, seconds), std::back_inserter(struck_));
    journal_.RecordDrive(body, context_.steps, Journal::kAnySpeed);
    struck_.push_back(body);
  }
  SortUnique(struck_);
  return struck_;
}

void Forces::EndStep(int rate) {
  if (!acting_.empty() || LengthSquared(bodies_.gravity_change) > 0) RecordWork(rate);
  if (rate == 1 || !bodies_.loads_applied) return;
  awake_set_.ForEachPartitionAt(rate, [this](std::span<const int> bodies) {
    for (const int body : bodies) bodies_.unconstrained[body].start = bodies_.motion[body].displacement;
  });
}

// The unconstrained motion includes drag, so drag reduces the work. Negative work is not counted.
void Forces::RecordWork(int rate) {
  const double step = context_.settings.step;
  const auto record = [&](int body) {
    if (!bodies_.IsLoaded(body)) return;
    const auto& [delta_v, mean_delta_v, start, loaded_in] = bodies_.unconstrained[body];
    const Displacement& now = bodies_.motion[body].displacement;
    const Vec3 without_gravity = delta_v.linear - bodies_.properties[body].gravity * step;
    double work = std::max(0.0, Dot(without_gravity, now.position - start.position)) / bodies_.mass[body].inverse_mass;
    if (LengthSquared(delta_v.angular) > 0) {
      work += std::max(0.0, bodies_.InertiaProduct(body, delta_v.angular, now.rotation - start.rotation));
    }
    journal_.work[body] += work / step;
  };
  const auto record_all = [&](std::span<const int> bodies) { std::ranges::for_each(bodies, record); };
  if (global_count_ > 0 || !gravity_keys_.empty()) return awake_set_.ForEachPartitionAt(rate, record_all);
  std::vector<int> pushed;
  pushed.reserve(acting_.size());
  for (const Influence* influence : acting_) pushed.push_back(clusters_.CarrierOf(influence->body));
  SortUnique(pushed);
  std::erase_if(pushed,
                [&](int body) { return !bodies_.IsAwake(body) || RateOf(awake_set_.MultiplierOf(body)) != rate; });
  record_all(pushed);
}

bool Forces::Pushes(int body) const {
  const auto pushes = [&](const Influence* influence) { return LoadOn(body, *influence, 0).Pushes(); };
  return std::ranges::any_of(std::span(acting_).first(global_count_), pushes) ||
         std::ranges::any_of(std::ranges::equal_range(acting_, body, {}, &Influence::body), pushes);
}

// The momentum of a member's change of velocity, with the angular part about its carrier's centre of mass.
Vec6 Forces::AboutCarrier(int member, const Velocity& change) const {
  const Vec6 own = bodies_.MomentumOf(member, change);
  return own + Vec6({}, Cross(bodies_.Offset(clusters_.CarrierOf(member), member), own.linear()));
}

UnconstrainedMotion Forces::PlainMotion() const {
  const Velocity delta_v = {context_.settings.gravity * context_.settings.step, {}};
  return {delta_v, delta_v * 0.5};
}

// Each member moves as if it were free, and the carrier gets the momentum that they gain.
UnconstrainedMotion Forces::MotionOfCarrier(int carrier) {
  const auto on_member = [&](const Influence* influence) { return clusters_.CarrierOf(influence->body) == carrier; };
  const std::span<const int> members = clusters_.MembersOf(carrier);
  const auto first = std::ranges::lower_bound(acting_, members.front(), {}, &Influence::body);
  const auto last = std::ranges::upper_bound(acting_, members.back(), {}, &Influence::body);
  if (bodies_.properties[carrier].gravity_only && global_count_ == 0 && LengthSquared(bodies_.gravity_change) == 0 &&
      std::none_of(first, last, on_member))
    return PlainMotion();
  clusters_.UpdateMembers(carrier);
  Vec6 gained{};
  Vec6 mean{};
  bool is_loaded = false;
  for (const int member : members) {
    const UnconstrainedMotion motion = MotionOf(member);
    gained += AboutCarrier(member, motion.delta_v);
    mean += AboutCarrier(member, motion.mean_delta_v);
    is_loaded = is_loaded || motion.loaded_in >= 0;
  }
  if (!is_loaded) return PlainMotion();
  return {ResponseTo(bodies_, carrier, gained), ResponseTo(bodies_, carrier, mean),
          bodies_.motion[carrier].displacement, context_.steps};
}

[[gnu::flatten]] void Forces::IntegrateBody(int body) {
  TUMBLE_ASSERT(bodies_.IsActive(body));
  UnconstrainedMotion& motion = bodies_.unconstrained[body];
  motion = clusters_.IsCarrier(body) ? MotionOfCarrier(body) : MotionOf(body);
  const Velocity push = bodies_.properties[body].steering * context_.settings.step;
  if (LengthSquared(push.linear) + LengthSquared(push.angular) == 0) return;
  motion = {motion.delta_v + push, motion.mean_delta_v + push * 0.5, bodies_.motion[body].displacement, context_.steps};
}

// If the body is released or first woken during this substep, its motion covers only the time after that.
UnconstrainedMotion Forces::MotionOf(int body) {
  TUMBLE_ASSERT(bodies_.has_properties() && bodies_.IsSimulated(body));
  const int carrier = clusters_.CarrierOf(body);
  const MotionProperties& properties = bodies_.properties[body];
  const Velocity& velocity = bodies_.motion[body].velocity;
  const VelocityJump& jump = bodies_.velocity_jumps[body];
  const double step = context_.settings.step;
  const auto now = static_cast<double>(context_.steps);
  const double delay = std::max(properties.simulated_from - now, 0.0);
  const double moving_fraction = 1 - delay;
  const auto own = std::ranges::equal_range(acting_, body, {}, &Influence::body);
  const auto global = std::span(acting_).first(global_count_);
  bool is_loaded = !properties.gravity_only || delay > 0 || LengthSquared(bodies_.gravity_change) > 0;
  if (!is_loaded && own.empty() && global.empty()) return PlainMotion();

  LoadAverage average(velocity - jump.delta_v, moving_fraction * step);
  average.Add({{bodies_.KeyedGravityOn(body), {}}, {}, properties.linear_damping, properties.angular_damping}, 0, 1);
  Velocity acceleration{};
  bool may_fall_slowly = properties.may_fall_slowly || LengthSquared(bodies_.gravity_change) > 0;
  // The sum is in the order of `influences_`, so that it rounds alike whether a force is on this body or on all.
  for (auto next = std::array{global, std::span(own.begin(), own.end())}; !next[0].empty() || !next[1].empty();) {
    auto& first = next[next[1].empty() || (!next[0].empty() && next[0][0] < next[1][0]) ? 0 : 1];
    const Influence* influence = std::exchange(first, first.subspan(1))[0];
    const double begin = std::max(influence->begin - now, delay);
    const double end = std::min(influence->end - now, 1.0);
    if (end <= begin) continue;
    const Load load = LoadOn(body, *influence, (begin + end) / 2 * step);
    if (!load.Acts()) continue;
    is_loaded = true;
    average.Add(load, (begin - delay) / moving_fraction, (end - delay) / moving_fraction);
    acceleration += load.acceleration;
    may_fall_slowly = may_fall_slowly || load.drag > 0 || LengthSquared(load.acceleration.linear) > 0;
  }
  if (!is_loaded) return PlainMotion();
  const Load& mean = average.mean();
  const bool falls_slowly =
      may_fall_slowly && LengthSquared(mean.acceleration.linear) > 0 && bodies_.IsUnconstrained(carrier);
  if (falls_slowly || MovesUnopposed(velocity.linear, acceleration.linear, mean.drag, properties.SpeedLimit()) ||
      MovesUnopposed(velocity.angular, acceleration.angular, mean.angular_drag, properties.SpinLimit())) {
    if (bodies_.IsActive(carrier)) awake_set_.KeepAwake(carrier);
  }

  UnconstrainedMotion motion =
      average.ToMotion(jump.delta_v, std::clamp(step - jump.time, 0.0, moving_fraction * step));
  LimitMotion(velocity.linear, properties.SpeedLimit(), motion.delta_v.linear, motion.mean_delta_v.linear);
  LimitMotion(velocity.angular, properties.SpinLimit(), motion.delta_v.angular, motion.mean_delta_v.angular);
  return {motion.delta_v, motion.mean_delta_v * moving_fraction, bodies_.motion[body].displacement, context_.steps};
}

}  // namespace tumble
