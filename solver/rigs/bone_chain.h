#pragma once

#include <span>
#include <vector>

#include "solver/rigs/field_load.h"
#include "solver/rigs/linkage.h"
#include "solver/rigs/point_state.h"
#include "solver/rigs/rig_dynamics.h"
#include "solver/rigs/skeleton.h"

namespace tumble {

// The motion of bones that keep their lengths. A *chain* is a child of a rigid bone and all below it, branches
// included, down to the leaves or to the next rigid bones. Each bone is a link with a unit mass at its end, on a
// spring-damper to its place in the rigid pose. An implicit step is then a least-squares problem for the Linkage.
class BoneChain {
 public:
  // The bones start in `pose`, with the velocity that brings them there from `earlier` in one step.
  BoneChain(int first_bone, const Skeleton& skeleton, const RigDynamics& dynamics, const RigidPose& earlier,
            const RigidPose& pose);

  // See SpringRig for the meaning of these.
  std::span<const int> bones() const { return bones_; }
  void BeginStep(const RigidPose& pose, const FieldLoad& fields);
  void Solve(const RigidPose&, std::span<BoneContact> contacts) { linkage_.Solve(contacts, contact_weight_); }
  void EndStep(const RigidPose& pose, bool pushed);
  const PointState& StateOf(int index, int end) const { return now_[members_[index].first_point + end]; }
  Vec3 NextOffsetOf(int index, int end) const {
    return linkage_.links[index].OffsetAt(linkage_.links[index].arm * end);
  }
  bool SpinsFasterThan(int index, double spin) const;
  void Place(double fraction, const RigidPose& pose, std::span<Matrix> placements) const;

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(before_, now_, links_before_, links_now_, pushed_);
  }

 private:
  struct Member {
    SpringDamper own;
    SpringDamper bend;
    int first_point;  // Its start, which is followed by its end and, for a fork, its masses.
  };

  // A point that moves with a link. A fork has four masses in a ring around its end, so that it resists twisting.
  struct Point {
    int link;
    double along;  // From 0 at the start to 1 at the end.
    Vec3 across;   // From there to the point, in the bone's local space.
    double mass;
  };

  // The start of a rigid bone, which holds the link that is its parent.
  struct Pin {
    int link;
    int bone;
  };

  struct LinkState {
    Quat rotation = kNoRotation;
    Vec3 bend{};
    double tension = 0;
  };

  void AddMember(int index, const Skeleton& skeleton, const RigDynamics& dynamics, const RigidPose& pose);
  void FitLinks(const RigidPose& pose, std::span<Link> links) const;
  Vec3 ArmOf(const Point& point, const RigidPose& pose) const;
  Vec3 TargetOf(const Point& point, const RigidPose& pose) const;
  void AddPins(const RigidPose& pose, double weight, Linkage& linkage) const;
  void ClosePins(const RigidPose& pose, Linkage& linkage) const;

  // A chain that snaps taut between two rigid bones meets an impact too.
  BackwardDifference Formula() const { return BackwardDifference(pushed_ || !pins_.empty()); }

  std::vector<int> bones_;  // Each follows its parent.
  std::vector<Member> members_;
  std::vector<Point> points_;
  std::vector<Pin> pins_;
  double gravity_scale_;

  std::vector<PointState> before_;
  std::vector<PointState> now_;
  std::vector<LinkState> links_before_;
  std::vector<LinkState> links_now_;
  bool pushed_ = false;  // Whether a contact acted in the last step.

  Linkage linkage_;  // With `contact_weight_`, the problem of the current step.
  double contact_weight_ = 0;
};

}  // namespace tumble
