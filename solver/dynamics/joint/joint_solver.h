#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "solver/dynamics/island/awake_set.h"
#include "solver/dynamics/kernels.h"

namespace tumble {

// Solves the awake joints one colour at a time, in SIMD batches of one layout. No two joints of a colour share an
// active body. joint_kernel.cc has the method. Owns the colouring and the batches. Reads the awake set and the bodies'
// poses. Writes the bodies' velocities, the joints' states and the list of breaks.
class JointSolver {
 public:
  JointSolver(const StepContext& context, Bodies& bodies, Joints& joints, AwakeSet& awake_set);

  // Solves each joint with this substep multiplier once, for one divided substep, and breaks the overloaded ones.
  void Run(int multiplier);

  // The joined bodies with this multiplier whose moments of inertia differ, as of the last Run().
  std::span<const int> GyroscopicBodiesAt(int multiplier) const { return groups_[multiplier].gyroscopic; }

 private:
  struct Batch {
    int begin;  // In MultiplierGroup::joints.
    int count;
  };

  struct MultiplierGroup {
    std::vector<int> joints;
    std::vector<Batch> batches;
    std::vector<int> gyroscopic;
    std::vector<int> colour_ends;  // Where each colour ends in `batches`.
  };

  void Refresh();
  void Break(int joint);

  const StepContext& context_;
  Bodies& bodies_;
  Joints& joints_;
  AwakeSet& awake_set_;
  const int width_ = ChooseContactKernel().width;  // Joints in a batch.
  const SolveJoints solve_ = ChooseJointKernel();
  std::vector<int> colours_;  // The colour of each joint.
  std::vector<int> order_;    // All joints, sorted by colour and then by layout.
  std::array<MultiplierGroup, tuning::kMaxMultiplier + 1> groups_;
  std::int64_t awake_changes_ = -1;  // AwakeSet::changes() when `groups_` was filled.
  Collector<int> collector_;
  std::vector<int> breaking_;
};

}  // namespace tumble
