#include "solver/simulation/rigs.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solver/scene/archive.h"
#include "solver/scene/derived.h"

namespace tumble {
namespace {

constexpr double kRigStepTolerance = 1e-6;  // A fraction of a step.
constexpr int kMaxBatchSteps = 32;          // Bounds the memory for the paths of keyed obstacles.

// A bone's spring or damper: its own value, or else its rig's value or a draw from its rig's range, or else the
// default. The draw depends only on `seed`, so it does not change when the rest of the scene does.
double ChooseCoefficient(std::optional<double> own, std::optional<double> of_rig, const std::optional<Range>& range,
                         double fallback, const std::string& seed) {
  if (own || !range) return own.value_or(of_rig.value_or(fallback));
  const auto [low, high] = *range;
  return low + (high - low) * (static_cast<double>(Hash(seed) >> 11U) * 0x1p-53);
}

}  // namespace

Rigs::Rigs(const Scene& scene, Obstacles obstacles) : settings_(scene.settings), obstacles_(std::move(obstacles)) {
  if (scene.rigs.empty()) return;
  for (const Field& field : scene.fields) {
    fields_.push_back(WithSettings(field, settings_));
    const auto carrier = field.body ? std::ranges::find(scene.bodies, *field.body, &Body::id) : scene.bodies.end();
    carriers_.push_back(carrier == scene.bodies.end() ? kNone : static_cast<int>(carrier - scene.bodies.begin()));
  }
  int first = static_cast<int>(scene.bodies.size());
  for (const Rig& rig : scene.rigs) {
    RigDynamics dynamics = {{}, rig.internal_strength, rig.gravity_scale};
    for (const Bone& bone : rig.bones) {
      const std::string id = OutputId(rig, bone);
      dynamics.springs.push_back(
          {ChooseCoefficient(bone.spring, rig.spring, rig.spring_range, kDefaultBoneSpring, "spring " + id),
           ChooseCoefficient(bone.damper, rig.damper, rig.damper_range, kDefaultBoneDamper, "damper " + id)});
    }
    first_bones_.push_back(first);
    first += rigs_.emplace_back(rig, dynamics, settings_).size();
  }
}

void Rigs::FollowCarriers(int frame_index, const Bodies& bodies) {
  frame_index_ = frame_index;
  if (rigs_.empty()) return;
  placements_ = bodies.placements;
  poses_[0].swap(poses_[1]);
  poses_[1].resize(bodies.scene_count);
  for (int body = 0; body < bodies.scene_count; ++body) poses_[1][body] = bodies.CurrentPose(body);
}

ColliderPose Rigs::CarrierPoseAt(int body, double seconds) const {
  const Pose& from = poses_[0][body];
  const Pose& to = poses_[1][body];
  const double fraction = std::clamp(seconds * settings_.fps - (frame_index_ - 1), 0.0, 1.0);
  const Vec3 arc = ToRotationVector(to.orientation * Conjugate(from.orientation));
  return placements_[body].InWorld(
      {from.position + (to.position - from.position) * fraction, Rotated(from.orientation, arc * fraction)});
}

FieldLoad Rigs::LoadDuring(double begin, double end) const {
  const double middle = (begin + end) / 2;
  const double time = settings_.from_time + middle;
  FieldLoad load;
  load.gravity = settings_.gravity_keys.empty() ? GravityOf(settings_) : GravityAt(settings_.gravity_keys, time);
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    const Field& field = fields_[index];
    const double start = field.start.value_or(settings_.from_time) - settings_.from_time;
    const double stop = field.duration ? std::min(start + *field.duration, end) : end;
    const double fraction = (stop - std::max(start, begin)) / (end - begin);
    if (fraction <= 0) continue;
    const ColliderPose carrier = carriers_[index] == kNone ? ColliderPose() : CarrierPoseAt(carriers_[index], middle);
    load.Add(PlacedField(field, time, carrier), fraction);
  }
  return load;
}

Fault Rigs::AdvanceTo(double seconds, ThreadPool& pool, const std::stop_token& stop) {
  if (rigs_.empty()) return {};
  const auto seconds_at = [](std::int64_t step) { return static_cast<double>(step) / kRigRate; };
  const auto is_due = [&] { return static_cast<double>(steps_) < seconds * kRigRate - kRigStepTolerance; };
  while (is_due() && !stop.stop_requested()) {
    const std::int64_t first_step = steps_;
    std::vector<double> times = {settings_.from_time + seconds_at(steps_)};
    std::vector<FieldLoad> loads;
    for (; is_due() && steps_ < first_step + kMaxBatchSteps; ++steps_) {
      times.push_back(settings_.from_time + seconds_at(steps_ + 1));
      loads.push_back(LoadDuring(seconds_at(steps_), seconds_at(steps_ + 1)));
    }
    obstacles_.BeginBatch(times);
    pool.For(static_cast<int>(rigs_.size()), 1, [&](int begin, int end, int) {
      for (int rig = begin; rig < end; ++rig) rigs_[rig].Advance({first_step, times, loads, obstacles_}, stop);
    });
  }
  if (stop.stop_requested()) return {StatusCode::kCancelled};
  for (std::size_t rig = 0; rig < rigs_.size(); ++rig) {
    const int bone = rigs_[rig].FindDivergence(Bodies::kMaxDistance);
    if (bone != kNone) return {StatusCode::kDiverged, first_bones_[rig] + bone};
  }
  return {};
}

double Rigs::FractionAt(double seconds) const {
  return std::min(1.0, seconds * kRigRate - static_cast<double>(steps_ - 1));
}

void Rigs::Place(double seconds, std::span<Matrix> matrices) {
  for (std::size_t rig = 0; rig < rigs_.size(); ++rig) {
    TUMBLE_ASSERT(first_bones_[rig] + rigs_[rig].size() <= std::ssize(matrices));
    rigs_[rig].Place(FractionAt(seconds), settings_.from_time + seconds,
                     matrices.subspan(first_bones_[rig], rigs_[rig].size()));
  }
}

// Takes a finite difference: backwards, except at the first frame.
void Rigs::ComputeVelocities(double seconds, std::span<BodyVelocity> velocities) {
  const double time = settings_.from_time + seconds;
  const double dt = std::max(1e-6, 1e-10 * std::abs(time)) * (seconds == 0 ? 1 : -1);
  for (std::size_t rig = 0; rig < rigs_.size(); ++rig) {
    std::vector<Matrix> now(rigs_[rig].size(), kIdentity);
    std::vector<Matrix> other = now;
    rigs_[rig].Place(FractionAt(seconds + dt), time + dt, other);
    rigs_[rig].Place(FractionAt(seconds), time, now);
    for (std::size_t bone = 0; bone < now.size(); ++bone) {
      const Mat3 change = (Linear(other[bone]) + Linear(now[bone]) * -1) * Inverse(Linear(now[bone]));
      const Vec3 skew = {change[1].z - change[2].y, change[2].x - change[0].z, change[0].y - change[1].x};
      velocities[first_bones_[rig] + bone] = {AsVector((Origin(other[bone]) - Origin(now[bone])) / dt),
                                              AsVector(skew / (2 * dt))};
    }
  }
}

}  // namespace tumble
