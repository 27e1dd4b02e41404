#include "solver/simulation/timeline.h"

#include <algorithm>
#include <limits>
#include <string_view>
#include <unordered_map>

#include "solver/simulation/clock.h"

namespace tumble {
namespace {

template <class Source>
void AddInfluence(const Settings& settings, int body, const Source& source, Script& script) {
  const double begin = StepsAt(settings, source.start.value_or(settings.from_time));
  const double end = begin + StepsIn(settings, source.duration.value_or(std::numeric_limits<double>::infinity()));
  if (end > std::max(begin, 0.0)) script.influences.push_back({body, std::max(begin, 0.0), end, source});
}

}  // namespace

std::vector<int> Schedule(const Scene& scene, Script& script) {
  const Settings& settings = scene.settings;
  for (const Field& field : scene.fields) AddInfluence(settings, kNone, field, script);
  if (scene.forces.empty() && scene.impulses.empty()) return {};

  std::unordered_map<std::string_view, int> index_of;
  for (const Body& body : scene.bodies) index_of.emplace(body.id, index_of.size());
  for (const Force& force : scene.forces)
    AddInfluence(settings, force.body ? index_of.at(*force.body) : kNone, force, script);

  std::vector<int> too_early;
  for (int i = 0; i < std::ssize(scene.impulses); ++i) {
    const Impulse& impulse = scene.impulses[i];
    const int body = index_of.at(impulse.body);
    const double time = impulse.time.value_or(settings.from_time);
    const double free_time = FreeTime(settings, scene.bodies[body]);
    if (time < free_time - kSameMoment) {
      too_early.push_back(i);
    } else {
      script.impulses.push_back({body, StepsAt(settings, std::max(time, free_time)), impulse});
    }
  }
  return too_early;
}

}  // namespace tumble
