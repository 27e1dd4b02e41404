#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "solver/dynamics/joint_pass.h"
#include "solver/dynamics/kernels.h"
#include "solver/dynamics/roster.h"
#include "solver/dynamics/world.h"

namespace tumble {

// Moves the awake bodies through one substep under their joints and contacts, and gravity or their Flight.
class Integrator {
 public:
  Integrator(World& world, Roster& roster) : world_(world), roster_(roster) {}

  // `keyed` are the keyed bodies that move in this substep, at their present velocity. They end where they started.
  void Step(std::span<const int> keyed);

 private:
  std::size_t CountAt(int level) const;
  // On all zones' threads, or wholly on that of the zone `home`.
  void StepLevel(int level, std::span<const int> keyed, int home);
  std::uint64_t PushedColours(int home) const;
  bool Solve(const PassInput& input, int zone, int level, int colour, std::vector<int>* closing) const;
  void TurnJoined(int level);
  void AdvancePlanned(std::span<const int> bodies, int level);
  void Finish(std::span<const int> all);

  World& world_;
  Roster& roster_;
  const BodyKernel kernel_ = ChooseBodyKernel();
  JointPass joints_{world_, roster_};
  PerZone<std::uint64_t> pushed_;  // The colours in which a relax pass has work.
};

}  // namespace tumble
