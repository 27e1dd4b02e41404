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

// Evaluates a rig's animated pose, without any springs. Bones are indexed as in the rig. Each has two *points*: point
// 2n is the start of bone n, and point 2n + 1 is its end.
class Skeleton {
 public:
  Skeleton(const Rig& rig, double first_time);

  std::span<const int> order() const { return order_; }
  int ParentOf(int bone) const { return parents_[bone]; }

  // Whether the pose is certain to be constant between these times.
  bool IsStillDuring(double begin, double end) const;

  // Writes each bone's placement and points, in world space. A bone with children ends at the mean of their starts.
  void Pose(double time, std::span<Matrix> matrices, std::span<Vec3> points) const;

 private:
  struct Node {
    std::optional<KeyTrack> track;
    Matrix first;  // Its placement at the first frame.
    Mat3 linear;   // With `origin`, its placement in its parent's space.
    Vec3 origin;
    Vec3 tip;  // The end of a leaf bone, in its own space.
    int children;
  };

  std::vector<int> parents_;
  std::vector<int> order_;
  std::vector<Node> nodes_;
};

}  // namespace tumble
