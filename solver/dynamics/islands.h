#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "solver/dynamics/groups.h"
#include "solver/dynamics/roster.h"
#include "solver/dynamics/world.h"

namespace tumble {

// An island is a set of active bodies joined by contacts and joints. Its load sets how finely its substeps are divided,
// so that a tower does not sag and loose debris does not pay for the tower. It freezes as a whole.
class Islands {
 public:
  Islands(World& world, Roster& roster);

  // Call on each tick. At the start of a frame, also freezes what is at rest.
  void Update(bool frame_start);

 private:
  struct Island {
    int bodies = 0;
    int links = 0;  // Contacts and joints.
    int level = 1;
    bool joined = false;
    bool restless = false;
    bool unweighed = false;  // Whether a body is awake for the first time, so that its loads are unknown.
    double strain = 0;       // The most that one of them would give at level 1, in sizes.
    double speed_squared = 0;
    double demand = 0;
  };

  Island& Link(int a, int b);
  void Survey();
  void SurveyBody(int body);
  void SurveyContact(int index, const RowPlace& row);
  void Gather();
  void SurveyJoints();
  void FadeForgiven(int index, const RowPlace& row);
  static void ChooseLevel(Island& island);

  World& world_;
  Roster& roster_;
  std::vector<int> awake_;
  Groups groups_;
  std::array<std::int64_t, 3> grouped_at_ = {-1, -1, -1};  // The changes that `groups_` knows of.
  std::vector<int> roots_;
  std::vector<Island> shares_;  // Of each body.
  std::vector<Island> wholes_;  // At each island's root.
};

}  // namespace tumble
