#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/island/awake_set.h"
#include "solver/dynamics/joint/joints.h"
#include "solver/dynamics/step_context.h"
#include "solver/math/union_find.h"

namespace tumble {

// An island is a set of active bodies joined by contacts and joints. Its load sets how finely its substeps are divided,
// so that a tower does not sag and loose debris does not pay for the tower. It freezes as a whole.
class Islands {
 public:
  Islands(const StepContext& context, Bodies& bodies, ContactStore& contacts, const Joints& joints,
          AwakeSet& awake_set);

  // Call on each tick. At the start of a frame, also freezes what is at rest.
  void Update(bool frame_start);

 private:
  struct Island {
    int bodies = 0;
    int links = 0;  // Contacts and joints.
    int multiplier = 1;
    bool joined = false;
    bool stays_awake = false;
    bool just_woken = false;  // Whether a body is awake for the first time, so that its loads are unknown.
    double strain = 0;        // The most that one of them would give at level 1, in sizes.
    double speed_squared = 0;
    double wanted_multiplier = 0;
  };

  Island& Link(int a, int b);
  void Survey();
  void SurveyBody(int body);
  void SurveyContact(int index, const RowView& row);
  void Gather();
  void SurveyJoints();
  void DecayPenetrationOffsets(int index, const RowView& row);
  static void ChooseMultiplier(Island& island);

  const StepContext& context_;
  Bodies& bodies_;
  ContactStore& contacts_;
  const Joints& joints_;
  AwakeSet& awake_set_;
  std::vector<int> awake_;
  UnionFind groups_;
  std::array<std::int64_t, 3> grouped_at_ = {-1, -1, -1};  // The changes that `groups_` knows of.
  std::vector<int> roots_;
  std::vector<Island> shares_;  // Of each body.
  std::vector<Island> wholes_;  // At each island's root.
};

}  // namespace tumble
