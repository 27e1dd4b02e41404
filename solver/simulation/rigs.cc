#include "solver/simulation/rigs.h"

#include "solver/simulation/archive.h"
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

std::vector<std::string> OutputIds(const Scene& scene) {
  std::vector<std::string> ids;
  ids.reserve(scene.bodies.size());
  for (const Body& body : scene.bodies) ids.push_back(body.id);
  for (const Rig& rig : scene.rigs) {
    for (const Bone& bone : rig.bones) ids.push_back(OutputId(rig, bone));
  }
  return ids;
}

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

}  // namespace tumble
