#include "solver/dynamics/force/forces.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tumble {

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
      known_(bodies.has_properties() ? bodies.size() : 0) {
  bodies.any_speed_limit =
      std::ranges::any_of(std::span(bodies.properties).first(bodies.has_properties() ? bodies.scene_count : 0),
                          &MotionProperties::HasSpeedLimit);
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
    known_[body].until = known_[carrier].until = -1;
    if (!bodies_.IsActive(carrier)) continue;
    if (carrier != body) clusters_.UpdateMember(body);
    const Load load = LoadOn(body, influence, 0);
    if (load.Acts()) Forget(body);
    const bool changes_drag = load.drag > 0 && !bodies_.HasNeverWoken(carrier);  // Drag may be why it froze.
    if (load.Pushes() || changes_drag) awake_set_.WakeAt(carrier, influence.begin);
  }
}

// Keys cannot yield, so a body that kept to its limit would be run through. The push goes on through its whole island.
void Forces::LiftSpeedLimits(int min_rate, std::span<const int> keyed, const ContactStore& contacts,
                             const Joints& joints) {
  if (!bodies_.any_speed_limit || !bodies_.loads_applied) return;
  for (const int pusher : keyed) {
    const double speed = bodies_.state[pusher].surface_speed;
    const double spin = Length(bodies_.motion[pusher].velocity.angular);
    const auto lift = [&](int body) {
      if (!bodies_.IsAwake(body) || RateOf(awake_set_.MultiplierOf(body)) < min_rate) return;
      MotionProperties& properties = bodies_.properties[body];
      if (properties.keyed_speed >= speed && properties.keyed_spin >= spin) return;
      properties.keyed_speed = std::max(properties.keyed_speed, speed);
      properties.keyed_spin = std::max(properties.keyed_spin, spin);
      if (properties.HasSpeedLimit()) IntegrateBody(body);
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

void Forces::EndStep(int rate) {
  if (!acting_.empty() || LengthSquared(bodies_.gravity_change) > 0) RecordWork(rate);
  if (rate == 1 || !bodies_.loads_applied) return;
  awake_set_.ForEachPartitionAt(rate, [this](std::span<const int> bodies) {
    for (const int body : bodies) bodies_.unconstrained[body].start = bodies_.motion[body].displacement;
  });
}

// The unconstrained motion includes drag, so drag reduces the work. Negative work is not counted.
void Forces::RecordWorkOn(int body) {
  const double step = context_.settings.step;
  const UnconstrainedMotion& motion = bodies_.unconstrained[body];
  const Displacement& now = bodies_.motion[body].displacement;
  const Vec3 without_gravity = motion.delta_v.linear - bodies_.properties[body].gravity * step;
  double work =
      std::max(0.0, Dot(without_gravity, now.position - motion.start.position)) / bodies_.mass[body].inverse_mass;
  if (known_[body].has_torque)
    work += std::max(0.0, bodies_.InertiaProduct(body, motion.delta_v.angular, now.rotation - motion.start.rotation));
  journal_.work[body] += work / step;
}

// The work on a body whose motion is held is recorded when that ends.
void Forces::RecordWork(int rate) {
  const auto record_all = [&](std::span<const int> bodies) {
    for (const int body : bodies) {
      if (rate > 1 ? bodies_.IsLoaded(body) : bodies_.unconstrained[body].loaded_until == context_.steps)
        RecordWorkOn(body);
    }
  };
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

}  // namespace tumble
