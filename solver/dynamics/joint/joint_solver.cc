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
  return awake_[RankOf(multiplier)].count > 0;
}

void JointSolver::Refresh() {
  const std::array changes = {mechanisms_.changes(), awake_set_.changes(), contacts_.changes()};
  if (std::exchange(listed_at_, changes) == changes) return;
  ListContacts();
  const auto ends_of = [&](int index) {
    const Contact& contact = contacts_[index];
    return std::array{mechanisms_.RepresentativeOf(bodies_.FirstActive(contact.a, contact.b)),
                      mechanisms_.RepresentativeOf(bodies_.FirstActive(contact.b, contact.a))};
  };
  const auto make_set = [this](int body) {
    sets_.MakeSet(body);
    groups_of_roots_[body] = kNone;
  };
  for (const std::unique_ptr<Mechanism>& mechanism : mechanisms_.all()) make_set(mechanism->bodies()[0]);
  for (const int index : jointed_) std::ranges::for_each(ends_of(index), make_set);
  for (const int index : jointed_) sets_.Unite(ends_of(index)[0], ends_of(index)[1]);
  for (Awake& awake : awake_) awake.bodies = awake.count = 0;
  for (const std::unique_ptr<Mechanism>& mechanism : mechanisms_.all()) {
    const int body = mechanism->bodies()[0];
    if (awake_set_.MultiplierOf(body) == 0) continue;
    Group& group = GroupOf(body);
    group.mechanisms.push_back(mechanism.get());
    group.bodies += mechanism->bodies().size();
    awake_[RankOf(awake_set_.MultiplierOf(body))].bodies += mechanism->bodies().size();
  }
  for (const int index : jointed_) GroupOf(ends_of(index)[0]).contacts.push_back(index);
}

// Lists the awake contacts of all mechanisms.
void JointSolver::ListContacts() {
  jointed_.clear();
  for (const int multiplier : std::span(kMultipliers).subspan(1)) {
    const std::span<const ContactStore::Colour> colours = contacts_.ColoursOf(0, multiplier);
    if (std::ssize(colours) <= ContactStore::kJointed) continue;
    for (const ContactGroup& stored : colours[ContactStore::kJointed])
      jointed_.insert(jointed_.end(), stored.contacts().begin(), stored.contacts().end());
  }
  contacts_.SortByKey(jointed_);
}

// Starts the group if the body is the first of it.
JointSolver::Group& JointSolver::GroupOf(int body) {
  Awake& awake = awake_[RankOf(awake_set_.MultiplierOf(body))];
  int& index = groups_of_roots_[sets_.Root(body)];
  if (index != kNone) return awake.groups[index];
  index = awake.count++;
  Group& group = index < std::ssize(awake.groups) ? awake.groups[index] : awake.groups.emplace_back();
  group.mechanisms.clear();
  group.contacts.clear();
  group.bodies = 0;
  return group;
}

// With a `thread` of kNone, all threads share the group's mechanisms.
void JointSolver::StepGroup(Group& group, int multiplier, bool ends_step, int thread) {
  const int count = static_cast<int>(group.mechanisms.size());
  Worker& own = workers_[std::max(thread, 0)];
  if (std::ssize(own.workspaces) < count) own.workspaces.resize(count);
  const auto for_each_mechanism = [&](const auto& work) {
    const int grain = thread != kNone ? count : std::max(1, kBodiesPerTask * count / static_cast<int>(group.bodies));
    context_.pool.For(count, grain, [&](int begin, int end, int helper) {
      for (int i = begin; i < end; ++i) work(i, thread != kNone ? own : workers_[helper]);
    });
  };
  WarmStart(group);
  for_each_mechanism([&](int i, Worker&) {
    group.mechanisms[i]->BeginStep(multiplier, false, &own.workspaces[i]);
    group.mechanisms[i]->SolveStep();
  });
  SolveContacts(group, multiplier, own);
  if (ends_step) ListImpactCandidates(group);
  for_each_mechanism([&](int i, Worker& worker) { group.mechanisms[i]->EndStep(ends_step, worker.breaking); });
}

void JointSolver::Step(int multiplier, bool ends_step) {
  if (!Has(multiplier)) return;
  Awake& awake = awake_[RankOf(multiplier)];
  ThreadPool& pool = context_.pool;
  while (std::ssize(workers_) < pool.size()) workers_.push_back({{bodies_, mechanisms_}});
  const std::span groups = std::span(awake.groups).first(awake.count);
  // A group that has more than a thread's share of the bodies would keep the others waiting.
  const auto is_shared = [&](const Group& group) {
    return group.mechanisms.size() > 2 && group.bodies * pool.size() > awake.bodies;
  };
  for (Group& group : groups) {
    if (is_shared(group)) StepGroup(group, multiplier, ends_step, kNone);
  }
  const int grain = std::max(1, kBodiesPerTask * awake.count / static_cast<int>(awake.bodies));
  pool.For(awake.count, grain, [&](int begin, int end, int thread) {
    for (Group& group : groups.subspan(begin, end - begin)) {
      if (!is_shared(group)) StepGroup(group, multiplier, ends_step, thread);
    }
  });

  std::vector<int>& candidates = contacts_.impact_candidates[0];
  for (Group& group : groups) {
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
void JointSolver::WarmStart(const Group& group) {
  for (const int index : group.contacts) {
    const Contact& contact = contacts_[index];
    if (!contacts_.RowOf(index).IsLoaded(contact.points)) continue;
    const std::array<Vec6, 2> impulses = contacts_.ImpulsesOf(index);
    for (const int side : {0, 1}) {
      const int body = side == 0 ? contact.a : contact.b;
      if (Mechanism* mechanism = mechanisms_.Of(body)) mechanism->AddImpulse(mechanisms_.NodeOf(body), impulses[side]);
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
    system.Solve(tuning::kMechanismContactSweeps, tuning::kMechanismContactTolerance,
                 tuning::kMechanismContactReduction);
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
