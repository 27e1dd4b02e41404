#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "solver/rigs/skeleton.h"
#include "solver/rigs/spring_tree.h"
#include "tumble/scene.h"

namespace tumble {

// A rig in motion. It keeps a clock of its own, so neither fps nor substeps has a say. Times are since the first frame.
class SpringRig {
 public:
  static constexpr double kRate = 600;  // Steps a second.

  // `springs` has one for each bone.
  SpringRig(const Rig& rig, std::span<const SpringDamper> springs, const Settings& settings, Vec3 gravity);

  int size() const { return static_cast<int>(matrices_.size()); }
  bool IsRigid(int bone) const { return rigid_[bone]; }

  // Steps to `seconds`, or just past. Gives up if asked to stop.
  void Advance(double seconds, const std::stop_token& stop);

  // Sets the bones' placements at the time last advanced to, which is `time` on the scene's clock.
  void Place(double seconds, double time, std::span<Matrix> placements);

  // A bone whose motion is out of all range, or kNone.
  int FindDivergence(double farthest) const;

  // Since when a bone has been under the settle thresholds.
  double SettledSince(int bone) const { return settled_since_[bone]; }

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(steps_, settled_since_);
    tree_.Transfer(archive);
  }

 private:
  double TimeAt(std::int64_t step) const { return first_time_ + static_cast<double>(step) / kRate; }
  SpringTree MakeTree(const Rig& rig, std::span<const SpringDamper> springs, Vec3 gravity);
  void NoteMotion();

  double first_time_;
  Settle settle_;
  Skeleton skeleton_;
  std::vector<bool> rigid_;
  std::vector<Matrix> matrices_;  // Room to work in, as is `places_`.
  std::vector<Vec3> places_;
  SpringTree tree_;
  std::int64_t steps_ = 0;
  std::vector<double> settled_since_;
};

}  // namespace tumble
