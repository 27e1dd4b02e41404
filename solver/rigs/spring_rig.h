#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "solver/rigs/skeleton.h"
#include "solver/rigs/spring_tree.h"
#include "tumble/scene.h"

namespace tumble {

// Simulates one rig's secondary motion. It owns the Skeleton, which gives the target pose, and the SpringTree that
// follows it. It steps at a fixed rate, whatever the fps and substeps. `seconds` count from the first frame.
class SpringRig {
 public:
  static constexpr double kRate = 600;  // Steps a second.

  // `springs` has one entry for each bone.
  SpringRig(const Rig& rig, std::span<const SpringDamper> springs, const Settings& settings, Vec3 gravity);

  int size() const { return static_cast<int>(matrices_.size()); }
  bool IsRigid(int bone) const { return rigid_[bone]; }

  // Steps to `seconds`, or to the first step after it. Returns early if a stop is requested.
  void Advance(double seconds, const std::stop_token& stop);

  // Writes the bones' placements at `seconds`, the time of the last Advance(). `time` is the same instant in the scene.
  void Place(double seconds, double time, std::span<Matrix> placements);

  // Returns a bone that is `farthest` metres or more from its target or is NaN, or else kNone.
  int FindDivergence(double farthest) const;

  // When the bone's speed and spin last fell below the settle thresholds, in seconds from the first frame.
  double SettledSince(int bone) const { return settled_since_[bone]; }

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(steps_, settled_since_);
    tree_.Transfer(archive);
  }

 private:
  double TimeAt(std::int64_t step) const { return first_time_ + static_cast<double>(step) / kRate; }
  SpringTree MakeTree(const Rig& rig, std::span<const SpringDamper> springs, Vec3 gravity);
  void UpdateSettledTimes();

  double first_time_;
  Settle settle_;
  Skeleton skeleton_;
  std::vector<bool> rigid_;
  std::vector<Matrix> matrices_;  // Scratch space.
  std::vector<Vec3> targets_;     // Scratch space for the target of each point.
  SpringTree tree_;
  std::int64_t steps_ = 0;
  std::vector<double> settled_since_;
};

}  // namespace tumble
