// Converts a scene's forces, impulses, fields and targets to the solver's script.
#include <algorithm>
#include <cmath>
#include <limits>

#include "solver/simulation/setup.h"
#include "tumble/text.h"

namespace tumble {
namespace {

// Each Add function returns the reason why the event will have no effect on the bake, or "" if it will have one. An
// event after the last frame is still added, because a simulation can be stepped past EndTime().
class Scheduler {
 public:
  Scheduler(const Scene& scene, Script& script) : scene_(scene), settings_(scene.settings), script_(script) {}

  // `timing` is a Force or a Field, and `body` is kNone for every active body.
  std::string AddInfluence(int body, const auto& timing, decltype(Influence::source) source) {
    const double start = timing.start.value_or(settings_.from_time);
    const double duration = timing.duration.value_or(std::numeric_limits<double>::infinity());
    const double begin = StepsAt(settings_, start);
    const double end = begin + StepsIn(settings_, duration);
    if (end == begin) return "its duration is 0";
    if (end <= StepsAt(settings_, ActivationTimeOf(body))) return "it ends " + BeforeActivationText(body);
    TUMBLE_ASSERT(begin < end && end > 0);
    script_.influences.push_back({body, std::max(begin, 0.0), end, std::move(source)});
    return start > EndTime(settings_) ? "it starts " + AfterLastFrameText(settings_) : "";
  }

  std::string AddImpulse(int body, const Impulse& impulse) {
    const double time = impulse.time.value_or(settings_.from_time);
    if (time < ActivationTimeOf(body) - kTimeTolerance) return "it happens " + BeforeActivationText(body);
    if (IsAnimatedAt(scene_.bodies[body], time)) return "body " + Quote(impulse.body) + " follows its keys then";
    script_.impulses.push_back({body, StepsAt(settings_, std::max(time, ActivationTimeOf(body))), impulse});
    return time > EndTime(settings_) ? "it happens " + AfterLastFrameText(settings_) : "";
  }

  std::string CheckTarget(int body, const Target& target) const {
    return target.time <= ActivationTimeOf(body) ? "its time is " + BeforeActivationText(body) : "";
  }

  std::string AddField(const Field& field, int carrier) {
    std::vector<bool> felt_by;
    for (const Body& body : field.layers.empty() ? std::span<const Body>() : scene_.bodies)
      felt_by.push_back(body.layers.empty() ||
                        std::ranges::find_first_of(body.layers, field.layers) != body.layers.end());
    const bool is_felt = felt_by.empty() || std::ranges::count(felt_by, true) > 0 || !scene_.rigs.empty();
    const std::string reason =
        AddInfluence(kNone, field, FieldSource(WithSettings(field, settings_), carrier, std::move(felt_by)));
    return is_felt ? reason : "no body is on any of its layers";
  }

 private:
  static bool IsAnimatedAt(const Body& body, double time) {
    return std::ranges::any_of(body.animated, [&](const Period& period) {
      return time >= period.start && (!period.duration || time < period.start + *period.duration - kTimeTolerance);
    });
  }

  double ActivationTimeOf(int body) const {
    return body == kNone ? settings_.from_time : ActivationTime(settings_, scene_.bodies[body]);
  }

  std::string BeforeActivationText(int body) const {
    const double time = ActivationTimeOf(body);
    const std::string when = ", which is at " + FormatNumber(time) + " s";
    if (time == settings_.from_time) return "before the first frame" + when;
    return "before the release of body " + Quote(scene_.bodies[body].id) + when;
  }

  const Scene& scene_;
  const Settings& settings_;
  Script& script_;
};

TimedTarget ToTimedTarget(const Settings& settings, const Target& target, int body, const PlacementFrame& placement) {
  const double end = StepsAt(settings, target.time);
  TimedTarget timed = {.body = body,
                       .begin = std::ceil(std::max(StepsAt(settings, target.start.value_or(0)), 0.0)),
                       .end = end,
                       .position = ToVec3(target.position),
                       .point = placement.linear * ToVec3(target.point) + placement.origin,
                       .max_acceleration = target.max_acceleration};
  if (end <= timed.begin) {  // No substep begins in time to push, but its miss is still reported.
    timed.end = timed.begin + kTimeTolerance;
    timed.max_acceleration = 0;
  }
  if (target.rotation)
    timed.orientation = UnitQuat(*target.rotation) * Conjugate(RigidPartOf(placement.linear, {}).orientation);
  return timed;
}

}  // namespace

std::string AfterLastFrameText(const Settings& settings) {
  return "after the last frame, which is at " + FormatNumber(EndTime(settings)) +
         " s; give times in seconds, not frames";
}

void ScheduleEvents(const Scene& scene, const IndexById& index_of, const Bodies& bodies, Setup& setup) {
  const auto add_each = [&](const char* list, const auto& events, const auto& add) {
    for (std::size_t i = 0; i < events.size(); ++i) {
      const std::string reason = add(events[i]);
      if (reason.empty()) continue;
      setup.issues.unused_events.push_back(std::string(list) + "[" + std::to_string(i) + "] has no effect because " +
                                           reason);
    }
  };
  Scheduler scheduler(scene, setup.script);
  add_each("forces", scene.forces, [&](const Force& force) {
    return scheduler.AddInfluence(force.body ? index_of.at(*force.body) : kNone, force, force);
  });
  add_each("impulses", scene.impulses,
           [&](const Impulse& impulse) { return scheduler.AddImpulse(index_of.at(impulse.body), impulse); });
  const bool charged = std::ranges::any_of(scene.bodies, [](const Body& body) { return body.charge != 0; });
  add_each("fields", scene.fields, [&](const Field& field) {
    const bool needs_charge = field.electric || field.magnetic || (field.by_charge && scene.rigs.empty());
    return needs_charge && !charged ? "no body has a charge"
                                    : scheduler.AddField(field, field.body ? index_of.at(*field.body) : kNone);
  });
  add_each("targets", scene.targets,
           [&](const Target& target) { return scheduler.CheckTarget(index_of.at(target.body), target); });
  for (const Target& target : TargetsInOrder(scene)) {
    if (target.time > EndTime(scene.settings) + kTimeTolerance)
      setup.issues.unused_events.push_back("body " + Quote(target.body) +
                                           " does not reach a mark because its time is " +
                                           AfterLastFrameText(scene.settings));
    const int body = index_of.at(target.body);
    setup.script.targets.push_back(ToTimedTarget(scene.settings, target, body, bodies.placements[body]));
  }
  setup.script.gravity_keys = scene.settings.gravity_keys;
}

}  // namespace tumble
