#include "solver/simulation/rigs.h"

#include <algorithm>
#include <cmath>

#include "solver/scene/archive.h"
#include "solver/scene/output_ids.h"
#include "solver/simulation/body_setup.h"

namespace tumble {
namespace {

// `seed` gives the same draw whatever else the scene holds.
double Choose(std::optional<double> own, std::optional<double> rigs, const std::optional<Range>& range, double usual,
              const std::string& seed) {
  if (own || !range) return own.value_or(rigs.value_or(usual));
  const auto [low, high] = *range;
  return low + (high - low) * (static_cast<double>(Hash(seed) >> 11U) * 0x1p-53);
}

}  // namespace

Rigs::Rigs(const Scene& scene) : settings_(scene.settings) {
  int first = static_cast<int>(scene.bodies.size());
  for (const Rig& rig : scene.rigs) {
    std::vector<SpringDamper> springs;
    for (const Bone& bone : rig.bones) {
      const std::string id = OutputId(rig, bone);
      springs.push_back({Choose(bone.spring, rig.spring, rig.spring_range, kDefaultBoneSpring, "spring " + id),
                         Choose(bone.damper, rig.damper, rig.damper_range, kDefaultBoneDamper, "damper " + id)});
    }
    firsts_.push_back(first);
    first += rigs_.emplace_back(rig, springs, settings_, GravityOf(settings_)).size();
  }
}

Fault Rigs::AdvanceTo(int frame_index, ThreadPool& pool, const std::stop_token& stop) {
  if (rigs_.empty()) return {};
  pool.For(static_cast<int>(rigs_.size()), 1, [&](int begin, int end, int) {
    for (int rig = begin; rig < end; ++rig) rigs_[rig].Advance(frame_index / settings_.fps, stop);
  });
  if (stop.stop_requested()) return {StatusCode::kCancelled};
  for (std::size_t rig = 0; rig < rigs_.size(); ++rig) {
    const int bone = rigs_[rig].FindDivergence(Bodies::kFarthest);
    if (bone != kNone) return {StatusCode::kDiverged, firsts_[rig] + bone};
  }
  return {};
}

void Rigs::Place(int frame_index, std::span<Matrix> matrices) {
  for (std::size_t rig = 0; rig < rigs_.size(); ++rig) {
    rigs_[rig].Place(frame_index / settings_.fps, FrameTime(settings_, frame_index),
                     matrices.subspan(firsts_[rig], rigs_[rig].size()));
  }
}

// From two placements a moment apart: the moment before the frame, or after the first.
void Rigs::Measure(int frame_index, std::span<BodyVelocity> velocities) {
  const double time = FrameTime(settings_, frame_index);
  const double moment = std::max(1e-6, 1e-10 * std::abs(time)) * (frame_index == 0 ? 1 : -1);
  for (std::size_t rig = 0; rig < rigs_.size(); ++rig) {
    std::vector<Matrix> now(rigs_[rig].size(), kIdentity);
    std::vector<Matrix> then = now;
    rigs_[rig].Place(frame_index / settings_.fps + moment, time + moment, then);
    rigs_[rig].Place(frame_index / settings_.fps, time, now);
    for (std::size_t bone = 0; bone < now.size(); ++bone) {
      const Mat3 turn = (Linear(then[bone]) + Linear(now[bone]) * -1) * Inverse(Linear(now[bone]));
      const Vec3 skew = {turn[1].z - turn[2].y, turn[2].x - turn[0].z, turn[0].y - turn[1].x};
      velocities[firsts_[rig] + bone] = {AsVector((Origin(then[bone]) - Origin(now[bone])) / moment),
                                         AsVector(skew / (2 * moment))};
    }
  }
}

}  // namespace tumble
