#include "solver/dynamics/stepper.h"

#include <algorithm>
#include <utility>

#include "solver/dynamics/contact/depenetration.h"
#include "solver/dynamics/island/rest_tracker.h"

namespace tumble {

Stepper::Stepper(World& world, Script script)
    : world_(world),
      updater_(context_, bodies_, world.shapes.surfaces, world.pairs, contacts_, joints_, world.journal, awake_set_),
      keyed_(context_, bodies_, world.pairs, joints_, world.journal, std::move(script.keyed)),
      forces_(context_, bodies_, clusters_, world.journal, awake_set_, std::move(script.influences),
              std::move(script.impulses), std::move(script.gravity_keys)),
      steering_(context_, bodies_, world.pairs, contacts_, joints_, clusters_, world.journal, awake_set_,
                std::move(script.targets), world.targets) {
  for (int body = 0; body < bodies_.scene_count; ++body) {
    if (bodies_.IsConveyor(body)) conveyors_.push_back(body);
  }
}

Fault Stepper::Start(const std::stop_token& stop) {
  TUMBLE_ASSERT(context_.steps == 0 && contacts_.size() == 0);
  for (int body = 0; body < bodies_.scene_count; ++body) {
    if (bodies_.IsAwake(body)) WakeJoinedTo(body);
  }
  welder_.Merge(true);
  UpdateMechanisms();
  for (int body = 0; body < bodies_.ground(); ++body) updater_.RequestAfterShift(body, {});
  ListMoved();
  const Fault fault = updater_.Update(stop);
  SortUnique(contacts_.impact_candidates[0]);
  updater_.ForgetSpeeds();
  world_.journal.new_probes.clear();
  return fault;
}

Fault Stepper::StepFrame(double start_time, double end_time, const std::function<void()>& between,
                         const std::stop_token& stop) {
  const int substeps = context_.settings.substeps;
  partitioner_.Update(islands_.roots());
  for (const int body : conveyors_)
    world_.journal.RecordDrive(body, context_.steps, Length(bodies_.surfaces[body].conveyor));
  const auto time_at = [&](int index) {
    return index == substeps ? end_time : start_time + index * context_.settings.step;
  };
  for (int index = 0; index < substeps; ++index) {
    if (stop.stop_requested()) return {StatusCode::kCancelled};
    if (index > 0) between();
    if (const Fault fault = Substep(index, {start_time, end_time}, {time_at(index), time_at(index + 1)}, stop))
      return fault;
  }
  SortUnique(contacts_.impact_candidates.Merged(context_.partitions));  // A checkpoint must not depend on partitions.
  awake_set_.ForEachPartition([this](std::span<const int> awake) { TrackRest(context_, bodies_, awake); });
  UpdateMembers();
  if (kAssertsEnabled) ValidateWorld(world_, awake_set_);
  return {};
}

// `index` counts from the start of the frame.
Fault Stepper::Substep(int index, Interval frame, Interval substep, const std::stop_token& stop) {
  const StepSettings& settings = context_.settings;
  TUMBLE_ASSERT(index == context_.steps % settings.substeps);
  const bool tick = index % settings.tick_steps == 0;

  bodies_.loads_applied = false;

  UpdateJoints(tick);

  // 1. Keys: take back and release the bodies that are due, and give the keyed ones the velocity to reach their next
  // pose.
  ReturnDue(substep.begin);
  keyed_.EmitDue(updater_);
  const bool released = ReleaseDue();
  const std::span<const int> keyed = keyed_.SetVelocities(frame, substep, updater_);
  for (const Release& release : context_.Due(bodies_.releases)) WakeJoinedTo(release.body);
  for (const int body : keyed) {
    WakeJoinedTo(body);
    // Between frames, the pieces of a body that turns are not quite in place.
    if (index == 0 && context_.steps > 0) welder_.BreakTornWelds(body);
  }
  breaker_.CheckKeyed(keyed);
  SplitClusters();

  // 2. Broken joints: bodies whose joint broke in the last substep may collide from this one on.
  for (const JointBreak& event : context_.Due(joints_.breaks)) {
    const JointTraits& joint = joints_.traits[event.joint];
    if (joint.disables_collision) updater_.RequestAfterBreak(joint.a, joint.b);
  }
  UpdateMechanisms();
  schedule_.UpdateBonds(mechanisms_);
  UpdateMechanisms();

  // 3. On a tick: choose each island's substep multiplier, freeze islands at rest, and reduce initial overlaps.
  if (tick) {
    islands_.Update(index == 0);
    watch_.ProbeAnchored(keyed);
    Depenetrate(settings, bodies_, contacts_, joints_, updater_);
  } else {
    islands_.BeginSubstep();
  }

  // 4. Forces: if any body feels more than plain gravity, work out how each would move if it touched nothing.
  const bool pushed = forces_.BeginSubstep(tick);
  bodies_.loads_applied = steering_.BeginSubstep() || pushed || released;
  for (const int body : steering_.steered()) forces_.Forget(body);
  for (const Release& release : context_.Due(bodies_.releases)) forces_.Forget(release.body);
  if (bodies_.loads_applied) forces_.IntegrateAwake();
  if (tick && !keyed_.all().empty()) islands_.SumLoads();

  // 5. Contact updates, for the bodies that would use up their margins.
  updater_.RequestIfDue(keyed, 1);
  updater_.RequestAwakeIfDue(1);
  if (const Fault fault = BeginSteps(1, keyed, stop)) return fault;

  // 6. The scene's impulses, which may split a cluster.
  if (const Fault fault = ApplyImpulses(stop)) return fault;

  // 7. Impacts and integration, once for most islands and in fine steps for the others.
  if (const Fault fault = StepIslands(keyed, stop)) return fault;
  forces_.RestoreSpeedLimits();
  impacts_.log().EndSubstep();

  // 8. Welds: break those that their steady loads overload.
  breaker_.CheckSteadyLoads(forces_, tick);
  if (breaker_.AnySplitting()) {
    if (const Fault fault = SplitAndUpdateContacts(stop)) return fault;
  }
  UpdateMechanisms();
  breaker_.TakeFractured();  // A jerk has already taken their energy.
  steering_.EndSubstep();
  contacts_.Recycle(context_);
  updater_.ForgetSpeeds();
  world_.journal.new_probes.clear();
  ++context_.steps;
  return {};
}

// Starts, changes and ends the joints that are due, and merges the welds that have become ready. Between ticks it looks
// only at those that have just started, or whose bodies have just been released.
void Stepper::UpdateJoints(bool tick) {
  if (joints_.size() == 0) return;
  std::vector<int> fresh = schedule_.ApplyDue();
  SplitClusters();
  if (tick) return welder_.Merge();
  for (const Release& release : context_.Due(bodies_.releases, 1))
    std::ranges::copy(joints_.of_member[release.body], std::back_inserter(fresh));
  welder_.MergeAmong(fresh);
}

void Stepper::ReturnDue(double time) {
  for (const Return& event : context_.Due(bodies_.returns)) {
    forces_.Forget(event.body);
    welder_.Unmerge(event.body);
    keyed_.ReturnToKeys(event, time, updater_, awake_set_);
  }
  for (const Return& event : context_.Due(bodies_.returns)) {
    WakeJoinedTo(event.body);
    welder_.BreakTornWelds(event.body);
  }
}

// Returns whether any body was released. Its bonds are merged at once, since solving them as joints would be slow.
bool Stepper::ReleaseDue() {
  if (!keyed_.ReleaseDue(updater_, awake_set_, impacts_)) return false;
  const auto is_bond = [this](int joint) { return joints_.BondOf(joint) != nullptr; };
  std::vector<int> joints;
  for (const Release& release : context_.Due(bodies_.releases)) {
    if (context_.steps > 0 && !FindKeyed(keyed_.all(), release.body).deformer) welder_.BreakTornWelds(release.body);
  }
  for (const Release& release : context_.Due(bodies_.releases)) {
    const std::span<const int> own = joints_.of_member[release.body];
    if (std::ranges::none_of(own, is_bond)) continue;
    if (context_.steps > 0) updater_.RequestAfterSplit(release.body, true);  // Rubble keeps its overlaps.
    impacts_.ApplyCorrection(release.body);
    joints.insert(joints.end(), own.begin(), own.end());
  }
  welder_.MergeAmong(joints);
  return true;
}

Fault Stepper::ApplyImpulses(const std::stop_token& stop) {
  for (forces_.CheckImpulses(breaker_); breaker_.AnySplitting(); forces_.CheckImpulses(breaker_, &pieces_)) {
    if (const Fault fault = SplitAndUpdateContacts(stop)) return fault;
  }
  const std::span<const int> struck = forces_.ApplyImpulses(impacts_);
  ChargeFractures();
  return UpdateContactsOfStruck(struck, stop);
}

void Stepper::ChargeFractures() {
  for (const int weld : breaker_.TakeFractured())
    impacts_.ChargeFracture(joints_.traits[weld], FractureEnergy(joints_, weld));
  for (const auto& [body, direction, energy] : breaker_.TakeDebts()) impacts_.ChargeStriker(body, direction, energy);
}

// Updates the contacts of the islands that begin a step now, which are those of at least `min_rate`.
Fault Stepper::BeginSteps(int min_rate, std::span<const int> keyed, const std::stop_token& stop) {
  for (int rate = std::max(min_rate, 2); rate <= kMaxRate; rate *= 2) {
    if ((awake_set_.Rates() & rate) != 0) updater_.RequestAwakeIfDue(rate);
  }
  for (const int body : min_rate > 1 ? keyed : std::span<const int>()) {  // A keyed body has no fine steps of its own.
    contacts_.ForEachOf(body, [&](int, int other) {
      if (RateOf(awake_set_.MultiplierOf(other)) >= min_rate) updater_.Request(other);
    });
  }
  if (const Fault fault = UpdateContacts(stop)) return fault;
  updater_.RaiseMultipliers(min_rate);
  if (const Fault fault = UpdateContacts(stop)) return fault;
  forces_.LiftSpeedLimits(min_rate, keyed, contacts_, joints_);
  balance_.Solve(awake_set_.TakeStarting(min_rate, kMaxRate));
  return {};
}

// Block time steps, as in stellar dynamics (Makino, 1991). The clock counts the finest possible steps. An island moves
// only when its step ends, so a finer one never sees it in the future. If the two meet in between, the coarser one
// catches up.
Fault Stepper::StepIslands(std::span<const int> keyed, const std::stop_token& stop) {
  const auto set_clock = [&](int clock) {
    const double fraction = static_cast<double>(clock) / kMaxRate;
    if (std::exchange(context_.fraction, fraction) != fraction) keyed_.MoveTo(fraction);
  };
  const auto alignment = [](int clock) { return clock == 0 ? kMaxRate : clock & -clock; };
  updater_.RaiseMultipliers(1);  // For the bodies that the scene's impulses have struck.
  if (const Fault fault = UpdateContacts(stop)) return fault;
  for (int clock = 0; clock < kMaxRate;) {
    if (clock > 0) {
      set_clock(clock);
      watch_.Update(kMaxRate / alignment(clock));
      if (const Fault fault = BeginSteps(kMaxRate / alignment(clock), keyed, stop)) return fault;
    }
    const int finest = static_cast<int>(std::bit_floor(awake_set_.Rates() | 1U));
    clock += std::min(kMaxRate / finest, alignment(clock));
    // The clock of a rate that no island has must read as if one had, in case an island is promoted to it.
    for (int rate = kMaxRate / alignment(clock); rate <= kMaxRate; rate *= 2) ClockOf(rate) = clock - kMaxRate / rate;
    for (int rate = kMaxRate / alignment(clock); rate <= kMaxRate; rate *= 2) {
      if (rate == 1 || (awake_set_.Rates() & rate) != 0) {
        set_clock(ClockOf(rate));
        if (const Fault fault = ResolveImpacts(rate, stop)) return fault;
        balance_.Solve(awake_set_.TakeStarting(rate, rate));
        integrator_.Step(rate, keyed);
        UpdateMechanisms();
        forces_.EndStep(rate);
      }
      ClockOf(rate) = clock;
    }
  }
  clocks_ = {};
  set_clock(0);
  keyed_.MoveToTargets();
  watch_.Update(1);
  return {};
}

void Stepper::SplitClusters() {
  if (!breaker_.AnySplitting()) return;
  const std::vector<int> splitting = breaker_.TakeSplitting();
  for (const int index : splitting) {
    if (!clusters_[index].IsAnchored()) impacts_.ApplyCorrection(clusters_[index].body);
  }
  watch_.ForgetCarriers();
  pieces_ = welder_.Split(splitting, breaker_.TakeDeflecting());
  SortUnique(pieces_);
}

Fault Stepper::SplitAndUpdateContacts(const std::stop_token& stop) {
  SplitClusters();
  UpdateMechanisms();
  for (const int& piece : pieces_) {
    if (bodies_.loads_applied && bodies_.IsAwake(piece)) forces_.Integrate({&piece, 1});
  }
  return UpdateContacts(stop);
}

// A member is settled only while its carrier is, and while it is slow itself.
void Stepper::UpdateMembers() {
  if (clusters_.capacity() == 0) return;
  for (const int carrier : awake_set_.Awake()) {
    if (!clusters_.IsCarrier(carrier)) continue;
    clusters_.UpdateMembers(carrier);
    for (const int member : clusters_.MembersOf(carrier)) {
      double& since = bodies_.state[member].settled_since;
      const bool fast = Length(bodies_.motion[member].velocity.linear) > context_.settings.settle_speed;
      since = std::max({since, bodies_.state[carrier].settled_since, fast ? context_.EarliestRest() - 1 : 0});
    }
  }
  ListMoved();
}

void Stepper::ListMoved() {
  moved_ = welder_.TakeRegrouped();
  for (const int& body : awake_set_.Awake()) std::ranges::copy(clusters_.MembersOf(body), std::back_inserter(moved_));
  SortUnique(moved_);
}

void Stepper::WakeJoinedTo(int body) {
  joints_.ForEachJoinedTo(body, [&](int other) { awake_set_.Join(body, other); });
}

void Stepper::UpdateMechanisms() {
  if (mechanisms_.Update()) awake_set_.InvalidateLists();
}

// New contacts may wake bodies, which then need their unconstrained motion too.
Fault Stepper::UpdateContacts(const std::stop_token& stop) {
  Fault fault = updater_.Update(stop);
  while (!fault && CatchUp()) fault = updater_.Update(stop);
  const std::span<const int> woken = awake_set_.TakeWoken();
  if (bodies_.loads_applied) forces_.Integrate(woken);
  return fault;
}

// Moves the islands that have joined a finer one to that one's time, at their current velocities. One that would hit
// something on the way stays where it is, and so falls behind by less than its step. Returns whether any has moved.
bool Stepper::CatchUp() {
  const std::vector<AwakeSet::Promotion> promotions = awake_set_.TakePromotions();
  bool any = false;
  for (auto first = promotions.begin(); first != promotions.end();) {
    const auto last =
        std::find_if(first, promotions.end(), [&](const auto& next) { return next.group != first->group; });
    const std::span group(std::exchange(first, last), last);
    const auto lag_of = [&](const AwakeSet::Promotion& promotion) {
      const int behind = ClockOf(RateOf(bodies_.activity[promotion.body].multiplier)) - ClockOf(promotion.old_rate);
      return behind * context_.settings.step / kMaxRate;
    };
    bool is_clear = true;
    for (const AwakeSet::Promotion& promotion : group) {
      const double lag = lag_of(promotion);
      contacts_.ForEachOf(promotion.body, [&](int index, int) {
        const RowView row = contacts_.RowOf(index);
        is_clear = is_clear && (lag <= 0 || !contacts_.Closes(contacts_[index], row, 2 * row.closing_speed(), lag));
      });
    }
    for (const AwakeSet::Promotion& promotion : group) {
      const double lag = lag_of(promotion);
      if (!is_clear || lag == 0 || !bodies_.IsAwake(promotion.body)) continue;
      impacts_.ApplyCorrection(promotion.body);
      integrator_.Coast(promotion.body, lag);
      updater_.Request(promotion.body);
      any = true;
    }
  }
  return any;
}

// Within this same substep, a struck body may reach something that it has no contact with yet.
Fault Stepper::UpdateContactsOfStruck(std::span<const int> bodies, const std::stop_token& stop) {
  if (bodies.empty()) return {};
  if (bodies_.loads_applied) forces_.Integrate(bodies);
  updater_.RequestStruckIfDue(bodies);
  return UpdateContacts(stop);
}

Fault Stepper::ResolveImpacts(int rate, const std::stop_token& stop) {
  impacts_.BeginStep(rate, awake_set_.Rates() > 1);
  for (int round = 0; impacts_.BeginRound(round); ++round) {
    if (const Fault fault = UpdateContactsOfStruck(impacts_.Resolve(), stop)) return fault;
    if (!breaker_.AnySplitting()) continue;
    if (const Fault fault = SplitAndUpdateContacts(stop)) return fault;
    impacts_.ExtendRounds(pieces_, round);  // This ends, since there are only so many welds.
  }
  ChargeFractures();
  impacts_.EndStep(rate);
  return {};
}

void ValidateWorld(const World& world, const AwakeSet& awake_set) {
  const Bodies& bodies = world.bodies;
  const ContactStore& contacts = world.contacts;
  int contacts_seen = 0;
  for (int body = 0; body < bodies.size(); ++body) {
    const int multiplier = awake_set.MultiplierOf(body);
    TUMBLE_ASSERT(multiplier == (bodies.IsAwake(body) ? bodies.activity[body].multiplier : 0));
    if (!bodies.IsActive(body)) continue;
    const auto in_step = [&](int other) {
      return !bodies.IsActive(other) || awake_set.MultiplierOf(other) == multiplier;
    };
    world.joints.ForEachJoinedTo(body, [&](int other) { TUMBLE_ASSERT(in_step(other)); });
    std::uint64_t colours = 0;
    contacts.ForEachOf(body, [&](int index, int other) {
      const Contact& contact = contacts[index];
      TUMBLE_ASSERT(std::minmax(contact.a, contact.b) == std::minmax(body, other) && contact.points > 0);
      TUMBLE_ASSERT(in_step(other) && multiplier == (contact.frozen != 0 ? 0 : contact.multiplier));
      TUMBLE_ASSERT((colours >> contact.colour & 1U) == 0 && contact.partition < world.context.partitions);
      TUMBLE_ASSERT((contact.colour == ContactStore::kJointed) ==
                    (bodies.InMechanism(body) || bodies.InMechanism(other)));
      if (!ContactStore::IsShared(contact.colour)) colours |= 1ULL << contact.colour;
      const ContactStore::Colour& colour = contacts.ColoursOf(contact.partition, multiplier)[contact.colour];
      TUMBLE_ASSERT(colour[ClassOf(contact.points)].contacts()[contact.slot] == index);
      if (body < other || !bodies.IsActive(other)) ++contacts_seen;
    });
    if (!bodies.InMechanism(body)) {  // A warm start that no contact accounts for would act for ever.
      const Vec6 own = ToVec6(contacts.WarmStartOn(body));
      const Vec6 stray = ToVec6(bodies.motion[body].velocity - bodies.free_velocity[body]) - own;
      const Vec6 velocity = ToVec6(bodies.motion[body].velocity);
      TUMBLE_ASSERT(bodies.HasDiverged(body) ||
                    Dot(stray, stray) <= 1e-12 * (1 + Dot(own, own) + Dot(velocity, velocity)));
    }
    TUMBLE_ASSERT(std::popcount(colours) == contacts.CountOf(body));
  }
  TUMBLE_ASSERT(contacts_seen == contacts.size());  // Every contact is in the list of exactly one pair.
  TUMBLE_ASSERT(std::ranges::is_sorted(bodies.releases, {}, &Release::at));
  TUMBLE_ASSERT(std::ranges::is_sorted(world.joints.breaks, {}, &JointBreak::at));
}

}  // namespace tumble
