#include "solver/dynamics/force/forces.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

// The loads through a span of time. Each counts by its share of the span, and by how early that share comes.
class LoadSum {
 public:
  LoadSum(const Velocity& velocity, double seconds) : velocity_(velocity), seconds_(seconds) {}

  const Load& mean() const { return mean_; }

  // `begin` and `end` are in [0, 1].
  void Add(const Load& load, double begin, double end) {
    const double share = end - begin;
    mean_.push += load.push * share;
    mean_.gyration += load.gyration * share;
    mean_.drag += load.drag * share;
    mean_.angular_drag += load.angular_drag * share;
    if (share < 1) lead_ += load.RateAt(velocity_) * (share * (1 - begin - end) / 2 * seconds_);
  }

  // With a kick that comes `left` seconds before the end, and is dragged and turned only from then on.
  UnconstrainedMotion ToMotion(const Velocity& kick, double left) const {
    const UnconstrainedMotion unconstrained = IntegrateLoad(mean_, lead_, velocity_, seconds_);
    if (LengthSquared(kick.linear) + LengthSquared(kick.angular) == 0) return unconstrained;
    const UnconstrainedMotion kicks =
        IntegrateLoad({{}, mean_.gyration, mean_.drag, mean_.angular_drag}, {}, kick, left);
    return {unconstrained.gain + kicks.gain, unconstrained.mean_gain + kicks.mean_gain * (left / seconds_)};
  }

 private:
  Velocity velocity_;
  double seconds_;
  Load mean_;
  Velocity lead_{};
};

// A flight that would end past the limit goes straight to it instead.
void Limit(Vec3 first, double most, Vec3& gain, Vec3& mean_gain) {
  if (LengthSquared(first + gain) <= most * most) return;
  const Vec3 last = ClampLength(first + gain, most);
  gain = last - first;
  mean_gain = (ClampLength(first, most) + last) / 2 - first;
}

// However weak a push is, and however little speed drag and a limit leave, a body that gives way to it is not at rest.
bool GivesWay(Vec3 velocity, Vec3 push, double drag, double most) {
  if (LengthSquared(push) == 0) return false;
  return Length(velocity) > std::min(Length(push) / std::max(1 / tuning::kHeldTime, 2 * drag), most / 2);
}

}  // namespace

Forces::Forces(const StepContext& context, Bodies& bodies, Journal& journal, AwakeSet& awake_set,
               std::vector<Influence> influences)
    : context_(context),
      bodies_(bodies),
      journal_(journal),
      awake_set_(awake_set),
      influences_(std::move(influences)),
      all_plain_(std::ranges::all_of(bodies.properties, &MotionProperties::plain)) {
  std::ranges::stable_sort(influences_, {}, &Influence::begin);
}

bool Forces::Advance() {
  const auto now = static_cast<double>(context_.steps);
  const std::size_t begun_before = begun_;
  for (; begun_ < influences_.size() && influences_[begun_].begin < now + 1; ++begun_) {
    const Influence& influence = influences_[begun_];
    acting_.push_back(&influence);
    if (influence.begin >= now) WakeTargets(influence);
  }
  std::erase_if(acting_, [&](const Influence* influence) { return influence->end <= now; });
  if (begun_ != begun_before) std::ranges::stable_sort(acting_, {}, &Influence::body);
  for (const Influence* influence : acting_) {
    if (influence->end <= now + 1) WakeTargets(*influence);
  }
  common_ = std::ranges::count(acting_, kNone, &Influence::body);
  return !all_plain_ || !acting_.empty();
}

Load Forces::LoadOn(int body, const Influence& influence, double seconds) const {
  return std::visit([&](const auto& source) { return LoadOf(source, bodies_, body, seconds); }, influence.source);
}

void Forces::WakeTargets(const Influence& influence) {
  const bool all = influence.body == kNone;
  for (int body = all ? 0 : influence.body; body < (all ? bodies_.size() : influence.body + 1); ++body) {
    if (!bodies_.IsActive(body)) continue;
    const Load load = LoadOn(body, influence, 0);
    const bool pushes = LengthSquared(load.push.linear) + LengthSquared(load.push.angular) > 0;
    const bool may_have_held = load.drag > 0 && !bodies_.HasNeverWoken(body);
    if (pushes || may_have_held) awake_set_.WakeAt(body, influence.begin);
  }
}

