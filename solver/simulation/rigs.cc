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

Rigs::Rigs(const Scene& scene, Obstacles obstacles)
    : settings_(scene.settings), fields_(scene.fields), obstacles_(std::move(obstacles)) {
  int first = static_cast<int>(scene.bodies.size());
  for (const Rig& rig : scene.rigs) {
    RigDynamics dynamics = {{}, rig.internal_strength, GravityOf(settings_) * rig.gravity_scale};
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

Fault Rigs::AdvanceTo(int frame_index, ThreadPool& pool, const std::stop_token& stop) {
  if (rigs_.empty()) return {};
  const auto seconds_at = [](std::int64_t step) { return static_cast<double>(step) / kRigRate; };
  const auto is_due = [&] {
    return static_cast<double>(steps_) < frame_index / settings_.fps * kRigRate - kRigStepTolerance;
  };
  while (is_due() && !stop.stop_requested()) {
    const std::int64_t first_step = steps_;
    std::vector<double> times = {settings_.from_time + seconds_at(steps_)};
    std::vector<FieldLoad> loads;
    for (; is_due() && steps_ < first_step + kMaxBatchSteps; ++steps_) {
      times.push_back(settings_.from_time + seconds_at(steps_ + 1));
      loads.emplace_back(fields_, settings_.from_time, seconds_at(steps_), seconds_at(steps_ + 1));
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

void Rigs::Place(int frame_index, std::span<Matrix> matrices) {
  for (std::size_t rig = 0; rig < rigs_.size(); ++rig) {
    TUMBLE_ASSERT(first_bones_[rig] + rigs_[rig].size() <= std::ssize(matrices));
    rigs_[rig].Place(FractionAt(frame_index / settings_.fps), FrameTime(settings_, frame_index),
                     matrices.subspan(first_bones_[rig], rigs_[rig].size()));
  }
}

// Takes a finite difference: backwards, except at the first frame.
void Rigs::ComputeVelocities(int frame_index, std::span<BodyVelocity> velocities) {
  const double time = FrameTime(settings_, frame_index);
  const double dt = std::max(1e-6, 1e-10 * std::abs(time)) * (frame_index == 0 ? 1 : -1);
  for (std::size_t rig = 0; rig < rigs_.size(); ++rig) {
    std::vector<Matrix> now(rigs_[rig].size(), kIdentity);
    std::vector<Matrix> other = now;
    rigs_[rig].Place(FractionAt(frame_index / settings_.fps + dt), time + dt, other);
    rigs_[rig].Place(FractionAt(frame_index / settings_.fps), time, now);
    for (std::size_t bone = 0; bone < now.size(); ++bone) {
      const Mat3 change = (Linear(other[bone]) + Linear(now[bone]) * -1) * Inverse(Linear(now[bone]));
      const Vec3 skew = {change[1].z - change[2].y, change[2].x - change[0].z, change[0].y - change[1].x};
      velocities[first_bones_[rig] + bone] = {AsVector((Origin(other[bone]) - Origin(now[bone])) / dt),
                                              AsVector(skew / (2 * dt))};
    }
  }
}

}  // namespace tumble
