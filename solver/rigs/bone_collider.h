#pragma once

#include <optional>
#include <span>
#include <vector>

#include "solver/rigs/bone_contact.h"
#include "solver/rigs/capsule_sweep.h"
#include "solver/rigs/obstacles.h"
#include "solver/rigs/skeleton.h"

namespace tumble {

// Finds the contacts of a rig's bones with the ground and the obstacles. It keeps nothing from one step to the next.
//
// An *anchor* is a point at which a rigid bone holds a chain. It cannot give way, so if it is inside an obstacle, as a
// hair's root is inside a head, the chain need only slope outwards from there.
class BoneCollider {
 public:
  BoneCollider(const Rig& rig, const Skeleton& skeleton, const RigidPose& pose);

  bool Collides(int bone) const { return capsules_[bone].radius > 0; }

  // The motion of some bones during one step. The segments are indexed like the rig's bones.
  struct Query {
    std::span<const int> bones;  // Each follows its parent. The contacts refer to this list.
    std::span<const Segment> from;
    std::span<const Segment> to;
    const RigidPose& pose;  // At the end of the step.
    const Obstacles& obstacles;
    int step;       // Within the obstacles' batch.
    bool is_check;  // See CapsuleSweep.
  };

  // Appends contacts that stop the bones on their way.
  void FindContacts(const Query& query, std::vector<BoneContact>& contacts);

 private:
  struct Anchor {
    int point = kNone;                    // See RigidPose. A stretchy rig has no anchors.
    double distance = kInfiniteDistance;  // Along the chain, in metres.
  };

  struct Capsule {
    double radius;  // 0 if the bone does not collide.
    Anchor start;   // The nearest to each end.
    Anchor end;
    int parent;  // kNone if that bone is rigid.
  };

  // A bone in the space of one obstacle.
  struct LocalBone {
    const Capsule& capsule;
    CapsuleSweep sweep;
    Vec3 start_anchor;
    Vec3 end_anchor;
    double margin;  // Nothing that is farther from `sweep.from` can be touched.
  };

  void FindAnchors(const Skeleton& skeleton, const RigidPose& pose);
  void CollideWithGround(const Query& query, int bone);
  void CollideWithObstacle(const Query& query, int bone, int obstacle);
  bool CollideWithChild(const LocalBone& bone, const ChildShape& child);
  double ClearanceAt(const Anchor& anchor, Vec3 anchor_point, const ChildShape& child, double radius);
  std::optional<ChildShape> FirstCrossing(const ChildShape& mesh, const Segment& segment, double radius);
  void PushStartOut(const LocalBone& bone, const Separation& start);
  void PushEndOut(const LocalBone& bone, const ChildShape& convex, Vec3 normal);

  std::vector<Capsule> capsules_;

  // Scratch space.
  std::vector<std::vector<int>> pierced_;  // For each bone, the obstacles that it or a bone above it runs into.
  std::vector<ContactPlane> planes_;
  std::vector<int> obstacle_hits_;
  std::vector<int> child_hits_;
  std::vector<int> triangle_hits_;
};

}  // namespace tumble
