#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <variant>
#include <vector>

#include "solver/rigs/bone_chain.h"
#include "solver/rigs/bone_collider.h"
#include "solver/rigs/spring_tree.h"
#include "tumble/scene.h"

namespace tumble {

// A run of consecutive steps, with all that a rig reads of the scene during them.
struct StepBatch {
  std::int64_t first_step;            // The number of steps before it.
  std::span<const double> times;      // Step n runs from times[n] to times[n + 1], on the scene's clock.
  std::span<const FieldLoad> fields;  // For each step.
  const Obstacles& obstacles;
};

// Simulates one rig's secondary motion. It owns the Skeleton, which gives the rigid pose, and the groups of bones that
// follow that pose independently: one SpringTree if the rig is stretchy, or else a BoneChain for each chain.
//
// Both kinds of group have the same members. `index` is a position in bones(), and `end` is 0 for that bone's start and
// 1 for its end.
//   BeginStep()     sets up the equations of a step.
//   Solve()         solves them with some contacts, and may be called again with more.
//   NextOffsetOf()  is that solution, as an offset from the rigid pose.
//   EndStep()       accepts it. `pushed` tells whether a contact acted.
//   StateOf()       is the state after the last step, and SpinsFasterThan() tests the spin then, in rad/s.
//   Place()         writes the bones' placements at a fraction of the way through the last step.
class SpringRig {
 public:
  SpringRig(const Rig& rig, const RigDynamics& dynamics, const Settings& settings);

  int size() const { return skeleton_.size(); }
  bool IsRigid(int bone) const { return skeleton_.IsRigid(bone); }

  // Returns early if a stop is requested.
  void Advance(const StepBatch& batch, const std::stop_token& stop);

  // Writes the bones' placements at the scene's `time`, which is `fraction` of the way through the last step.
  void Place(double fraction, double time, std::span<Matrix> placements);

  // Returns a bone that is `farthest` metres or more from its target or is NaN, or else kNone.
  int FindDivergence(double farthest) const;

  // When the bone's speed and spin last fell below the settle thresholds, in seconds from the first frame.
  double SettledSince(int bone) const { return settled_since_[bone]; }

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(settled_since_);
    for (Group& any : groups_) std::visit([&](auto& group) { group.Transfer(archive); }, any);
  }

 private:
  using Group = std::variant<SpringTree, BoneChain>;

  bool SolveContacts(auto& group, const Obstacles& obstacles, int step);
  void UpdateSettledTimes(const auto& group, std::int64_t steps);

  Settle settle_;
  Skeleton skeleton_;
  RigidPose pose_;  // Scratch space.
  BoneCollider collider_;
  std::vector<Group> groups_;
  std::vector<double> settled_since_;

  // Scratch space.
  std::vector<Segment> from_;
  std::vector<Segment> to_;
  std::vector<BoneContact> contacts_;
};

}  // namespace tumble
