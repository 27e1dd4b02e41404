#pragma once

#include <memory>
#include <vector>

#include "solver/dynamics/keyed_bodies.h"
#include "solver/dynamics/world.h"
#include "solver/geometry/placement.h"
#include "tumble/scene.h"

namespace tumble {

// A body at the first frame.
struct Start {
  Matrix placement;
  Pose pose;
};

struct Setup {
  std::unique_ptr<World> world;  // Has no contacts yet.
  std::vector<KeyedBody> keyed;
  std::vector<Start> starts;
  std::vector<int> approximated;  // Bodies whose collider cannot follow their placement exactly.
};

// `scene` must be valid.
Setup SetUp(const Scene& scene);

}  // namespace tumble
