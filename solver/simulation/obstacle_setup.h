#pragma once

#include <span>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/body/keyed_bodies.h"
#include "solver/rigs/obstacles.h"

namespace tumble {

// Collects what a scene's bones collide with: the ground, the passive bodies, and the bodies that wait for their
// release. `bodies` must be as at the first frame. The result points into `keyed` and the world's shapes.
Obstacles MakeObstacles(const Scene& scene, const Bodies& bodies, std::span<const KeyedBody> keyed);

}  // namespace tumble
