#pragma once

#include <span>
#include <vector>

#include "solver/dynamics/contact/coupled_contact.h"

namespace tumble {

// Puts bodies in balance as they start to be simulated, so that they neither sag nor ring.
//
// With the bodies held, it solves for the impulses that their resting contacts and their joints would have if they were
// rigid. It then *preloads* each contact: a negative penetration offset makes its spring bear that impulse at the gap
// that it has. Any other body that they touch counts as passive, and takes the load as it would any other.
//
// Writes the contacts' impulses and offsets, and the bodies' warm starts and velocities.
class Balance {
 public:
  Balance(const StepContext& context, Bodies& bodies, ContactStore& contacts, const Mechanisms& mechanisms)
      : context_(context), bodies_(bodies), contacts_(contacts), mechanisms_(mechanisms), system_(bodies, mechanisms) {}

  // `starting` are awake bodies, in ascending order. Call once their contacts and unconstrained motion are known.
  void Solve(std::span<const int> starting);

 private:
  struct Member {
    int body;
    Velocity velocity;   // Its real one. During the solve, it has that of a divided substep later.
    Velocity load{};     // What that substep adds, with the impulses so far.
    int height = kNone;  // How many contacts away it is from the nearest support.
  };

  struct Resting {
    int contact;
    std::array<double, kMaxContactPoints> speeds;  // Of its points, along the normal.
  };

  bool IsResting(int index, Resting& resting) const;
  void Add(int body);
  void FindGroup(int seed);
  Velocity FreeChangeOf(int body) const;
  void FindHeights();
  void PassLoadsDown();
  void SolveTogether();
  void Finish();
  double ToleranceOf(const Member& member) const;
  int HeightOf(int body) const;
  void PushOthers(bool in_group);

  const StepContext& context_;
  Bodies& bodies_;
  ContactStore& contacts_;
  const Mechanisms& mechanisms_;
  ContactSystem system_;
  std::vector<CoupledContact> coupled_;

  // For each body: its index in `members_`, kWaiting if it is starting but in no group yet, or else kNone.
  std::vector<int> places_;
  // The current group: starting bodies that are connected by resting contacts and joints.
  std::vector<Member> members_;
  std::vector<Resting> resting_;
  std::vector<Mechanism*> group_mechanisms_;
  int multiplier_ = 1;
  double step_ = 0;
  double tolerance_ = 0;  // The mean of the members'.
};

}  // namespace tumble
