#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/impacts.h"
#include "solver/dynamics/roster.h"
#include "solver/dynamics/world.h"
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
  Impulses(World& world, Roster& roster, Impacts& impacts, std::vector<TimedImpulse> impulses);

  bool AnyDue() const { return !world_.Due(impulses_).empty(); }

  // Wakes and strikes the bodies of the present substep, and returns them.
  std::span<const int> Deliver();

 private:
  World& world_;
  Roster& roster_;
  Impacts& impacts_;
  std::vector<TimedImpulse> impulses_;  // In order of time.
  std::vector<int> struck_;
};

}  // namespace tumble
