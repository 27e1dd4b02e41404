#pragma once

#include <optional>
#include <span>
#include <vector>

#include "solver/geometry/key_track.h"
#include "tumble/rig.h"

namespace tumble {

// For each bone, the index of its parent: kNone for a root, and also if there is no such bone.
std::vector<int> ParentsOf(const Rig& rig);

// The bones, each after its parent. Those in or below a loop are left out.
std::vector<int> RootsFirst(std::span<const int> parents);

// A rig's rigid pose over time. Bones are numbered as in the rig. Bone n has the *points* 2n, its start, and 2n + 1.
class Skeleton {
 public:
  Skeleton(const Rig& rig, double first_time);

  std::span<const int> order() const { return order_; }
  int ParentOf(int bone) const { return parents_[bone]; }

  // Whether nothing moves in this span of time.
  bool HoldsThrough(double begin, double end) const;

  void Pose(double time, std::span<Matrix> matrices, std::span<Vec3> points) const;

 private:
  struct PairEdge {
    std::optional<KeyTrack> track;
    Matrix first;  // At the first frame.
    Mat3 linear;   // In its parent's space.
    Vec3 origin;
    Vec3 tip;  // A leaf's end, in its own space.
    int children;
  };

  std::vector<int> parents_;
  std::vector<int> order_;
  std::vector<PairEdge> links_;
};

}  // namespace tumble
