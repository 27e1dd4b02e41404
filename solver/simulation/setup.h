// Turns a valid scene into the solver's World and Script.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "solver/dynamics/stepper.h"
#include "solver/fracture/bonds.h"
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
  std::vector<std::string> unused_events;  // A warning for each force, impulse, field or target that has no effect.
  std::vector<std::string> joints;         // A warning for each likely mistake in a joint.
  std::vector<std::string> idle_glue;      // A warning for each glue that bonds nothing.
  std::vector<std::string> replaced_glue;  // The first pattern of each glue whose strengths a later one replaces.
  std::vector<WeldBreaker::WeakBond> weak_bonds;  // Filled in once the clusters are formed.
};

struct Setup {
  std::unique_ptr<World> world;  // Has no contacts yet.
  Script script;
  std::vector<InitialPlacement> initial;  // For each body.
  SetupIssues issues;
};

// `scene` must be valid, and need no expansion. If it is stopped, bonds are missing.
Setup SetUp(const Scene& scene, const std::stop_token& stop = {});

// The steps of SetUp(), in order.

// Returns the bodies at the first frame, followed by the carriers' slots and the ground, and fills in the keyed bodies,
// the initial placements and the issues of `setup`. A body with a release time gets the role and mass that it has after
// its release.
Bodies MakeBodies(const Scene& scene, std::span<const BondSite> bonds, ShapeLibrary& library, Setup& setup);

// Adds the scene's forces, impulses, fields and targets to the script, with their times converted to substeps.
void ScheduleEvents(const Scene& scene, const IndexById& index_of, const Bodies& bodies, Setup& setup);

Joints MakeJoints(const Scene& scene, const IndexById& index_of, std::span<const BondSite> bonds, const Bodies& bodies,
                  SetupIssues& issues);

// Makes the bodies in `all` keyed, and schedules the releases and the returns of those that were active. One that
// never moves becomes fixed instead, so that it can anchor what is glued to it.
void HoldKeyedBodies(const Scene& scene, std::vector<KeyedBody>& all, Bodies& bodies);

// The steps of MakeJoints() for the glue, and for the timeline.
void AddBonds(const Scene& scene, std::span<const BondSite> sites, const Bodies& bodies, Joints& joints);
void ScheduleJoints(const Scene& scene, std::span<const BondSite> sites, const Bodies& bodies, Joints& joints,
                    SetupIssues& issues);

// A joint's frame, from world space to a body's.
JointEnd ToBodyFrame(const Bodies& bodies, int body, const Pose& frame);

// See StepSettings::long_rows.
bool NeedsLongRows(const Scene& scene);

// The end of a warning about a time after the last frame. Such a time is often a frame number given by mistake.
std::string AfterLastFrameText(const Settings& settings);

// Gives the bodies that have bonds their Traits::crushing_force.
void LimitCrushing(const Scene& scene, std::span<const BondSite> sites, Bodies& bodies);

}  // namespace tumble