void Forces::Integrate(std::span<const int> bodies) {
  for (const int body : bodies) IntegrateBody(body);
}

void Forces::IntegrateAwake() {
  context_.ForEachPartition(awake_set_.Awake().size(),
                            [&](int partition) { Integrate(awake_set_.AwakeIn(partition)); });
}

// Drag is in the flight too, so a body that it holds back is credited with less. No loss is counted.
void Forces::NoteWork() {
  if (acting_.empty()) return;
  const double step = context_.settings.step;
  const auto note = [&](int body) {
    const UnconstrainedMotion& unconstrained = bodies_.unconstrained[body];
    const Displacement& now = bodies_.motion[body].displacement;
    const Vec3 push = unconstrained.gain.linear - bodies_.properties[body].gravity * step;
    double work =
        std::max(0.0, Dot(push, now.position - unconstrained.start.position)) / bodies_.mass[body].inverse_mass;
    if (LengthSquared(unconstrained.gain.angular) > 0) {
      work +=
          std::max(0.0, bodies_.ThroughInertia(body, unconstrained.gain.angular, now.turn - unconstrained.start.turn));
    }
    journal_.work[body] += work / step;
  };
  if (common_ > 0) {
    return context_.ForEachPartition(
        awake_set_.Awake().size(), [&](int partition) { std::ranges::for_each(awake_set_.AwakeIn(partition), note); });
  }
  int last = kNone;
  for (const Influence* influence : acting_) {
    if (std::exchange(last, influence->body) != influence->body && bodies_.IsAwake(last)) note(last);
  }
}

// The flight covers the part of the substep in which the body is free.
[[gnu::flatten]] void Forces::IntegrateBody(int body) {
  const MotionProperties& properties = bodies_.properties[body];
  const Velocity& velocity = bodies_.motion[body].velocity;
  const Kicks& kicks = bodies_.kicks[body];
  const double step = context_.settings.step;
  const auto now = static_cast<double>(context_.steps);
  const double waiting = std::max(properties.free_from - now, 0.0);
  const double free = 1 - waiting;
  const auto own = std::ranges::equal_range(acting_, body, {}, &Influence::body);
  const auto common = std::span(acting_).first(common_);
  if (properties.plain && waiting == 0 && own.empty() && common.empty()) {
    const Velocity gain = {properties.gravity * step, {}};
    bodies_.unconstrained[body] = {gain, gain * 0.5};
    return;
  }

  LoadSum sum(velocity - kicks.sum, free * step);
  sum.Add(OwnLoad(properties), 0, 1);
  Velocity push{};
  bool slowed = properties.slowed;
  for (const auto& influences : {common, std::span(own.begin(), own.end())}) {
    for (const Influence* influence : influences) {
      const double begin = std::max(influence->begin - now, waiting);
      const double end = std::min(influence->end - now, 1.0);
      if (end <= begin) continue;
      const Load load = LoadOn(body, *influence, (begin + end) / 2 * step);
      sum.Add(load, (begin - waiting) / free, (end - waiting) / free);
      push += load.push;
      slowed = slowed || load.drag > 0 || LengthSquared(load.push.linear) > 0;
    }
  }
  const Load& mean = sum.mean();
  const bool sinks = slowed && LengthSquared(mean.push.linear) > 0 && bodies_.IsUnconstrained(body);
  if (sinks || GivesWay(velocity.linear, push.linear, mean.drag, properties.max_speed) ||
      GivesWay(velocity.angular, push.angular, mean.angular_drag, properties.max_spin)) {
    awake_set_.KeepAwake(body);
  }

  UnconstrainedMotion unconstrained = sum.ToMotion(kicks.sum, std::clamp(step - kicks.time, 0.0, free * step));
  Limit(velocity.linear, properties.max_speed, unconstrained.gain.linear, unconstrained.mean_gain.linear);
  Limit(velocity.angular, properties.max_spin, unconstrained.gain.angular, unconstrained.mean_gain.angular);
  bodies_.unconstrained[body] = {unconstrained.gain, unconstrained.mean_gain * free, bodies_.motion[body].displacement};
}

}  // namespace tumble
