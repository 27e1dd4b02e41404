#pragma once

#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/rigs/spring_rig.h"
#include "tumble/report.h"
#include "tumble/scene.h"

namespace tumble {

// All of a scene's rigs. Their bones are numbered as in OutputIds().
class Rigs {
 public:
  explicit Rigs(const Scene& scene);

  Fault AdvanceTo(int frame_index, ThreadPool& pool, const std::stop_token& stop);

  // Sets the bones' part of `matrices`.
  void Place(int frame_index, std::span<Matrix> matrices);

  // Sets the bones' part of `velocities`, which is as long as that.
  void Measure(int frame_index, std::span<BodyVelocity> velocities);

  // Calls visit(bone, the seconds from the first frame since which it has been slow) for each bone that sways.
  template <class Visit>
  void ForEachSettledSince(const Visit& visit) const {
    for (std::size_t rig = 0; rig < rigs_.size(); ++rig) {
      for (int bone = 0; bone < rigs_[rig].size(); ++bone) {
        if (!rigs_[rig].IsRigid(bone)) visit(firsts_[rig] + bone, rigs_[rig].SettledSince(bone));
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
  std::vector<int> firsts_;  // Each rig's first bone.
};

}  // namespace tumble
