// The outputs of a simulation other than its matrices; see docs/guides/verdict.md. Each body here is an index into
// OutputIds(), and each frame is a frame number, which counts from Settings::first_frame.
#pragma once

#include <optional>
#include <vector>

#include "tumble/types.h"

namespace tumble {

// Signs of trouble in a bake, up to the current frame.
struct Report {
  // A body that is not settled.
  struct Mover {
    int body;
    int frame;     // The last frame in which it was not at rest, or the first frame if it always was.
    double speed;  // m/s, of its centre of mass in the current frame.
    double spin;   // rad/s.
    // The speed of its fastest point in `frame`, and the speed under which that would be at rest, in m/s. A slower body
    // was not in balance. Both are 0 for a bone, and if Settle has thresholds.
    double point_speed = 0;
    double rest_speed = 0;
  };

  // Two bodies that should collide, but went through each other.
  struct PassThrough {
    int a;                 // An active body.
    std::optional<int> b;  // Absent: the ground.
    int frame;             // The first frame at or after that moment.
  };

  struct Overlap {
    int a;                 // An active body.
    std::optional<int> b;  // Absent: the ground.
    double depth;          // Metres.
    int frame;             // The first frame in which the overlap is this deep.
  };

  // A body that has fallen below everything that could support it.
  struct Fall {
    int body;
    int frame;  // The frame since which it has stayed below.
  };

  // Energy that nothing in the scene supplied. It is listed under the body that gained the most of it.
  struct EnergyGain {
    int body;
    int frame;      // The first frame in which a gain was found.
    double energy;  // Joules, summed over all frames.
  };

  // A joint that was forced open, because keys, locks, contacts or other joints leave no pose that it allows.
  struct JointConflict {
    int joint;     // An index into Scene::joints.
    int frame;     // The first frame in which it was open.
    double gap;    // Metres: its largest error of position in any frame.
    double angle;  // Radians: its largest error of rotation in any frame.
  };

  // How near a target brought its body, and how hard it had to push.
  struct Mark {
    int body;
    int frame;     // The first frame at or after the target's time.
    double miss;   // Metres.
    double angle;  // Radians from the target's rotation, or 0 if it has none.
    double push;   // m/s², at the most.
    double twist;  // rad/s², at the most.
  };

  static constexpr int kMostEnergies = 32'768;  // The most entries that `kinetic_energy` has.

  std::vector<Mover> moving;  // The fastest first.
  std::optional<Overlap> deepest_overlap;
  std::vector<Fall> fallen;                    // The earliest first.
  std::vector<EnergyGain> energy_gains;        // The largest first.
  std::vector<double> kinetic_energy;          // Joules, of all active bodies, from the first frame on.
  int frames_per_energy = 1;                   // Each entry of `kinetic_energy` is the peak over this many frames.
  std::vector<JointConflict> joint_conflicts;  // The earliest first.
  std::vector<PassThrough> pass_throughs;      // The earliest first.
  std::vector<Mark> marks;                     // The earliest first.
};

// In world space. A point p of the body moves at linear + angular × (p - the placement's origin).
struct BodyVelocity {
  Vector linear;
  Vector angular;
};

// The sum of the impacts between two bodies in one substep.
struct ImpactEvent {
  double time;           // Seconds, on the scene's clock.
  int a;                 // An active body.
  std::optional<int> b;  // Absent: the ground.
  Vector point;          // In world space.
  Vector impulse;        // N·s, on `a`. Includes friction.
  double speed;          // m/s. How fast the surfaces were approaching.
};

}  // namespace tumble
