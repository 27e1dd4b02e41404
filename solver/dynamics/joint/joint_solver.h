#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "solver/dynamics/contact/coupled_contact.h"
#include "solver/dynamics/island/awake_set.h"

namespace tumble {

// Steps the awake mechanisms together with their contacts, which the contact pass leaves out. Each mechanism is solved
// for its contacts' last impulses, a ContactSystem corrects those, and it is solved again. So the joints hold exactly,
// however far the contacts have converged.
//
// Reads the awake set. Writes the motion of the mechanisms' bodies, the velocities of the bodies that they touch, those
// contacts' impulses, the impact candidates, the joints' states and the list of breaks.
class JointSolver {
 public:
  JointSolver(const StepContext& context, Bodies& bodies, Joints& joints, ContactStore& contacts,
              const Mechanisms& mechanisms, AwakeSet& awake_set)
      : context_(context),
        bodies_(bodies),
        joints_(joints),
        contacts_(contacts),
        mechanisms_(mechanisms),
        awake_set_(awake_set),
        sets_(joints.size() > 0 ? bodies.size() : 0),
        groups_of_roots_(joints.size() > 0 ? bodies.size() : 0) {}

  // Whether any awake mechanism has this substep multiplier.
  bool Has(int multiplier);

  // Moves those mechanisms through one divided substep. The free bodies' velocities must have been predicted.
  void Step(int multiplier, bool ends_step);

 private:
  // Mechanisms and free bodies that are connected by the contacts of those mechanisms. Each takes a whole step without
  // waiting for any other.
  struct Group {
    std::vector<Mechanism*> mechanisms;
    std::vector<int> contacts;  // In order of ContactKey.
    std::vector<int> candidates;
    std::size_t bodies = 0;  // Of its mechanisms.
  };
  struct Awake {
    std::vector<Group> groups;  // Those from `count` on only keep their memory.
    int count = 0;
    std::size_t bodies = 0;
  };
  struct Worker {
    ContactSystem system;
    std::vector<CoupledContact> coupled;
    std::vector<int> pressing;
    std::vector<int> breaking;
    std::vector<std::unique_ptr<Chain::Workspace>> workspaces;  // One for each mechanism of its current group.
  };

  void Refresh();
  void ListContacts();
  Group& GroupOf(int body);
  void StepGroup(Group& group, int multiplier, bool ends_step, int thread);
  void WarmStart(const Group& group);
  bool FindPressing(const Group& group, double step, std::vector<int>& pressing) const;
  void SolveContacts(Group& group, int multiplier, Worker& worker);
  void ListImpactCandidates(Group& group) const;

  const StepContext& context_;
  Bodies& bodies_;
  Joints& joints_;
  ContactStore& contacts_;
  const Mechanisms& mechanisms_;
  AwakeSet& awake_set_;
  std::array<Awake, kMultipliers.size()> awake_;
  std::array<std::int64_t, 3> listed_at_ = {-1, -1, -1};  // The change counters when `awake_` was filled.
  UnionFind sets_;
  std::vector<int> groups_of_roots_;  // This and the next are scratch space for Refresh().
  std::vector<int> jointed_;
  std::deque<Worker> workers_;  // One for each thread.
};

}  // namespace tumble
