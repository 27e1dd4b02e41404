// The loops that run in SIMD lanes. Each is written once and compiled for every Highway target.
#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/contact/row_request.h"
#include "solver/dynamics/joint/joints.h"

namespace tumble {

enum class Pass : std::uint8_t {
  kPosition,  // Solves every contact for where the bodies will be.
  kRelax,     // Takes the push-out back out of the velocities, where it was fast.
};

struct PassInput {
  Pass pass;
  Motion* motion;
  AllowedAxes* allowed_axes;  // Null unless the scene is guided.
  double step;                // Seconds: the divided substep...
  double rate;                // ...and its inverse.
  double closing_speed;       // A point that closes faster than this...
  double closing_time;        // ...and touches within this many seconds is reported.
};

struct RowInput {
  const Bodies* bodies;
  double step;  // Seconds: the whole substep.
  double closing_speed;
  double closing_time;
  bool locks_or_rolling;
};

struct PredictInput {
  Bodies* bodies;
  double step;   // Seconds: the divided substep.
  Vec3 fall;     // What gravity adds in that, unless it is planned...
  double share;  // ...in which case this share of the UnconstrainedMotion's gain is added.
};

struct FinishInput {
  Bodies* bodies;
  double step;       // Seconds: the whole substep.
  double next_step;  // The number of the substep after this one.
  double settle_speed;
  double settle_spin;
};

struct JointInput {
  Bodies* bodies;
  Joints* joints;
  double step;  // Seconds: the divided substep.
  int multiplier;
  bool locks_or_rolling;
};

// Solves up to a batch of joints with one layout, and appends those that break.
using SolveJoints = void (*)(const JointInput& input, std::span<const int> joints, std::vector<int>& overloaded);

// Solves a colour's contacts, and appends to `closing`, if given, those that may soon be impacts. Returns whether a
// kRelax pass has work among them.
using SolveColour = bool (*)(const PassInput& input, const ContactStore::Colour& colour, std::vector<int>* closing);

// Builds rows with the loads of the old ones. Neither they nor the old ones are of a class above `row_class`. All
// have an old row, or none.
using BuildRows = void (*)(const RowInput& input, int row_class, std::span<RowRequest> requests);

// Gives the bodies the velocity that they would end a divided substep with, if their contacts pushed as in the last.
using PredictBodies = void (*)(const PredictInput& input, std::span<const int> bodies);

// Turns the bodies through the substep, with gyroscopic effects, and updates the rest of their BodyState.
using FinishBodies = void (*)(const FinishInput& input, std::span<const int> bodies);

struct ContactKernel {
  int width;
  const char* target;
  SolveColour solve;
};

struct BodyKernel {
  PredictBodies predict;
  PredictBodies advance;  // Moves them at their velocity instead, unless it is planned.
  FinishBodies turn;      // Only turns them, through the substep so far.
  FinishBodies finish;
};

// For the best target that this CPU runs.
ContactKernel ChooseContactKernel();
BodyKernel ChooseBodyKernel();
SolveJoints ChooseJointKernel();
BuildRows ChooseRowKernel();

}  // namespace tumble
