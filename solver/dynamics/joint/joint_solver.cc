#include "solver/dynamics/joint/joint_solver.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

constexpr int kBodiesPerTask = 16;  // Fewer are not worth handing to another thread.
// Impulses that are more than twice too large leave the contacts further from their solution than they were.
constexpr double kLeastUsefulFraction = 0.5;

}  // namespace

bool JointSolver::Has(int multiplier) {
  if (mechanisms_.all().empty()) return false;
  Refresh();
  return !awake_[RankOf(multiplier)].mechanisms.empty();
}

void JointSolver::Refresh() {
  const std::array changes = {mechanisms_.changes(), awake_set_.changes(), contacts_.changes()};
  if (std::exchange(listed_at_, changes) == changes) return;
  for (Awake& awake : awake_) awake.mechanisms.clear();
  for (const std::unique_ptr<Mechanism>& mechanism : mechanisms_.all()) {
    const int multiplier = awake_set_.MultiplierOf(mechanism->bodies()[0]);
    if (multiplier > 0) awake_[RankOf(multiplier)].mechanisms.push_back(mechanism.get());
  }
  for (const int multiplier : std::span(kMultipliers).subspan(1)) GroupContacts(multiplier);
}

void JointSolver::GroupContacts(int multiplier) {
  std::vector<Group>& groups = awake_[RankOf(multiplier)].groups;
  groups.clear();
  const std::span<const ContactStore::Colour> colours = contacts_.ColoursOf(0, multiplier);
  if (std::ssize(colours) <= ContactStore::kJointed) return;
  std::vector<std::pair<int, int>> by_root;
  for (const ContactGroup& stored : colours[ContactStore::kJointed]) {
    for (const int index : stored.contacts()) by_root.emplace_back(kNone, index);
  }
  const auto ends_of = [&](int index) {
    const Contact& contact = contacts_[index];
    return std::array{mechanisms_.RepresentativeOf(bodies_.IsActive(contact.a) ? contact.a : contact.b),
                      mechanisms_.RepresentativeOf(bodies_.IsActive(contact.b) ? contact.b : contact.a)};
  };
  for (const auto& [root, index] : by_root) {
    for (const int body : ends_of(index)) sets_.MakeSet(body);
  }
  for (const auto& [root, index] : by_root) sets_.Unite(ends_of(index)[0], ends_of(index)[1]);
  for (auto& [root, index] : by_root) root = sets_.Root(ends_of(index)[0]);
  std::ranges::sort(by_root, {},
                    [this](const auto& entry) { return std::pair(entry.first, contacts_[entry.second].key()); });
  for (int last = kNone; const auto& [root, index] : by_root) {
    if (std::exchange(last, root) != root) groups.emplace_back();
    groups.back().contacts.push_back(index);
  }
}

void JointSolver::Step(int multiplier, bool ends_step) {
  if (!Has(multiplier)) return;
  Awake& awake = awake_[RankOf(multiplier)];
  ThreadPool& pool = context_.pool;
  while (std::ssize(workers_) < pool.size()) workers_.push_back({{bodies_, mechanisms_}});
  const int grain = std::max(1, kBodiesPerTask / static_cast<int>(awake.mechanisms[0]->bodies().size()));
  const auto for_each_mechanism = [&](const auto& work) {
    pool.For(static_cast<int>(awake.mechanisms.size()), grain, [&](int begin, int end, int thread) {
      for (int i = begin; i < end; ++i) work(*awake.mechanisms[i], workers_[thread]);
    });
  };
  WarmStart(awake);
  for_each_mechanism([&](Mechanism& mechanism, Worker&) {
    mechanism.BeginStep(multiplier);
    mechanism.SolveStep();
  });
  pool.For(static_cast<int>(awake.groups.size()), grain, [&](int begin, int end, int thread) {
    for (Group& group : std::span(awake.groups).subspan(begin, end - begin)) {
      SolveContacts(group, multiplier, workers_[thread]);
      if (ends_step) ListImpactCandidates(group);
    }
  });
  for_each_mechanism([&](Mechanism& mechanism, Worker& worker) { mechanism.EndStep(ends_step, worker.breaking); });

  std::vector<int>& candidates = contacts_.impact_candidates[0];
  for (Group& group : awake.groups) {
    candidates.insert(candidates.end(), group.candidates.begin(), group.candidates.end());
    group.candidates.clear();
  }
  for (Worker& worker : workers_) {
    for (const int joint : worker.breaking) {
      joints_.GiveWay(bodies_, joint, static_cast<double>(context_.steps + 1), Length(joints_.states[joint].force));
      for (const int body : {joints_.traits[joint].a, joints_.traits[joint].b}) {
        if (bodies_.IsActive(body)) awake_set_.KeepAwake(body);
      }
    }
    worker.breaking.clear();
  }
}

