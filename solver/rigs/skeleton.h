#pragma once

#include <optional>
#include <span>
#include <vector>

#include "solver/geometry/key_track.h"
#include "tumble/rig.h"

namespace tumble {

// The index of each bone's parent. It is kNone for a root, and for a bone whose parent does not exist.
std::vector<int> ParentsOf(const Rig& rig);

// Sorts the bones so that each follows its parent. Bones in or below a cycle are left out.
std::vector<int> RootsFirst(std::span<const int> parents);

// A skeleton as it is animated, at one time and in world space. Bones are indexed as in the rig.
struct RigidPose {
  std::vector<Matrix> matrices;
  // Point 2n is the start of bone n, and point 2n + 1 is its end. A bone with children ends at the mean of their
  // starts.
  std::vector<Vec3> points;

  Vec3 StartOf(int bone) const { return points[2 * bone]; }
  Vec3 EndOf(int bone) const { return points[2 * bone + 1]; }
};

// A bone that is nearly as short as the rounding error of its position has no reliable direction.
inline bool HasLength(Vec3 start, Vec3 end) { return LengthSquared(end - start) > 1e-24 * LengthSquared(start); }

// Evaluates a rig's animated pose, without any springs.
class Skeleton {
 public:
  Skeleton(const Rig& rig, double first_time);

  int size() const { return static_cast<int>(nodes_.size()); }
  std::span<const int> order() const { return order_; }
  int ParentOf(int bone) const { return parents_[bone]; }
  std::span<const int> ChildrenOf(int bone) const { return children_[bone]; }
  bool IsRigid(int bone) const { return nodes_[bone].rigid; }

  // Whether the pose is certain to be constant between these times.
  bool IsStillDuring(double begin, double end) const;

  void Pose(double time, RigidPose& pose) const;

 private:
  struct Node {
    std::optional<KeyTrack> track;
    Matrix first;  // Its placement at the first frame.
    Mat3 linear;   // With `origin`, its placement in its parent's space.
    Vec3 origin;
    Vec3 tip;  // The end of a leaf bone, in its own space.
    bool rigid;
  };

  std::vector<int> parents_;
  Lists children_;
  std::vector<int> order_;
  std::vector<Node> nodes_;
};

}  // namespace tumble
