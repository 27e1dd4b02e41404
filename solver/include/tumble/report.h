// What a simulation tells besides its matrices; see docs/guides/verdict.md. A body is an index into OutputIds(), and a
// frame is given by its number.
#pragma once

#include <optional>
#include <vector>

#include "tumble/types.h"

namespace tumble {

// What may be wrong with a bake, as of the current frame.
struct Report {
  // A body that is not settled.
  struct Mover {
    int body;
    int frame;     // The last by which it passed a settle threshold. If it never did, the first.
    double speed;  // Of its centre of mass, now.
    double spin;
  };

  struct Overlap {
    int a;                 // An active body.
    std::optional<int> b;  // Absent: the ground.
    double depth;
    int frame;  // The first in which they are that deep.
  };

  // A body that is below all that could hold it up.
  struct Fall {
    int body;
    int frame;  // The first from which it has been.
  };

  // Energy from no source in the scene, named after the body that got the most of it.
  struct EnergyGain {
    int body;
    int frame;      // The first in which that showed.
    double energy;  // Joules, in all frames.
  };

  static constexpr int kMostEnergies = 32'768;

  std::vector<Mover> moving;  // The fastest first.
  std::optional<Overlap> deepest_overlap;
  std::vector<Fall> fallen;              // In order of frame.
  std::vector<EnergyGain> energy_gains;  // The most first.
  std::vector<double> kinetic_energy;    // Joules, of all active bodies, from the first frame on.
  int frames_per_energy = 1;             // Each of those is the highest of so many frames.
};

// In world space. A point p of the body moves at linear + angular × (p - the placement's origin).
struct BodyVelocity {
  Vector linear;
  Vector angular;
};

// The blows between two bodies in one substep.
struct ImpactEvent {
  double time;
  int a;                 // An active body.
  std::optional<int> b;  // Absent: the ground.
  Vector point;
  Vector impulse;  // On a, with friction.
  double speed;    // At which the surfaces were closing.
};

}  // namespace tumble