// Gives the mechanisms their contacts' last impulses. A free body already has them in its own warm start.
void JointSolver::WarmStart(const Awake& awake) {
  for (const Group& group : awake.groups) {
    for (const int index : group.contacts) {
      const Contact& contact = contacts_[index];
      if (!contacts_.RowOf(index).IsLoaded(contact.points)) continue;
      const std::array<Vec6, 2> impulses = contacts_.ImpulsesOf(index);
      for (const int side : {0, 1}) {
        const int body = side == 0 ? contact.a : contact.b;
        if (Mechanism* mechanism = mechanisms_.Of(body))
          mechanism->AddImpulse(mechanisms_.NodeOf(body), impulses[side]);
      }
    }
  }
}

// Adds the contacts that carry a load or would close in this step to the sorted list. Returns whether any is new.
bool JointSolver::FindPressing(const Group& group, double step, std::vector<int>& pressing) const {
  const std::ptrdiff_t known = std::ssize(pressing);
  const auto key_of = [this](int index) { return contacts_[index].key(); };
  for (const int index : group.contacts) {
    if (std::ranges::binary_search(std::span(pressing).first(known), key_of(index), {}, key_of)) continue;
    const Contact& contact = contacts_[index];
    const RowView row = contacts_.RowOf(index);
    if (row.IsLoaded(contact.points) || contacts_.Closes(contact, row, -kUnlimited, step)) pressing.push_back(index);
  }
  std::ranges::inplace_merge(pressing, pressing.begin() + known, {}, key_of);
  return std::ssize(pressing) > known;
}

// A round's impulses may close other contacts, or make a joint reach a limit, and then another round follows.
void JointSolver::SolveContacts(Group& group, int multiplier, Worker& worker) {
  const double step = context_.settings.step / multiplier;
  ContactSystem& system = worker.system;
  worker.pressing.clear();
  bool response_changed = false;
  for (int round = 0; round < tuning::kMechanismContactRounds; ++round) {
    if (!FindPressing(group, step, worker.pressing) && !response_changed) break;
    system.Clear();
    worker.coupled.clear();
    for (const int index : worker.pressing) {
      worker.coupled.emplace_back(bodies_, mechanisms_, contacts_, index, std::array{true, true}, step, system)
          .MakeSprings(system);
    }
    system.Solve(tuning::kMechanismContactSweeps, tuning::kMechanismContactTolerance);
    const auto push = [&](double factor) {
      system.PushFreeBodies(factor);
      system.PushMechanisms(factor);
      bool changed = false;
      for (Mechanism* mechanism : system.mechanisms()) changed = mechanism->SolveStep() || changed;
      return changed;
    };
    response_changed = push(1);
    if (const double fraction = response_changed ? system.BestFraction() : 1; fraction < kLeastUsefulFraction) {
      push(fraction - 1);
      system.ScaleImpulses(fraction);
    }
    for (CoupledContact& coupled : worker.coupled) {
      coupled.Store(system, contacts_);
      const Contact& contact = contacts_[coupled.index()];
      double& strain = bodies_.jointed[bodies_.InMechanism(contact.a) ? contact.a : contact.b].contact_strain;
      strain = std::max(strain, coupled.Strain(system) * multiplier * multiplier);
    }
  }
  if (!context_.settings.long_rows) return;
  for (const int index : group.contacts) contacts_.RowOf(index).MoveSurfaces(contacts_[index].points, step);
}

void JointSolver::ListImpactCandidates(Group& group) const {
  for (const int index : group.contacts) {
    const Contact& contact = contacts_[index];
    const RowView row = contacts_.RowOf(index);
    if (contacts_.Closes(contact, row, row.closing_speed(), context_.settings.LookAheadAt(contact.multiplier)))
      group.candidates.push_back(index);
  }
}

}  // namespace tumble
