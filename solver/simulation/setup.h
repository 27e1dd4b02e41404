// Turns a valid scene into the solver's World and Script.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "solver/dynamics/stepper.h"
#include "solver/scene/derived.h"

namespace tumble {

// A body at the first frame, or at its release. Its output matrix is `placement`, moved as the body has since `pose`.
struct InitialPlacement {
  Matrix placement;
  Pose pose;
};

// Problems that the set-up noticed, which FindWarnings() reports.
struct SetupIssues {
  std::vector<int> low_inertia;            // Bodies that rotate too easily for their contacts to be stable.
  std::vector<int> far_centre;             // Bodies whose centre of mass is far outside their shape.
  std::vector<std::string> unused_events;  // A warning for each force, impulse or field that has no effect.
  std::vector<std::string> joints;         // A warning for each likely mistake in a joint.
};

struct Setup {
  std::unique_ptr<World> world;  // Has no contacts yet.
  Script script;
  std::vector<InitialPlacement> initial;  // For each body.
  SetupIssues issues;
};

// `scene` must be valid.
Setup SetUp(const Scene& scene);

// The steps of SetUp(), in order.

// Returns the bodies at the first frame, followed by the carriers' slots and the ground, and fills in the keyed bodies,
// the initial placements and the issues of `setup`. A body with a release time gets the role and mass that it has after
// its release.
Bodies MakeBodies(const Scene& scene, ShapeLibrary& library, Setup& setup);

// Adds the scene's forces, impulses and fields to the script, with their times converted to substeps.
void ScheduleEvents(const Scene& scene, const IndexById& index_of, Setup& setup);

Joints MakeJoints(const Scene& scene, const IndexById& index_of, const Bodies& bodies, SetupIssues& issues);

// See StepSettings::long_rows.
bool NeedsLongRows(const Scene& scene);

// The end of a warning about a time after the last frame. Such a time is often a frame number given by mistake.
std::string AfterLastFrameText(const Settings& settings);

}  // namespace tumble
