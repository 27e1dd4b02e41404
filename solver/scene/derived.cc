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

// Finds the latest of the times that it is given, up to EndTime().
class LastEvent {
 public:
  explicit LastEvent(const Settings& settings) : settings_(settings), time_(settings.from_time) {}

  double time() const { return time_; }

  void Include(double time) {
    if (time <= EndTime(settings_)) time_ = std::max(time_, time);
  }

  // For something that goes on until that time.
  void IncludeUpTo(double time) { Include(std::min(time, EndTime(settings_))); }

  void IncludeKeys(const std::vector<Key>& keys, double until) {
    for (std::size_t i = 1; i < keys.size() && keys[i - 1].time < until; ++i) {
      if (keys[i].matrix != keys[i - 1].matrix) Include(std::min(keys[i].time, until));
    }
  }

  // Each item has a `start` and a `duration`.
  void IncludeSpans(const auto& items) {
    for (const auto& item : items) {
      const double start = std::optional<double>(item.start).value_or(settings_.from_time);
      Include(start);
      Include(start + item.duration.value_or(0));
    }
  }

  void IncludeBody(const Body& body) {
    Include(LastDeformationTime(settings_, body.shape));
    const bool is_keyed_to_end =
        body.kind == Kind::kPassive || (!body.animated.empty() && !body.animated.back().duration);
    IncludeKeys(body.keys,
                std::min(is_keyed_to_end ? kLongestLength : ActivationTime(settings_, body), EndTime(settings_)));
    IncludeSpans(body.animated);
    if (body.release_time) Include(*body.release_time);
  }

  void IncludeWeaken(const Weaken& weaken) {
    const double start = weaken.start.value_or(settings_.from_time);
    const double reach =
        weaken.end ? Length(ToVec3(*weaken.end) - ToVec3OrZero(weaken.center)) : weaken.radius.value_or(0);
    if (start <= EndTime(settings_)) IncludeUpTo(start + (weaken.speed ? reach / *weaken.speed : 0));
  }

 private:
  const Settings& settings_;
  double time_;
};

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
  LastEvent last(settings);
  for (const auto& [name, shape] : scene.shapes) last.Include(LastDeformationTime(settings, shape));
  for (const Body& body : scene.bodies) last.IncludeBody(body);
  for (const Rig& rig : scene.rigs) {
    for (const Bone& bone : rig.bones) last.IncludeKeys(bone.keys, EndTime(settings));
  }
  for (const Impulse& impulse : scene.impulses) last.Include(impulse.time.value_or(settings.from_time));
  for (const Target& target : scene.targets) last.IncludeUpTo(target.time);
  for (const Field& field : scene.fields) {
    if (!field.keys.empty()) last.IncludeUpTo(field.keys.back().time);
  }
  for (const Joint& joint : scene.joints) {
    if (!joint.keys.empty()) last.IncludeUpTo(joint.keys.back().time);
  }
  if (!settings.gravity_keys.empty()) last.IncludeUpTo(settings.gravity_keys.back().time);
  last.IncludeSpans(scene.forces);
  last.IncludeSpans(scene.fields);
  last.IncludeSpans(scene.joints);
  last.IncludeSpans(scene.glue);
  for (const Weaken& weaken : scene.weaken) last.IncludeWeaken(weaken);
  return last.time();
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
