#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "solver/dynamics/world.h"

namespace tumble {

// Bounces fast contacts by Newton's law, each at its own moment within the substep. Points that strike together are
// solved together, and what they knock into strikes in the next wave, so a blow passes down a row as in a cradle.
// These impulses are never carried into the next substep.
class Impacts {
 public:
  explicit Impacts(World& world);

  // Resolves `world.closing` and empties it. Changes velocities only, and returns the bodies that were struck.
  std::span<const int> Resolve();

  // Changes an awake body's velocity `seconds` into the substep, as an impact would. Call in order of time, before
  // Resolve().
  void Strike(int body, Velocity kick, double seconds);

  // Has a body that was just released go by `path` in the first `seconds` of the substep, and by its velocity after.
  void Lead(int body, const Displacement& path, double seconds);

  // The new velocities will act for the whole substep. This takes back the part before each impact.
  void ShiftStruckBodies();

 private:
  // One direction in which an impact pushes.
  struct Axis {
    Vec3 direction;
    std::array<Vec3, 2> lever;  // For a and b.
    std::array<Vec3, 2> turn;   // The lever through the inverse inertia.
    double mass;
    double target;  // The speed to leave with.
    double impulse;
  };

  struct Impact {
    std::array<int, 2> bodies;
    std::array<double, 2> inverse_mass;
    double time;   // Since the start of the substep.
    bool locked;   // Whether either body is.
    bool concave;  // Likewise.
    bool sharp;    // Too lively or too fast to leave its later waves to the contact pass.
    double friction;
    double tolerance;  // m/s.
    std::int64_t solved_at;
    int points;
    std::array<Axis, kMaxContactPoints> normals;
    std::array<Axis, 2> tangents;
  };

  struct Blow {
    Displacement shift{};
    double time = 0;
    std::int64_t wave = 0;        // The last in which the body was struck.
    std::int64_t changed_at = 0;  // When its velocity last changed by more than a tolerance.
    bool shifted = false;
    bool sharp = false;
  };

  void FindCandidates(int body, std::vector<int>& candidates) const;
  void Consider(int index);
  void ShareTimes();
  void SolveWave();
  template <bool kLocked>
  double SolveOnce(Impact& impact);
  void RecordWave();
  void RecordKick(int body, const Velocity& kick, double time);

  World& world_;
  std::vector<Impact> wave_;
  std::vector<Impact*> paired_;
  std::vector<Blow> blows_;
  std::vector<int> wave_bodies_;
  std::vector<int> struck_;
  std::vector<int> shifted_;
  std::vector<int> candidates_;
  std::int64_t clock_ = 0;  // Orders waves and changes. Only comparisons matter.
};

}  // namespace tumble
