#include "solver/dynamics/impact/impact_solver.h"

#include <functional>
#include <utility>

#include "solver/dynamics/body/locks.h"
#include "solver/dynamics/contact/contact_speeds.h"
#include "solver/dynamics/contact/depenetration.h"
#include "solver/dynamics/contact/margins.h"
#include "solver/dynamics/impact/drive.h"

namespace tumble {
namespace {

constexpr std::size_t kImpactWork = 2;  // An impact takes about as long as so many of the items of other loops.

}  // namespace

ImpactSolver::ImpactSolver(const StepContext& context, Bodies& bodies, const BroadPhase& pairs, ContactStore& contacts,
                           const Mechanisms& mechanisms, const Clusters& clusters, WeldBreaker& breaker)
    : context_(context),
      bodies_(bodies),
      pairs_(pairs),
      contacts_(contacts),
      mechanisms_(mechanisms),
      clusters_(clusters),
      breaker_(breaker),
      states_(bodies.size()),
      groups_(bodies.size()),
      any_concave_(bodies.ground() > bodies.scene_count ||
                   !std::ranges::all_of(bodies.traits, IsConvex, &Traits::collider)) {}

std::span<const int> ImpactSolver::Resolve() {
  const int partitions = context_.partitions;
  TUMBLE_ASSERT(entries_.Total(partitions) == 0);
  struck_[0].clear();
  history_.clear();
  ++rounds_;
  context_.ForEachPartition(contacts_.impact_candidates.Total(partitions),
                            [&](int partition) { DetectImpacts(partition); });
  for (int pass = 1; DistributePass(); ++pass) {
    const std::size_t count = kImpactWork * entries_[0].size();
    for (Entry& entry : entries_[0]) entry.pass = pass;
    history_.insert(history_.end(), entries_[0].begin(), entries_[0].end());
    entries_[0].clear();
    ++passes_;
    ForEachGroup(coupled_entries_, [this](std::span<Entry> group) { SolveCoupled(group); });
    context_.ForEachPartition(count, [&](int partition) {
      for (const Impact* impact : work_[partition].pass) SupportUntilImpact(partition, *impact);
      SolvePass(work_[partition].pass);
      RecordPass(partition, pass >= tuning::kInelasticPropagationPasses);
    });
    if (pass == tuning::kMaxPropagationPasses) break;
    if (pass % tuning::kSimultaneousImpactPasses == 0) ResolveSimultaneousImpacts(pass);
    context_.ForEachPartition(count, [&](int partition) {
      FindCandidates(partition, work_[partition].pass_bodies, true);
      DetectImpacts(partition);
    });
  }
  TUMBLE_ASSERT(contacts_.impact_candidates.Total(partitions) == 0);
  contacts_.impact_candidates[0].swap(postponed_);
  return struck_.Merged(partitions);
}

std::span<const int> ImpactSolver::ApplyDeltaVelocity(int body, Velocity delta_v, double seconds) {
  TUMBLE_ASSERT(bodies_.IsAwake(body) && seconds >= 0 && seconds <= context_.settings.step);
  const auto record = [&](const Jump& jump) {
    RecordDeltaVelocity(0, jump.body, jump.delta_v + bodies_.LimitVelocity(jump.body), seconds);
    UpdateMotionBounds(jump.body);
    FindCandidates(0, {&jump.body, 1}, false);
  };
  if (bodies_.InMechanism(body)) {
    std::ranges::for_each(mechanism_impact_.Strike(body, delta_v), record);
    return mechanisms_.Of(body)->bodies();
  }
  // Its supports hold it up until that moment, though the contact pass will see it leave at the start of the substep.
  delta_v += bodies_.WarmStart(body) *
             ((seconds - states_[body].correction.time) * bodies_.activity[body].multiplier / context_.settings.step);
  Velocity& velocity = bodies_.motion[body].velocity;
  delta_v = bodies_.properties[body].Limited(velocity + delta_v) - velocity;
  velocity += delta_v;
  record({body, delta_v});
  return {};
}

void ImpactSolver::FollowPath(int body, const Displacement& path, double seconds) {
  TUMBLE_ASSERT(bodies_.IsActive(body) && !states_[body].corrected);
  RecordDeltaVelocity(0, body, {}, seconds);
  states_[body].correction.shift = path;
  Displace(bodies_.motion[body].velocity, -seconds, states_[body].correction.shift);
  UpdateMotionBounds(body);
}

// An impulse j against the relative speed v, on the effective mass m, takes the energy j v - j² / 2m.
void ImpactSolver::ChargeFracture(const JointTraits& weld, double energy) {
  const std::array ends = {weld.a, weld.b};
  const Vec3 anchor = FrameOn(bodies_.CurrentPose(weld.a), weld.on_a).position;
  const auto arm_of = [&](int body) { return anchor - bodies_.motion[body].displacement.position; };
  const auto velocity_of = [&](int body) {
    return bodies_.motion[body].velocity.linear + Cross(bodies_.motion[body].velocity.angular, arm_of(body));
  };
  const Vec3 parting = velocity_of(weld.b) - velocity_of(weld.a);
  const double speed = Length(parting);
  if (weld.a == weld.b || speed == 0) return;
  std::array<Velocity, 2> responses{};
  double inverse_mass = 0;
  for (const int side : {0, 1}) {
    if (!bodies_.IsAwake(ends[side])) continue;
    const Vec3 direction = parting / (side == 0 ? speed : -speed);
    const Vec6 unit = {direction, Cross(arm_of(ends[side]), direction)};
    responses[side] = ResponseTo(bodies_, ends[side], unit);
    inverse_mass += Dot(unit, ToVec6(responses[side]));
  }
  if (inverse_mass == 0) return;
  const double left = weld.impact_time > 0 ? std::max(speed - weld.break_force * weld.impact_time * inverse_mass, 0.0)
                                           : std::sqrt(std::max(Square(speed) - 2 * energy * inverse_mass, 0.0));
  for (const int side : {0, 1}) {
    if (!bodies_.IsAwake(ends[side])) continue;
    const Velocity delta_v = responses[side] * ((speed - left) / inverse_mass);
    bodies_.motion[ends[side]].velocity += delta_v;
    RecordDeltaVelocity(0, ends[side], delta_v, states_[ends[side]].correction.time);
    UpdateMotionBounds(ends[side]);
  }
}

void ImpactSolver::ChargeStriker(int body, Vec3 direction, double energy) {
  const double speed = Dot(bodies_.motion[body].velocity.linear, direction);
  if (speed <= 0 || !bodies_.IsAwake(body) || bodies_.InMechanism(body)) return;
  const double left = std::sqrt(std::max(Square(speed) - 2 * energy * bodies_.mass[body].inverse_mass, 0.0));
  const Velocity delta_v = {bodies_.AllowedPart(body, direction * (left - speed)), {}};
  bodies_.motion[body].velocity += delta_v;
  RecordDeltaVelocity(0, body, delta_v, states_[body].correction.time);
  UpdateMotionBounds(body);
}

void ImpactSolver::ApplyCorrection(int body) {
  const Displacement shift = std::exchange(states_[body].correction.shift, {});
  bodies_.motion[body].displacement.position += shift.position;
  bodies_.motion[body].displacement.rotation += shift.rotation;
  if (Mechanism* mechanism = mechanisms_.Of(body)) mechanism->MarkTurned();
}

void ImpactSolver::BeginStep(int rate, bool has_other_rates) {
  if (!has_other_rates && rate == 1) return;
  std::erase_if(contacts_.impact_candidates.Merged(context_.partitions), [&](int index) {
    const Contact& contact = contacts_[index];
    const bool waits = RateOf(contact.multiplier) != rate;
    if (waits && contact.frozen == 0) waiting_.push_back(index);
    return waits;
  });
  // A body that has just been given fine steps cannot wait for a moment that is later than its step.
  for (int partition = 0; rate > 1 && partition < context_.partitions; ++partition) {
    for (const int body : corrected_[partition]) {
      if (RateOf(bodies_.activity[body].multiplier) == rate &&
          states_[body].correction.time > context_.settings.step / rate)
        states_[body].correction = {};
    }
  }
}

bool ImpactSolver::BeginRound(int round) {
  if (round >= tuning::kImpactRounds) {
    std::erase_if(contacts_.impact_candidates.Merged(context_.partitions), [&](int index) {
      const Contact& contact = contacts_[index];
      if (contact.points == 0) return true;
      const int extra = std::max(states_[contact.a].extra_rounds, states_[contact.b].extra_rounds);
      const bool waits = round >= tuning::kImpactRounds + extra;
      if (waits) waiting_.push_back(index);
      return waits;
    });
  }
  return contacts_.impact_candidates.Total(context_.partitions) > 0;
}

void ImpactSolver::ExtendRounds(std::span<const int> bodies, int round) {
  for (const int body : bodies) states_[body].extra_rounds = round + 1;
  extended_.insert(extended_.end(), bodies.begin(), bodies.end());
}

void ImpactSolver::EndStep(int rate) {
  for (const int body : extended_) states_[body].extra_rounds = 0;
  extended_.clear();
  std::vector<int>& candidates = contacts_.impact_candidates[0];
  SortUnique(waiting_);
  candidates.insert(candidates.end(), waiting_.begin(), waiting_.end());
  waiting_.clear();
  context_.ForEachPartition(corrected_.Total(context_.partitions), [&](int partition) {
    std::erase_if(corrected_[partition], [&](int body) {
      if (bodies_.IsAwake(body) && RateOf(bodies_.activity[body].multiplier) != rate) return false;
      ApplyCorrection(body);
      states_[body] = {};
      if (bodies_.has_properties()) bodies_.velocity_jumps[body] = {};
      return true;
    });
  });
}

// Lists the contacts of `struck` that may now be impacts, judged from their pairs without reading any row. With
// `skip_duplicates`, a pair of two bodies that both propagate the last pass is listed only by the lower one.
void ImpactSolver::FindCandidates(int partition, std::span<const int> struck, bool skip_duplicates) {
  std::vector<int>& pairs = work_[partition].pairs;
  const auto is_listed = [&](int body) { return skip_duplicates && states_[body].propagated_in == passes_; };
  pairs_.ListPairsOf(struck, is_listed, pairs);
  FilterInPlace(pairs, [this](int index) { return pairs_.pair(index).contact != kNone; });
  FilterInPlace(pairs, [&](int index) {
    const Pair& pair = pairs_.pair(index);
    const double speed =
        bodies_.ClosingSpeed(pair, pair.axis) + (bodies_.RotationSpeed(pair.a) + bodies_.RotationSpeed(pair.b));
    const ImpactState& a = states_[pair.a];
    const ImpactState& b = states_[pair.b];
    const double shift = Dot(pair.axis, b.correction.shift.position - a.correction.shift.position);
    const double min_gap = SeparationBound(bodies_, pair) + shift - (a.rotation_travel + b.rotation_travel);
    return min_gap <= 1.5 * speed * bodies_.StepOf(pair.a, pair.b, context_.settings) &&
           speed > MinClosingSpeed(context_.settings, bodies_, pair);
  });
  std::vector<int>& candidates = contacts_.impact_candidates[partition];
  for (const int index : pairs) {
    const int first = pairs_.pair(index).contact;
    candidates.push_back(first);
    if (!any_concave_) continue;
    for (int next = first; (next = contacts_[next].next) != kNone;) candidates.push_back(next);
  }
}

void ImpactSolver::DetectImpacts(int partition) {
  work_[partition].found.clear();
  contacts_.ForEachPrefetched(contacts_.impact_candidates[partition], std::identity(),
                              [&](int contact) { DetectImpact(partition, contact); });
  contacts_.impact_candidates[partition].clear();
}

inline void ImpactSolver::DetectImpact(int partition, int index) {
  const Contact& contact = contacts_[index];
  if (contact.points == 0) return;  // It has ended since it was listed.
  std::vector<Impact>& found = work_[partition].found;
  Impact& impact = found.emplace_back();
  const ImpactCorrection& a = states_[contact.a].correction;
  const ImpactCorrection& b = states_[contact.b].correction;
  if (!impact.Detect(context_.settings, bodies_, contacts_, index, a, b)) return found.pop_back();
  const bool blocks = PassOnDrives(bodies_, {states_[contact.a].drive, states_[contact.b].drive}, impact);
  const auto active = [&](int side) {
    return impact.inverse_mass[side] > 0 ? mechanisms_.RepresentativeOf(impact.body_ids[side]) : kNone;
  };
  entries_[partition].push_back(
      {contact.key(), index, {active(0), active(1)}, partition, static_cast<int>(found.size()) - 1, blocks});
}

// Sorts the impacts by contact, and gives each connected group of them to one partition. Returns whether there are any.
bool ImpactSolver::DistributePass() {
  std::vector<Entry>& entries = entries_.Merged(context_.partitions);
  if (entries.empty()) return false;
  std::ranges::sort(entries, {}, &Entry::key);
  entries.erase(std::ranges::unique(entries, {}, &Entry::key).begin(), entries.end());
  if (clusters_.capacity() > 0) PostponeSplitting(entries);
  if (any_concave_) EqualisePairTimes(entries);

  for (int partition = 0; partition < context_.partitions; ++partition) {
    work_[partition].pass.clear();
    work_[partition].pass_bodies.clear();
  }
  coupled_entries_.clear();
  const auto has_mechanism = [this](const Entry& entry) { return HasMechanism(entry); };
  const bool any_mechanism = !mechanisms_.all().empty() && std::ranges::any_of(entries, has_mechanism);
  if (context_.partitions == 1 && !any_mechanism) {
    for (const Entry& entry : entries) work_[0].pass.push_back(&ImpactOf(entry));
    return true;
  }
  GroupByBodies(entries);
  std::vector<int> coupled_groups;
  for (const Entry& entry : entries) {
    if (any_mechanism && HasMechanism(entry)) coupled_groups.push_back(GroupOf(entry));
  }
  SortUnique(coupled_groups);
  for (const Entry& entry : entries) {
    if (std::ranges::binary_search(coupled_groups, GroupOf(entry))) {
      coupled_entries_.push_back(entry);
    } else {
      work_[bodies_.partition[GroupOf(entry)]].pass.push_back(&ImpactOf(entry));
    }
  }
  return true;
}

void ImpactSolver::PostponeSplitting(std::vector<Entry>& entries) {
  std::erase_if(entries, [this](const Entry& entry) {
    const double depth = breaker_.CrumbleDepth(ImpactOf(entry));
    return depth > 0 &&
           AllowOverlap(contacts_, entry.contact, context_.settings.StepAt(contacts_[entry.contact].multiplier), depth);
  });
  coupled_.clear();
  for (const Entry& entry : entries) coupled_.push_back(&ImpactOf(entry));
  breaker_.CheckImpacts(coupled_, 0);
  if (!breaker_.AnySplitting()) return;
  std::erase_if(entries, [this](const Entry& entry) {
    const auto [a, b] = ImpactOf(entry).body_ids;
    const bool waits = breaker_.IsSplitting(a) || breaker_.IsSplitting(b);
    if (waits) postponed_.push_back(entry.contact);
    return waits;
  });
}

bool ImpactSolver::HasMechanism(const Entry& entry) const {
  return contacts_[entry.contact].colour == ContactStore::kJointed;
}

// A mechanism's bodies must all be corrected for one time, or its joints would open. So the group takes the earliest.
void ImpactSolver::SolveCoupled(std::span<const Entry> entries) {
  coupled_.clear();
  for (const Entry& entry : entries) coupled_.push_back(&ImpactOf(entry));
  std::erase_if(coupled_, [&, all = coupled_](const Impact* impact) { return Crushes(bodies_, *impact, all); });
  if (coupled_.empty()) return;
  const double time = std::ranges::min(coupled_, {}, &Impact::time)->time;
  const bool must_propagate = std::ranges::any_of(coupled_, &Impact::must_propagate);
  for (const Jump& jump : mechanism_impact_.Solve(coupled_, tuning::kImpactIterations, 1))
    RecordJump(0, jump, time, must_propagate);
  for (Impact* impact : coupled_) {
    impact->time = time;
    if (log_.enabled()) Log(0, *impact, 2 * passes_);
  }
}

// Gives all of a pair's impacts the time of the earliest. A concave pair's contacts may form a wedge, whose large
// impulses nearly cancel. At different times their corrections would not cancel, and would move the bodies far.
void ImpactSolver::EqualisePairTimes(std::span<const Entry> entries) {
  by_pair_.clear();
  for (const Entry& entry : entries) by_pair_.push_back(&ImpactOf(entry));
  std::ranges::sort(by_pair_, {}, [](const Impact* impact) { return std::pair(impact->body_ids, impact->time); });
  for (std::size_t i = 1; i < by_pair_.size(); ++i) {
    if (by_pair_[i]->body_ids == by_pair_[i - 1]->body_ids) by_pair_[i]->time = by_pair_[i - 1]->time;
  }
}

void ImpactSolver::GroupByBodies(std::span<const Entry> entries) {
  for (const Entry& entry : entries) {
    for (const int body : entry.bodies) {
      if (body != kNone) groups_.MakeSet(body);
    }
  }
  for (const Entry& entry : entries) {
    if (entry.bodies[0] != kNone && entry.bodies[1] != kNone) groups_.Unite(entry.bodies[0], entry.bodies[1]);
  }
}

// A body that tips onto another edge rests on the old one until then, though the contact pass will see that one lift at
// the start of the substep. Its velocity is also that of the middle of the last step. This adds the missing support.
inline void ImpactSolver::SupportUntilImpact(int partition, const Impact& impact) {
  const Contact& contact = contacts_[impact.contact_index];
  const int lone = contacts_.LoneBodyOf(contact);
  if (lone == kNone || states_[lone].corrected || !contacts_.RowOf(impact.contact_index).IsLoaded(contact.points))
    return;
  const double steps = 0.5 + std::max(impact.time, 0.0) * contact.multiplier / context_.settings.step;
  const std::array<Vec6, 2> impulses = contacts_.ImpulsesOf(impact.contact_index);
  for (const int side : {0, 1}) {
    const int body = impact.body_ids[side];
    if (!bodies_.IsActive(body)) continue;
    const Velocity delta_v = contacts_.ResponseOf(impact.contact_index, side, impulses[side] * steps);
    bodies_.motion[body].velocity += delta_v;
    RecordDeltaVelocity(partition, body, delta_v, impact.time);
  }
}

// Gauss-Seidel that revisits only the impacts whose bodies have changed. `clock` counts the solves.
void ImpactSolver::SolvePass(std::span<Impact* const> pass) {
  bool changed = true;
  int clock = 0;
  for (int iteration = 0; changed && iteration < tuning::kImpactIterations; ++iteration) {
    changed = false;
    for (Impact* impact : pass) {
      const auto [a, b] = impact->body_ids;
      if (impact->solved_at > std::max(states_[a].changed_at, states_[b].changed_at)) continue;
      impact->solved_at = ++clock;
      if (!impact->Solve(bodies_)) continue;
      changed = true;
      for (const int side : {0, 1}) {
        if (impact->inverse_mass[side] > 0) states_[impact->body_ids[side]].changed_at = clock;
      }
    }
  }
}

inline void ImpactSolver::RecordJump(int partition, const Jump& jump, double time, bool must_propagate) {
  RecordDeltaVelocity(partition, jump.body, jump.delta_v, time);
  ImpactState& state = states_[jump.body];
  state.must_propagate = state.must_propagate || must_propagate;
  if (std::exchange(state.pass, passes_) != passes_) work_[partition].pass_bodies.push_back(jump.body);
}

// Records the pass's velocity changes, and leaves in `pass_bodies` the bodies that propagate it further.
void ImpactSolver::RecordPass(int partition, bool may_stop_early) {
  Work& work = work_[partition];
  for (const Impact* impact : work.pass) {
    for (const int side : {0, 1}) {
      if (impact->inverse_mass[side] == 0) continue;
      if (any_concave_) CountTumble(impact->body_ids[side], impact->body_ids[1 - side]);
      RecordJump(partition, {impact->body_ids[side], impact->DeltaVelocityOf(bodies_, side)}, impact->time,
                 impact->must_propagate);
      if (LengthSquared(impact->drives[side]) > 0) states_[impact->body_ids[side]].drive = impact->drives[side];
    }
  }
  if (log_.enabled()) {
    for (const Impact* impact : work.pass) Log(partition, *impact, 2 * passes_);
  }
  for (const int body : work.pass_bodies) {
    ImpactState& state = states_[body];
    if (bodies_.has_properties())
      RecordDeltaVelocity(partition, body, bodies_.LimitVelocity(body), state.correction.time);
    UpdateMotionBounds(body);
    state.changed_at = 0;
    if (!may_stop_early || state.must_propagate || bodies_.activity[body].in_large_island == 0)
      state.propagated_in = passes_;
    if (std::exchange(state.round, rounds_) != rounds_) struck_[partition].push_back(body);
  }
  std::erase_if(work.pass_bodies, [&](int body) { return states_[body].propagated_in != passes_; });
}

// Counts at most one impact in each step. See tuning::kTumblingImpacts.
inline void ImpactSolver::CountTumble(int body, int struck) {
  std::uint8_t& impacts = bodies_.activity[body].impacts;
  const Traits& other = bodies_.traits[struck];
  if (impacts < tuning::kTumblingImpacts && !states_[body].corrected && other.role == Role::kFixed &&
      !IsConvex(other.collider) && IsPolytope(bodies_.traits[body].collider))
    ++impacts;
}

void ImpactSolver::UpdateMotionBounds(int body) {
  bodies_.UpdateSurfaceSpeed(body);
  states_[body].rotation_travel = Length(states_[body].correction.shift.rotation) * bodies_.mass[body].max_extent;
}

// `delta_v` must already be in the body's velocity. Keeps it out of the warm start, and updates the correction.
void ImpactSolver::RecordDeltaVelocity(int partition, int body, const Velocity& delta_v, double time) {
  TUMBLE_ASSERT(bodies_.IsActive(body));
  bodies_.free_velocity[body] += delta_v;
  ImpactCorrection& correction = states_[body].correction;
  Displace(delta_v, -time, correction.shift);
  correction.time = std::max(correction.time, time);
  if (!std::exchange(states_[body].corrected, true)) corrected_[partition].push_back(body);
  if (bodies_.has_properties())
    bodies_.velocity_jumps[body] = {bodies_.velocity_jumps[body].delta_v + delta_v, correction.time};
}

// `order` is even for a propagation pass, and odd for a simultaneous impact, which comes between two passes.
void ImpactSolver::Log(int partition, const Impact& impact, std::int64_t order) {
  const auto [a, b] = impact.body_ids;
  log_.Add(partition, order, impact, {&states_[a].correction, &states_[b].correction});
}

}  // namespace tumble
