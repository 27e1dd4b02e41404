#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "solver/dynamics/kernels.h"
#include "solver/dynamics/roster.h"
#include "solver/dynamics/world.h"

namespace tumble {

// Solves the awake joints a colour at a time, in batches of one layout. No two of a colour share an active body.
class JointPass {
 public:
  JointPass(World& world, Roster& roster);

  // Solves each joint of a level once, for one divided substep, and breaks those that this overloads.
  void Run(int level);

  // The joined bodies of a level whose moments of inertia differ, as of the last Run().
  std::span<const int> TumblersAt(int level) const { return levels_[level].tumblers; }

 private:
  struct Batch {
    int begin;  // In Level::joints.
    int count;
  };

  struct Level {
    std::vector<int> joints;
    std::vector<Batch> batches;
    std::vector<int> tumblers;
    std::vector<int> colour_ends;  // In `batches`.
  };

  void Refresh();
  void Break(int joint);

  World& world_;
  Roster& roster_;
  const SolveJoints solve_ = ChooseJointKernel();
  std::vector<int> colours_;  // Of each joint.
  std::vector<int> order_;    // By colour, then layout.
  std::array<Level, tuning::kFinestLevel + 1> levels_;
  std::int64_t roster_changes_ = -1;  // When `levels_` was filled.
  Collector<int> collector_;
  std::vector<int> overloaded_;
};

}  // namespace tumble
