#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "solver/dynamics/joint/joint_solver.h"

namespace tumble {

// Solves the joints and contacts, and moves the awake bodies through one substep. Bodies with the substep multiplier n
// take n divided substeps, each with a single solver iteration ("Small Steps in Physics Simulation", Macklin and
// others, 2019): predict the velocities, step the mechanisms, solve the other contacts, advance the positions, and
// relax. Continuous collision and the update of the orientations follow once, at the end of the
// substep or fine step.
//
// Owns the JointSolver. Reads the awake set, and the broad phase for continuous collision. Writes the bodies' motion
// and state, the impulses in the contact rows, and the next substep's impact candidates.
class Integrator {
 public:
  Integrator(const StepContext& context, Bodies& bodies, const BroadPhase& pairs, ContactStore& contacts,
             Joints& joints, const Mechanisms& mechanisms, AwakeSet& awake_set)
      : context_(context),
        bodies_(bodies),
        pairs_(pairs),
        contacts_(contacts),
        joints_(joints),
        awake_set_(awake_set),
        joint_solver_(context, bodies, joints, contacts, mechanisms, awake_set) {}

  // Takes one step of the bodies that have this rate. `keyed` lists the keyed bodies that move in this substep. They
  // are moved along for the solver, and then put back.
  void Step(int rate, std::span<const int> keyed);

  // Moves an awake body at its current velocity, which may also be backwards in time.
  void Coast(int body, double seconds);

 private:
  // What each partition does next. It waits only for its neighbours, so separate islands advance independently.
  struct Stage {
    enum class Kind : std::uint8_t { kPredict, kSolve, kAdvance, kRelax, kFinish };
    Kind kind;
    int multiplier;
    int colour = 0;
    bool ends_step = false;
  };
  // What the stages of one multiplier read.
  struct Inputs {
    PredictInput predict;
    PassInput position;
    PassInput relax;
    PartitionSets neighbours;
    bool has_neighbours;  // Whether any partition has others than itself.
  };

  void StepMultiplier(int multiplier, std::span<const int> keyed);
  void RunStages();
  std::uint64_t WaitsFor(int partition, const Stage& stage) const;
  void Run(int partition, const Stage& stage);
  void Advance(const PredictInput& input, std::span<const int> bodies);
  void Finish(std::span<const int> bodies, double step);

  const StepContext& context_;
  Bodies& bodies_;
  const BroadPhase& pairs_;
  ContactStore& contacts_;
  const Joints& joints_;
  AwakeSet& awake_set_;
  JointSolver joint_solver_;
  const BodyKernel body_kernel_ = ChooseBodyKernel();
  const ContactKernel contact_kernel_ = ChooseContactKernel();
  std::array<Inputs, kMultipliers.size()> inputs_{};  // By RankOf() the multiplier.
  std::vector<Stage> stages_;                         // Those that wait for RunStages().
  std::size_t items_ = 0;                             // The bodies in them, summed over the divided substeps.
  std::uint64_t stepped_ = 0;                         // The ranks that they have, with one bit for each.
  // The colours in which the last position pass pushed bodies apart fast, with one bit for each.
  PerPartition<std::atomic<std::uint64_t>> colours_to_relax_;
};

}  // namespace tumble
