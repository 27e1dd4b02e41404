#pragma once

#include <memory>
#include <string>
#include <vector>

#include "solver/dynamics/stepper.h"
#include "solver/dynamics/world.h"
#include "solver/geometry/placement.h"
#include "tumble/scene.h"

namespace tumble {

// A body at the first frame, or at its release.
struct Start {
  Matrix placement;
  Pose pose;
};

// What the set-up found that a user should know.
struct SetupIssues {
  struct Approximation {
    int body;
    int child;  // Of a form.
  };

  std::vector<Approximation> approximated;  // Colliders that cannot follow their placement exactly.
  std::vector<int> low_inertia;             // Bodies that turn too easily for contacts to hold them up well.
  std::vector<int> far_centre;              // Bodies whose centre of mass is far outside their shape.
  std::vector<std::string> idle;            // See Schedule().
  std::vector<std::string> joints;          // See MakeJoints().
};

struct Setup {
  std::unique_ptr<World> world;  // Has no contacts yet.
  Script script;
  std::vector<Start> starts;
  SetupIssues issues;
};

// `scene` must be valid.
Setup SetUp(const Scene& scene);

}  // namespace tumble
