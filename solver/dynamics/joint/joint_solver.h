#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/island/awake_set.h"
#include "solver/dynamics/joint/joints.h"
#include "solver/dynamics/kernels.h"
#include "solver/dynamics/step_context.h"

namespace tumble {

// Solves the awake joints a colour at a time, in batches of one layout. No two of a colour share an active body.
class JointSolver {
 public:
  JointSolver(const StepContext& context, Bodies& bodies, Joints& joints, AwakeSet& awake_set);

  // Solves each joint of a level once, for one divided substep, and breaks those that this overloads.
  void Run(int multiplier);

  // The joined bodies of a level whose moments of inertia differ, as of the last Run().
  std::span<const int> GyroscopicBodiesAt(int multiplier) const { return multipliers_[multiplier].gyroscopic; }

 private:
  struct Batch {
    int begin;  // In MultiplierGroup::joints.
    int count;
  };

  struct MultiplierGroup {
    std::vector<int> joints;
    std::vector<Batch> batches;
    std::vector<int> gyroscopic;
    std::vector<int> colour_ends;  // In `batches`.
  };

  void Refresh();
  void Break(int joint);

  const StepContext& context_;
  Bodies& bodies_;
  Joints& joints_;
  AwakeSet& awake_set_;
  const int width_ = ChooseContactKernel().width;  // Joints in a batch.
  const SolveJoints solve_ = ChooseJointKernel();
  std::vector<int> colours_;  // Of each joint.
  std::vector<int> order_;    // By colour, then layout.
  std::array<MultiplierGroup, tuning::kMaxMultiplier + 1> multipliers_;
  std::int64_t awake_changes_ = -1;  // When `multipliers_` was filled.
  Collector<int> collector_;
  std::vector<int> overloaded_;
};

}  // namespace tumble
