#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "solver/dynamics/groups.h"
#include "solver/dynamics/impact.h"
#include "solver/dynamics/impact_log.h"
#include "solver/dynamics/squeeze.h"
#include "solver/dynamics/world.h"

namespace tumble {

// Bounces fast contacts by Newton's law, each at its own moment within the substep. Points that strike together are
// solved together, and what they knock into strikes in the next wave, so a blow passes down a row as in a cradle.
// These impulses are never carried into the next substep.
class Impacts {
 public:
  explicit Impacts(World& world);

  // Resolves `world.closing` and empties it. Changes velocities only, and returns the bodies that were struck, in any
  // order.
  std::span<const int> Resolve();

  // Changes an awake body's velocity `seconds` into the substep, as an impact would. Call in order of time, before
  // Resolve().
  void Strike(int body, Velocity kick, double seconds);

  // Has a body that was just released go by `path` in the first `seconds` of the substep, and by its velocity after.
  void Lead(int body, const Displacement& path, double seconds);

  // The new velocities will act for the whole substep. This takes back the part before each impact.
  void ShiftStruckBodies();

  ImpactLog& log() { return log_; }

 private:
  // An impact of the present wave.
  struct Entry {
    int contact;
    std::array<int, 2> bodies;  // kNone for a passive one.
    int zone;                   // That found it...
    int place;                  // ...and where in its list.
  };

  struct BodyState {
    Blow blow;
    double swing = 0;            // How far the turn of the blow's shift moves the body's surface, at most.
    std::int64_t wave = 0;       // The last in which the body was struck...
    std::int64_t passes_on = 0;  // ...and the last whose blow is followed further.
    std::int64_t round = 0;      // The last call of Resolve() that struck it.
    int changed_at = 0;          // When in this wave its velocity last changed by more than a tolerance.
    bool shifted = false;
    bool sharp = false;
  };

  struct Work {
    std::vector<Impact> found;
    std::vector<Impact*> wave;     // To solve, in order. They share no active body with another zone's.
    std::vector<int> wave_bodies;  // Of those.
    std::vector<int> pairs;
  };

  void FindCandidates(std::span<const int> struck, bool once, std::vector<int>& pairs,
                      std::vector<int>& candidates) const;
  void ConsiderClosing(int zone);
  void Consider(int zone, int contact);
  bool ShareOutWave();
  void ShareTimes(std::span<const Entry> entries);
  void Group(std::span<const Entry> entries);
  int GroupOf(const Entry& entry) { return groups_.Root(std::max(entry.bodies[0], entry.bodies[1])); }
  void ResolveSqueezes();
  void ResolveSqueeze(std::span<Entry> entries);
  void SolveWave(std::span<Impact* const> wave);
  void RecordWave(int zone, bool may_be_dull);
  void NoteStruck(int body);
  void RecordKick(int zone, int body, const Velocity& kick, double time);
  void Log(int zone, const Impact& impact, bool squeezed);
  Impact& ImpactOf(const Entry& entry) { return work_[entry.zone].found[entry.place]; }

  World& world_;
  std::vector<BodyState> states_;
  PerZone<Work> work_;
  ZoneLists<Entry> entries_;
  ZoneLists<int> struck_;
  ZoneLists<int> shifted_;
  Groups groups_;
  bool any_concave_;
  std::vector<Impact*> paired_;
  std::vector<Entry> rattling_;  // Of the last few waves.
  std::vector<Impact> braced_;
  Squeeze squeeze_;
  ImpactLog log_{world_};
  std::int64_t waves_ = 0;
  std::int64_t rounds_ = 0;
};

}  // namespace tumble
