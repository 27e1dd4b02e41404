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

// Owns and steps all of a scene's rigs. They read only what is scripted (keys, fields and releases) and where the
// carriers of fields are. They never affect the bodies, so they run on a clock of their own. Bones are numbered as in
// OutputIds().
class Rigs {
 public:
  Rigs(const Scene& scene, Obstacles obstacles);

  // Call at the first frame, and after each frame of the bodies.
  void FollowCarriers(int frame_index, const Bodies& bodies);

  // Here and below, `seconds` count from the first frame. They must lie within the bodies' last frame.
  Fault AdvanceTo(double seconds, ThreadPool& pool, const std::stop_token& stop);

  // Writes the bones' entries in `matrices`, which has one for each output id.
  void Place(double seconds, std::span<Matrix> matrices);

  // Writes the bones' entries in `velocities`, which has one for each output id.
  void ComputeVelocities(double seconds, std::span<BodyVelocity> velocities);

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
    archive(steps_, frame_index_, poses_[0], poses_[1]);
    for (SpringRig& rig : rigs_) rig.Transfer(archive);
  }

 private:
  // How far through the last step a time is, which is given in seconds from the first frame.
  double FractionAt(double seconds) const;

  ColliderPose CarrierPoseAt(int body, double seconds) const;
  FieldLoad LoadDuring(double begin, double end) const;

  Settings settings_;
  std::vector<Field> fields_;
  std::vector<int> carriers_;  // Of each field, or kNone.
  int frame_index_ = 0;        // Of the bodies' last frame.
  // At its start and its end. Every body is kept, so that a checkpoint suits a scene in which another carries a field.
  std::array<std::vector<Pose>, 2> poses_;
  std::span<const PlacementFrame> placements_;
  Obstacles obstacles_;
  std::int64_t steps_ = 0;
  std::vector<SpringRig> rigs_;
  std::vector<int> first_bones_;  // The output index of each rig's first bone.
};

}  // namespace tumble
