#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "solver/dynamics/world.h"

namespace tumble {

// Knows which bodies are awake and at what level, and changes that for bodies and their contacts together.
// Active bodies that share a contact or a joint always have the same level, and are awake or frozen together.
class Roster {
 public:
  explicit Roster(World& world) : world_(world) { Reset(); }

  // All in order of index, and valid until the next call that changes something.
  std::span<const int> Awake();
  std::span<const int> AwakeIn(int zone) const { return zones_[zone].awake; }  // These two follow a call of Awake().
  std::span<const int> AwakeAt(int zone, int level) const { return zones_[zone].levels[level]; }

  // 0 unless the body is awake.
  int LevelOf(int body) const { return levels_[body]; }

  // Wakes the islands of two bodies that touch or are joined, and gives both the finer level.
  void Join(int a, int b);

  // Starts an active body's count towards freezing again. Different bodies may be done at once.
  void KeepAwake(int body) {
    world_.bodies.progress[body].still_since = static_cast<double>(world_.steps + 1);
    world_.journal.restless_at[body] = world_.steps;
  }

  // The same, and wakes its island.
  void Wake(int body);

  // The same, in a directed scene. A dormant body feels no gravity before `at`, in substeps since the first frame.
  void WakeAt(int body, double at);

  // The bodies that woke since the last call. Valid until the next.
  std::span<const int> TakeWoken();

  // Call these for every body of an island.
  void SetLevel(int body, int level);
  void Freeze(int body);

  // For when the activity of all bodies, or of one, was set from outside.
  void Reset();
  void Reset(int body);

  // For when their zones were.
  void NoteZones() { listed_ = -1; }

  // Grows whenever who is awake, or at what level, may have changed.
  std::int64_t changes() const { return changes_; }

 private:
  struct Lists {
    std::vector<int> awake;
    std::array<std::vector<int>, tuning::kFinestLevel + 1> levels;
  };

  void Raise(int body, int level);
  void MoveContact(int index, int level, bool frozen);
  void Refresh();

  World& world_;
  std::int64_t changes_ = 0;
  std::int64_t listed_ = -1;  // As of which change `awake_` and `zones_` hold.
  std::vector<std::uint8_t> levels_;
  std::vector<int> awake_;
  PerZone<Lists> zones_;
  std::vector<int> frontier_;
  std::vector<int> woken_;
  std::vector<int> taken_;
};

}  // namespace tumble
