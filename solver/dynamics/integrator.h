#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/island/awake_set.h"
#include "solver/dynamics/joint/joint_solver.h"
#include "solver/dynamics/joint/joints.h"
#include "solver/dynamics/kernels.h"
#include "solver/dynamics/step_context.h"

namespace tumble {

// Moves the awake bodies through one substep under their joints and contacts, and gravity or their UnconstrainedMotion.
class Integrator {
 public:
  Integrator(const StepContext& context, Bodies& bodies, const BroadPhase& pairs, ContactStore& contacts,
             Joints& joints, AwakeSet& awake_set)
      : context_(context),
        bodies_(bodies),
        pairs_(pairs),
        contacts_(contacts),
        joints_(joints),
        awake_set_(awake_set) {}

  // `keyed` are the keyed bodies that move in this substep, at their present velocity. They end where they started.
  void Step(std::span<const int> keyed);

 private:
  std::size_t CountAt(int multiplier) const;
  // On all zones' threads, or wholly on that of the zone `home`.
  void StepMultiplier(int multiplier, std::span<const int> keyed, int home);
  std::uint64_t PushedColours(int home) const;
  bool Solve(const PassInput& input, int partition, int multiplier, int colour, std::vector<int>* closing) const;
  void TurnJoined(int multiplier);
  void AdvanceUnderLoads(std::span<const int> bodies, int multiplier);
  void Finish(std::span<const int> all);

  const StepContext& context_;
  Bodies& bodies_;
  const BroadPhase& pairs_;
  ContactStore& contacts_;
  Joints& joints_;
  AwakeSet& awake_set_;
  const BodyKernel kernel_ = ChooseBodyKernel();
  const ContactKernel contact_kernel_ = ChooseContactKernel();
  JointSolver joint_solver_{context_, bodies_, joints_, awake_set_};
  PerPartition<std::uint64_t> pushed_;  // The colours in which a relax pass has work.
};

}  // namespace tumble
