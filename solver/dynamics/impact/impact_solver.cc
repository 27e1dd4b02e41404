#include "solver/dynamics/impact/impact_solver.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "solver/dynamics/contact/margins.h"

namespace tumble {

ImpactSolver::ImpactSolver(const StepContext& context, Bodies& bodies, const BroadPhase& pairs, ContactStore& contacts)
    : context_(context),
      bodies_(bodies),
      pairs_(pairs),
      contacts_(contacts),
      states_(bodies.size()),
      groups_(bodies.size()),
      any_concave_(
          std::ranges::any_of(bodies.traits, [](const Traits& traits) { return !IsConvex(traits.collider); })) {}

// Rules out what it can without reading a row. With `once`, a contact between two bodies that pass on the last wave is
// left to the lower.
void ImpactSolver::FindCandidates(std::span<const int> struck, bool once, std::vector<int>& pairs,
                                  std::vector<int>& candidates) const {
  pairs_.ListPairsOf(struck, [&](int body) { return once && states_[body].propagated_in == passes_; }, pairs);
  FilterInPlace(pairs, [this](int index) { return pairs_.pair(index).contact != kNone; });
  FilterInPlace(pairs, [&](int index) {
    const Pair& pair = pairs_.pair(index);
    const double speed =
        bodies_.ClosingSpeed(pair, pair.axis) + (bodies_.RotationSpeed(pair.a) + bodies_.RotationSpeed(pair.b));
    const ImpactState& a = states_[pair.a];
    const ImpactState& b = states_[pair.b];
    const double min_gap = SeparationBound(bodies_, pair) +
                           Dot(pair.axis, b.correction.shift.position - a.correction.shift.position) -
                           (a.rotation_travel + b.rotation_travel);
    return !Either(speed <= context_.settings.slowest_bounce, min_gap > 1.5 * speed * context_.settings.step);
  });
  for (const int index : pairs) {
    const int first = pairs_.pair(index).contact;
    candidates.push_back(first);
    if (!any_concave_) continue;
    for (int next = first; (next = contacts_[next].next) != kNone;) candidates.push_back(next);
  }
}

std::span<const int> ImpactSolver::Resolve() {
  const int partitions = context_.partitions;
  struck_[0].clear();
  ++rounds_;
  context_.ForEachPartition(contacts_.impact_candidates.Total(partitions),
                            [&](int partition) { ConsiderClosing(partition); });
  for (int pass = 1; DistributePass(); ++pass) {
    const std::size_t count = entries_[0].size();
    const int phase = (pass - 1) % tuning::kSimultaneousImpactPasses;
    if (phase == 0) recent_.clear();
    if (phase >= tuning::kSimultaneousImpactPasses / 2)
      recent_.insert(recent_.end(), entries_[0].begin(), entries_[0].end());
    entries_[0].clear();
    ++passes_;
    context_.ForEachPartition(count, [&](int partition) {
      SolvePass(work_[partition].pass);
      RecordPass(partition, pass >= tuning::kInelasticPropagationPasses);
    });
    if (pass == tuning::kMaxPropagationPasses) break;
    if (phase + 1 == tuning::kSimultaneousImpactPasses) ResolveSimultaneousImpacts();
    context_.ForEachPartition(count, [&](int partition) {
      FindCandidates(work_[partition].pass_bodies, true, work_[partition].pairs,
                     contacts_.impact_candidates[partition]);
      ConsiderClosing(partition);
    });
  }
  return struck_.Merged(partitions);
}

void ImpactSolver::ApplyKick(int body, Velocity kick, double seconds) {
  // Its supports hold it until that moment, though the contact pass will see it leave at once.
  kick += bodies_.WarmStart(body) *
          ((seconds - states_[body].correction.time) * bodies_.activity[body].multiplier / context_.settings.step);
  Velocity& velocity = bodies_.motion[body].velocity;
  kick = bodies_.properties[body].Limited(velocity + kick) - velocity;
  velocity += kick;
  RecordKick(0, body, kick, seconds);
  NoteStruck(body);
  FindCandidates({&body, 1}, false, work_[0].pairs, contacts_.impact_candidates[0]);
}

void ImpactSolver::FollowPath(int body, const Displacement& path, double seconds) {
  RecordKick(0, body, {}, seconds);
  states_[body].correction.shift = path;
  Drift(bodies_.motion[body].velocity, -seconds, states_[body].correction.shift);
  NoteStruck(body);
}

void ImpactSolver::ShiftStruckBodies() {
  context_.ForEachPartition(shifted_.Total(context_.partitions), [&](int partition) {
    for (const int body : shifted_[partition]) {
      Displacement& displacement = bodies_.motion[body].displacement;
      displacement.position += states_[body].correction.shift.position;
      displacement.turn += states_[body].correction.shift.turn;
      states_[body] = {};
      if (bodies_.has_properties()) bodies_.kicks[body] = {};
    }
    shifted_[partition].clear();
  });
}

void ImpactSolver::ConsiderClosing(int partition) {
  work_[partition].found.clear();
  contacts_.ForEachPrefetched(contacts_.impact_candidates[partition], std::identity(),
                              [&](int contact) { Consider(partition, contact); });
  contacts_.impact_candidates[partition].clear();
}

inline void ImpactSolver::Consider(int partition, int contact) {
  const Contact& known = contacts_[contact];
  if (known.points == 0) return;
  std::vector<Impact>& found = work_[partition].found;
  Impact& impact = found.emplace_back();
  if (!impact.Find(context_.settings, bodies_, contacts_, contact, states_[known.a].correction,
                   states_[known.b].correction))
    return found.pop_back();
  const auto active = [&](int side) { return impact.inverse_mass[side] > 0 ? impact.bodies[side] : kNone; };
  entries_[partition].push_back({contact, {active(0), active(1)}, partition, static_cast<int>(found.size()) - 1});
}

// Puts the impacts in order of contact, and gives all that are linked by their bodies to one zone. Returns whether
// there are any.
bool ImpactSolver::DistributePass() {
  std::vector<Entry>& entries = entries_.Merged(context_.partitions);
  if (entries.empty()) return false;
  std::ranges::sort(entries, {}, &Entry::contact);
  entries.erase(std::ranges::unique(entries, {}, &Entry::contact).begin(), entries.end());
  if (any_concave_) ShareTimes(entries);

  for (int partition = 0; partition < context_.partitions; ++partition) work_[partition].pass.clear();
  if (context_.partitions == 1) {
    for (const Entry& entry : entries) work_[0].pass.push_back(&ImpactOf(entry));
    return true;
  }
  Group(entries);
  for (const Entry& entry : entries) work_[bodies_.partition[GroupOf(entry)]].pass.push_back(&ImpactOf(entry));
  return true;
}

void ImpactSolver::Group(std::span<const Entry> entries) {
  for (const Entry& entry : entries) {
    for (const int body : entry.bodies) {
      if (body != kNone) groups_.MakeSet(body);
    }
  }
  for (const auto& [contact, bodies, partition, place] : entries) {
    if (bodies[0] != kNone && bodies[1] != kNone) groups_.Unite(bodies[0], bodies[1]);
  }
}

void ImpactSolver::ResolveSimultaneousImpacts() {
  Group(recent_);
  std::ranges::sort(recent_, {}, [this](const Entry& entry) { return std::pair(GroupOf(entry), entry.contact); });
  for (auto first = recent_.begin(); first != recent_.end();) {
    const auto last =
        std::find_if(first, recent_.end(), [&](const Entry& entry) { return GroupOf(entry) != GroupOf(*first); });
    ResolveSimultaneousImpact({first, last});
    first = last;
  }
}

// A blow that is only passing through strikes no contact twice.
void ImpactSolver::ResolveSimultaneousImpact(std::span<Entry> entries) {
  const std::size_t repeats = std::ranges::unique(entries, {}, &Entry::contact).size();
  if (repeats == 0 || entries.size() - repeats > tuning::kMaxSimultaneousImpacts) return;
  const auto has_high_mass_ratio = [&](const Entry& entry) {
    if (entry.bodies[0] == kNone || entry.bodies[1] == kNone) return false;
    const auto [less, more] =
        std::minmax(bodies_.mass[entry.bodies[0]].inverse_mass, bodies_.mass[entry.bodies[1]].inverse_mass);
    return more > tuning::kHighMassRatio * less;
  };
  if (std::ranges::none_of(entries, has_high_mass_ratio)) return;
  simultaneous_impacts_.clear();
  double time = 0;
  for (const Entry& entry : entries.first(entries.size() - repeats)) {
    const Contact& contact = contacts_[entry.contact];
    simultaneous_impacts_.emplace_back().SetUpInelastic(context_.settings, bodies_, contacts_, entry.contact,
                                                        states_[contact.a].correction, states_[contact.b].correction);
    time = std::max(time, simultaneous_impacts_.back().time);
  }
  const std::span<const SimultaneousImpact::Member> members = simultaneous_.Solve(bodies_, simultaneous_impacts_);
  for (const SimultaneousImpact::Member& member : members) {
    const int body = member.body;
    if (bodies_.has_properties()) bodies_.LimitVelocity(body);
    RecordKick(0, body, bodies_.motion[body].velocity - member.before, time);
    NoteStruck(body);
    if (std::exchange(states_[body].propagated_in, passes_) != passes_) work_[0].pass_bodies.push_back(body);
    // Its weight comes next, too soon for the island to find that out.
    bodies_.activity[body].wanted_multiplier =
        std::max<double>(bodies_.activity[body].wanted_multiplier, tuning::kMaxContactMultiplier);
  }
  if (members.empty() || !log_.enabled()) return;
  for (const Impact& impact : simultaneous_impacts_) Log(0, impact, true);
}

// The contacts of a concave pair may form a wedge, whose great impulses all but cancel. At different times they would
// not, and would shift the bodies far.
void ImpactSolver::ShareTimes(std::span<const Entry> entries) {
  paired_.clear();
  for (const Entry& entry : entries) paired_.push_back(&ImpactOf(entry));
  std::ranges::sort(paired_, {}, [](const Impact* impact) { return std::pair(impact->bodies, impact->time); });
  for (std::size_t i = 1; i < paired_.size(); ++i) {
    if (paired_[i]->bodies == paired_[i - 1]->bodies) paired_[i]->time = paired_[i - 1]->time;
  }
}

// Gauss-Seidel, which goes back only to the impacts whose bodies changed.
void ImpactSolver::SolvePass(std::span<Impact* const> pass) {
  bool changed = true;
  int clock = 0;
  for (int iteration = 0; changed && iteration < tuning::kImpactIterations; ++iteration) {
    changed = false;
    for (Impact* impact : pass) {
      const auto [a, b] = impact->bodies;
      if (impact->solved_at > std::max(states_[a].changed_at, states_[b].changed_at)) continue;
      impact->solved_at = ++clock;
      if (!impact->Solve(bodies_)) continue;
      changed = true;
      for (const int side : {0, 1}) {
        if (impact->inverse_mass[side] > 0) states_[impact->bodies[side]].changed_at = clock;
      }
    }
  }
}

void ImpactSolver::RecordPass(int partition, bool may_stop_early) {
  Work& work = work_[partition];
  work.pass_bodies.clear();
  for (const Impact* impact : work.pass) {
    for (const int side : {0, 1}) {
      if (impact->inverse_mass[side] == 0) continue;
      const int body = impact->bodies[side];
      RecordKick(partition, body, impact->KickOn(bodies_, side), impact->time);
      ImpactState& state = states_[body];
      state.must_propagate = state.must_propagate || impact->must_propagate;
      if (std::exchange(state.pass, passes_) != passes_) work.pass_bodies.push_back(body);
    }
  }
  if (log_.enabled()) {
    for (const Impact* impact : work.pass) Log(partition, *impact, false);
  }
  for (const int body : work.pass_bodies) {
    ImpactState& state = states_[body];
    if (bodies_.has_properties()) RecordKick(partition, body, bodies_.LimitVelocity(body), state.correction.time);
    NoteStruck(body);
    state.changed_at = 0;
    if (!may_stop_early || state.must_propagate || bodies_.activity[body].in_large_island == 0)
      state.propagated_in = passes_;
    if (std::exchange(state.round, rounds_) != rounds_) struck_[partition].push_back(body);
  }
  std::erase_if(work.pass_bodies, [&](int body) { return states_[body].propagated_in != passes_; });
}

// A squeeze is solved between two waves, and counts as one of its own.
void ImpactSolver::Log(int partition, const Impact& impact, bool is_simultaneous) {
  const auto [a, b] = impact.bodies;
  log_.Add(partition, 2 * passes_ + (is_simultaneous ? 1 : 0), impact, {&states_[a].correction, &states_[b].correction},
           is_simultaneous ? 1 + SimultaneousImpact::BounceOf(simultaneous_impacts_) : 1);
}

inline void ImpactSolver::NoteStruck(int body) {
  bodies_.UpdateSurfaceSpeed(body);
  states_[body].rotation_travel = Length(states_[body].correction.shift.turn) * bodies_.mass[body].max_extent;
}

// `kick` is already in the body's velocity.
inline void ImpactSolver::RecordKick(int partition, int body, const Velocity& kick, double time) {
  bodies_.free_velocity[body] += kick;
  ImpactCorrection& correction = states_[body].correction;
  Drift(kick, -time, correction.shift);
  correction.time = std::max(correction.time, time);
  if (!std::exchange(states_[body].shifted, true)) shifted_[partition].push_back(body);
  if (bodies_.has_properties()) bodies_.kicks[body] = {bodies_.kicks[body].sum + kick, correction.time};
}

}  // namespace tumble
