// The loops that run in SIMD lanes, with one body or contact in each lane. Each is written once, in a file named
// *_kernel.cc, and compiled for every Highway target. No result may depend on the lane or on the number of lanes.
#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/contact/row_request.h"

namespace tumble {

struct Joints;

enum class Pass : std::uint8_t {
  kPosition,  // Solves every contact, with a bias velocity that pushes overlapping bodies apart.
  kRelax,     // Solves the contacts that pushed fast again, without the bias, so that the push adds no energy.
};

struct PassInput {
  Pass pass;
  Motion* motion;
  AllowedAxes* allowed_axes;  // Null unless StepSettings::long_rows.
  double step;                // The divided substep, in seconds.
  double rate;                // 1 / step.
  double closing_time;        // A point that would touch within this many seconds may be an impact candidate.
};

struct PredictInput {
  Bodies* bodies;
  double step;           // The divided substep, in seconds.
  Vec3 gravity_delta_v;  // Gravity times `step`.
  double fraction;       // 1 / the substep multiplier.
};

struct FinishInput {
  Bodies* bodies;
  double step;           // The whole substep or fine step, in seconds.
  double earliest_rest;  // The substep from which a body that is still moving could count as at rest.
  double settle_speed;   // As in StepSettings.
  double settle_spin;    // As in StepSettings.
  // With these two, the bodies that are fast enough go through ClampMotion() first.
  const BroadPhase* pairs = nullptr;
  const Joints* joints = nullptr;
};

// What the broad-phase box of a body must hold.
template <class T>
struct BoxRequestOf {
  Vec3Of<T> half;  // As Collider::half, for the core of a round shape.
  T radius;        // Of a sphere about the collider's centre that holds that.
  T margin;        // With the radius about that core.
  T sweep;         // The seconds of its path.
};
using BoxRequest = BoxRequestOf<double>;

// A body that no longer fits in its broad-phase box.
struct BoxMove {
  int body;
  Extents box;
  double extent;  // The most that the body and its margin reach along any axis, in metres.
};

struct ContactKernel {
  int width;           // The number of lanes.
  const char* target;  // The name of the Highway target.
  // Solves a colour's contacts once. Appends those that may soon be impacts to `candidates`, unless that is null.
  // Returns whether any of them needs the relax pass.
  bool (*solve)(const PassInput& input, const ContactStore::Colour& colour, std::vector<int>* candidates);
};

struct BodyKernel {
  // Adds gravity or the unconstrained motion, and the warm start, to the velocities.
  void (*predict)(const PredictInput& input, std::span<const int> bodies);
  // Each moves the bodies through a divided substep. The second is for substeps with Bodies::loads_applied.
  void (*advance)(const PredictInput& input, std::span<const int> bodies);
  void (*advance_loaded)(const PredictInput& input, std::span<const int> bodies);
  // Updates the orientations, with gyroscopic effects, part of the way through a substep.
  void (*rotate)(const FinishInput& input, std::span<const int> bodies);
  // Updates the orientations and the rest of each BodyState at the end of a substep.
  void (*finish)(const FinishInput& input, std::span<const int> bodies);
  // Finds the orientations that `rotate` would give the bodies after these rotations, and changes nothing.
  void (*turn)(const Bodies& bodies, std::span<const int> turning, std::span<const Vec3> rotations,
               std::span<Quat> orientations);
  // Appends the bodies that do not fit in their boxes, with the boxes that they would just fit in.
  void (*fit_boxes)(const Bodies& bodies, const BroadPhase& pairs, std::span<const int> fitted,
                    std::span<const BoxRequest> requests, std::vector<BoxMove>& moves);
};

// Builds a row for each request. No new or old row may be of a class above `row_class`. Either all of the requests have
// an old row, or none has.
using BuildRows = void (*)(const StepSettings& settings, const Bodies& bodies, int row_class,
                           std::span<RowRequest> requests);

// Each returns the kernel for the best target that this CPU runs.
ContactKernel ChooseContactKernel();
BodyKernel ChooseBodyKernel();
BuildRows ChooseRowKernel();

}  // namespace tumble
