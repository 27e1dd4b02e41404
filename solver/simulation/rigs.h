#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/rigs/spring_rig.h"
#include "tumble/report.h"
#include "tumble/scene.h"

namespace tumble {

// Owns and steps all of a scene's rigs, which do not interact with its bodies. Bones are numbered as in OutputIds().
class Rigs {
 public:
  explicit Rigs(const Scene& scene);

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
    for (SpringRig& rig : rigs_) rig.Transfer(archive);
  }

 private:
  Settings settings_;
  std::vector<SpringRig> rigs_;
  std::vector<int> first_bones_;  // The output index of each rig's first bone.
};

}  // namespace tumble
