// Gives another physics engine the command line of `tumble bake`.
#pragma once

#include <memory>

#include "tests/bench/peers/options.h"
#include "tests/bench/peers/pose.h"
#include "tests/bench/peers/scene.h"

namespace tumble::bench {

// The simulation of a scene in one engine.
class World {
 public:
  virtual ~World() = default;

  virtual void StepFrame() = 0;
  virtual Pose PoseOf(int body) const = 0;
};

using MakeWorld = std::unique_ptr<World> (*)(const Scene& scene, const Options& options);

// Bakes, and prints `solve_seconds`: the time in StepFrame() alone. Returns the exit status: 0, 2 for an InputError,
// or 1 for any other failure.
int RunDriver(int argc, char** argv, MakeWorld make_world);

}  // namespace tumble::bench
