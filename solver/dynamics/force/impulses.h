#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/impact/impact_solver.h"
#include "solver/dynamics/island/awake_set.h"
#include "solver/dynamics/journal.h"
#include "solver/dynamics/step_context.h"
#include "tumble/scene.h"

namespace tumble {

struct TimedImpulse {
  int body;
  double at;  // Substeps since the first frame. Not before the body's release.
  Impulse impulse;
};

// Delivers a scene's impulses, each at its own moment within a substep.
class Impulses {
 public:
  Impulses(const StepContext& context, const Bodies& bodies, Journal& journal, AwakeSet& awake_set,
           ImpactSolver& impacts, std::vector<TimedImpulse> impulses);

  bool AnyDue() const { return !context_.Due(impulses_).empty(); }

  // Wakes and strikes the bodies of the present substep, and returns them.
  std::span<const int> Deliver();

 private:
  const StepContext& context_;
  const Bodies& bodies_;
  Journal& journal_;
  AwakeSet& awake_set_;
  ImpactSolver& impacts_;
  std::vector<TimedImpulse> impulses_;  // In order of time.
  std::vector<int> struck_;
};

}  // namespace tumble
