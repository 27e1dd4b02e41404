#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/rigs/spring_rig.h"
#include "tumble/report.h"
#include "tumble/scene.h"

namespace tumble {

// Owns and steps all of a scene's rigs. They read only what is scripted (keys, fields and releases), and never affect
// the bodies, so they run on a clock of their own. Bones are numbered as in OutputIds().
class Rigs {
 public:
  Rigs(const Scene& scene, Obstacles obstacles);

  Fault AdvanceTo(int frame_index, ThreadPool& pool, const std::stop_token& stop);

  // Writes the bones' entries in `matrices`, which has one for each output id.
  void Place(int frame_index, std::span<Matrix> matrices);

  // Writes the bones' entries in `velocities`, which has one for each output id.
  void ComputeVelocities(int frame_index, std::span<BodyVelocity> velocities);

  // Calls visit(bone, since) for each bone that is not rigid. It has been under the settle thresholds from the time
  // `since`, in seconds after the first frame.
  template <class Visit>
  void ForEachSettledSince(const Visit& visit) const {
    for (std::size_t rig = 0; rig < rigs_.size(); ++rig) {
      for (int bone = 0; bone < rigs_[rig].size(); ++bone) {
        if (!rigs_[rig].IsRigid(bone)) visit(first_bones_[rig] + bone, rigs_[rig].SettledSince(bone));
      }
    }
  }

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(steps_);
    for (SpringRig& rig : rigs_) rig.Transfer(archive);
  }

 private:
  // How far through the last step a time is, which is given in seconds from the first frame.
  double FractionAt(double seconds) const;

  Settings settings_;
  std::vector<Field> fields_;
  Obstacles obstacles_;
  std::int64_t steps_ = 0;
  std::vector<SpringRig> rigs_;
  std::vector<int> first_bones_;  // The output index of each rig's first bone.
};

}  // namespace tumble
