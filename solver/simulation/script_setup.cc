// Converts a scene's forces, impulses and fields to the solver's script.
#include <algorithm>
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

  // `source` is a Force or a Field, and `body` is kNone for every active body.
  std::string AddInfluence(int body, const auto& source) {
    const double start = source.start.value_or(settings_.from_time);
    const double duration = source.duration.value_or(std::numeric_limits<double>::infinity());
    const double begin = StepsAt(settings_, start);
    const double end = begin + StepsIn(settings_, duration);
    if (end == begin) return "its duration is 0";
    if (end <= StepsAt(settings_, ActivationTimeOf(body))) return "it ends " + BeforeActivationText(body);
    TUMBLE_ASSERT(begin < end && end > 0);
    script_.influences.push_back({body, std::max(begin, 0.0), end, source});
    return start > EndTime(settings_) ? "it starts " + AfterLastFrameText(settings_) : "";
  }

  std::string AddImpulse(int body, const Impulse& impulse) {
    const double time = impulse.time.value_or(settings_.from_time);
    if (time < ActivationTimeOf(body) - kTimeTolerance) return "it happens " + BeforeActivationText(body);
    script_.impulses.push_back({body, StepsAt(settings_, std::max(time, ActivationTimeOf(body))), impulse});
    return time > EndTime(settings_) ? "it happens " + AfterLastFrameText(settings_) : "";
  }

 private:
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

}  // namespace

std::string AfterLastFrameText(const Settings& settings) {
  return "after the last frame, which is at " + FormatNumber(EndTime(settings)) +
         " s; give times in seconds, not frames";
}

void ScheduleEvents(const Scene& scene, const IndexById& index_of, Setup& setup) {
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
    return scheduler.AddInfluence(force.body ? index_of.at(*force.body) : kNone, force);
  });
  add_each("impulses", scene.impulses,
           [&](const Impulse& impulse) { return scheduler.AddImpulse(index_of.at(impulse.body), impulse); });
  const bool charged = std::ranges::any_of(scene.bodies, [](const Body& body) { return body.charge != 0; });
  add_each("fields", scene.fields, [&](const Field& field) {
    const bool needs_charge = field.electric || field.magnetic;
    return needs_charge && !charged ? "no body has a charge" : scheduler.AddInfluence(kNone, field);
  });
}

}  // namespace tumble
