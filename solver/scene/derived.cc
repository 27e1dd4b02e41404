#include "solver/scene/derived.h"

#include <algorithm>
#include <cmath>

#include "solver/geometry/key_track.h"
#include "solver/math/noise.h"

namespace tumble {
namespace {

// The end of the last move of any mesh in the shape, from `from_time` to EndTime(). Does not follow refs.
double LastDeformationTime(const Settings& settings, const Shape& shape) {
  double last = settings.from_time;
  if (const auto* compound = std::get_if<Compound>(&shape)) {
    for (const Part& part : compound->parts) last = std::max(last, LastDeformationTime(settings, part.shape));
  }
  const auto* mesh = std::get_if<Mesh>(&shape);
  for (std::size_t i = 1; mesh != nullptr && i < mesh->keys.size() && mesh->keys[i - 1].time < EndTime(settings); ++i) {
    if (mesh->keys[i].points != mesh->keys[i - 1].points)
      last = std::max(last, std::min(mesh->keys[i].time, EndTime(settings)));
  }
  return last;
}

}  // namespace

double Snapped(double steps) {
  const double tolerance = std::max(1e-9, 1e-15 * std::abs(steps));
  return std::abs(steps - std::round(steps)) < tolerance ? std::round(steps) : steps;
}

double ActivationTime(const Settings& settings, const Body& body) {
  return std::max(settings.from_time, body.release_time.value_or(settings.from_time));
}

double LastEventTime(const Scene& scene) {
  const Settings& settings = scene.settings;
  double last = settings.from_time;
  const auto include = [&](double time) {
    if (time <= EndTime(settings)) last = std::max(last, time);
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
    const bool is_keyed_to_end =
        body.kind == Kind::kPassive || (!body.animated.empty() && !body.animated.back().duration);
    include_keys(body.keys,
                 is_keyed_to_end ? EndTime(settings) : std::min(ActivationTime(settings, body), EndTime(settings)));
    for (const Period& period : body.animated) {
      include(period.start);
      include(period.start + period.duration.value_or(0));
    }
    if (body.release_time) include(*body.release_time);
  }
  for (const Rig& rig : scene.rigs) {
    for (const Bone& bone : rig.bones) include_keys(bone.keys, EndTime(settings));
  }
  for (const Impulse& impulse : scene.impulses) include(impulse.time.value_or(settings.from_time));
  for (const Target& target : scene.targets) include(std::min(target.time, EndTime(settings)));
  for (const Field& field : scene.fields) {
    if (!field.keys.empty()) include(std::min(field.keys.back().time, EndTime(settings)));
  }
  if (!settings.gravity_keys.empty()) include(std::min(settings.gravity_keys.back().time, EndTime(settings)));
  std::ranges::for_each(scene.forces, include_interval);
  std::ranges::for_each(scene.fields, include_interval);
  std::ranges::for_each(scene.joints, include_interval);
  std::ranges::for_each(scene.glue, include_interval);
  for (const Weaken& weaken : scene.weaken) {
    const double start = weaken.start.value_or(settings.from_time);
    const double reach =
        weaken.end ? Length(ToVec3(*weaken.end) - ToVec3OrZero(weaken.center)) : weaken.radius.value_or(0);
    if (start <= EndTime(settings))
      include(std::min(start + (weaken.speed ? reach / *weaken.speed : 0), EndTime(settings)));
  }
  return last;
}

Field WithSettings(Field field, const Settings& settings) {
  if (field.vortex && !field.vortex->axis) field.vortex->axis = AsVector(Up(settings));
  if (field.turbulence) field.turbulence->seed ^= static_cast<int>(Mixed(static_cast<std::uint64_t>(settings.seed)));
  return field;
}

std::vector<Target> TargetsInOrder(const Scene& scene) {
  std::vector<Target> targets = scene.targets;
  std::ranges::stable_sort(targets, {}, &Target::time);
  std::unordered_map<std::string_view, double> previous;
  for (Target& target : targets) {
    double& time = previous.try_emplace(target.body, scene.settings.from_time).first->second;
    target.start = target.start.value_or(time);
    time = target.time;
  }
  std::ranges::stable_sort(targets, {}, &Target::start);
  return targets;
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
