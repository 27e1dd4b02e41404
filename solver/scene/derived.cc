#include "solver/scene/derived.h"

#include <algorithm>
#include <cmath>

#include "solver/geometry/key_track.h"

namespace tumble {
namespace {

// The end of the last move of any mesh in the shape, from `from_time` to `to_time`. Does not follow refs.
double LastDeformationTime(const Settings& settings, const Shape& shape) {
  double last = settings.from_time;
  if (const auto* compound = std::get_if<Compound>(&shape)) {
    for (const Part& part : compound->parts) last = std::max(last, LastDeformationTime(settings, part.shape));
  }
  const auto* mesh = std::get_if<Mesh>(&shape);
  for (std::size_t i = 1; mesh != nullptr && i < mesh->keys.size() && mesh->keys[i - 1].time < settings.to_time; ++i) {
    if (mesh->keys[i].points != mesh->keys[i - 1].points)
      last = std::max(last, std::min(mesh->keys[i].time, settings.to_time));
  }
  return last;
}

}  // namespace

int FrameCount(const Settings& settings) {
  return static_cast<int>(std::floor((settings.to_time - settings.from_time) * settings.fps + 0.5)) + 1;
}

double FrameTime(const Settings& settings, int index) { return settings.from_time + index / settings.fps; }

double StepsAt(const Settings& settings, double time) {
  const double steps = StepsIn(settings, time - settings.from_time);
  return std::abs(steps - std::round(steps)) < 1e-9 ? std::round(steps) : steps;
}

double ActivationTime(const Settings& settings, const Body& body) {
  return std::max(settings.from_time, body.release_time.value_or(settings.from_time));
}

double LastEventTime(const Scene& scene) {
  const Settings& settings = scene.settings;
  double last = settings.from_time;
  const auto include = [&](double time) {
    if (time <= settings.to_time) last = std::max(last, time);
  };
  const auto include_keys = [&](const std::vector<Key>& keys, double until) {
    for (std::size_t i = 1; i < keys.size() && keys[i - 1].time < until; ++i) {
      if (keys[i].matrix != keys[i - 1].matrix) include(std::min(keys[i].time, until));
    }
  };
  const auto include_interval = [&](const auto& influence) {
    const double start = influence.start.value_or(settings.from_time);
    include(start);
    include(start + influence.duration.value_or(0));
  };

  for (const auto& [name, shape] : scene.shapes) include(LastDeformationTime(settings, shape));
  for (const Body& body : scene.bodies) {
    include(LastDeformationTime(settings, body.shape));
    include_keys(body.keys, std::min(body.release_time.value_or(settings.to_time), settings.to_time));
    if (body.release_time) include(*body.release_time);
  }
  for (const Rig& rig : scene.rigs) {
    for (const Bone& bone : rig.bones) include_keys(bone.keys, settings.to_time);
  }
  for (const Impulse& impulse : scene.impulses) include(impulse.time.value_or(settings.from_time));
  std::ranges::for_each(scene.forces, include_interval);
  std::ranges::for_each(scene.fields, include_interval);
  std::ranges::for_each(scene.joints, include_interval);
  std::ranges::for_each(scene.glue, include_interval);
  for (const Weaken& weaken : scene.weaken) {
    const double start = weaken.start.value_or(settings.from_time);
    const double reach =
        weaken.end ? Length(ToVec3(*weaken.end) - ToVec3OrZero(weaken.center)) : weaken.radius.value_or(0);
    if (start <= settings.to_time)
      include(std::min(start + (weaken.speed ? reach / *weaken.speed : 0), settings.to_time));
  }
  return last;
}

Matrix PlacementAt(const Body& body, double time) {
  return body.keys.empty() ? body.matrix : KeyTrack(body.keys).At(time);
}

std::vector<std::string> IdsBeforeCutting(const Scene& scene) {
  std::vector<std::string> ids;
  ids.reserve(scene.bodies.size());
  for (const Body& body : scene.bodies) ids.push_back(body.id);
  for (const Rig& rig : scene.rigs) {
    for (const Bone& bone : rig.bones) ids.push_back(OutputId(rig, bone));
  }
  return ids;
}

}  // namespace tumble
