#include "solver/scene/last_event.h"

#include <algorithm>

namespace tumble {

double LastEventTime(const Scene& scene) {
  const Settings& settings = scene.settings;
  double last = settings.from_time;
  const auto note = [&](double time) {
    if (time <= settings.to_time) last = std::max(last, time);
  };
  const auto note_keys = [&](const std::vector<Key>& keys, double until) {
    for (std::size_t i = 1; i < keys.size() && keys[i - 1].time < until; ++i) {
      if (keys[i].matrix != keys[i - 1].matrix) note(std::min(keys[i].time, until));
    }
  };
  const auto note_span = [&](const auto& influence) {
    const double start = influence.start.value_or(settings.from_time);
    note(start);
    note(start + influence.duration.value_or(0));
  };

  for (const Body& body : scene.bodies) {
    note_keys(body.keys, std::min(body.release_time.value_or(settings.to_time), settings.to_time));
    if (body.release_time) note(*body.release_time);
  }
  for (const Rig& rig : scene.rigs) {
    for (const Bone& bone : rig.bones) note_keys(bone.keys, settings.to_time);
  }
  for (const Impulse& impulse : scene.impulses) note(impulse.time.value_or(settings.from_time));
  std::ranges::for_each(scene.forces, note_span);
  std::ranges::for_each(scene.fields, note_span);
  return last;
}

}  // namespace tumble
