#include "solver/dynamics/contact/contact_updater.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "solver/dynamics/contact/margins.h"

namespace tumble {
namespace {

constexpr int kBodiesPerBatch = 32;  // Few enough that their pairs stay in the cache until they are tested.

}  // namespace

ContactUpdater::ContactUpdater(const StepContext& context, Bodies& bodies, std::span<const Surface> surfaces,
                               BroadPhase& pairs, ContactStore& contacts, const Joints& joints, Journal& journal,
                               AwakeSet& awake_set)
    : context_(context),
      bodies_(bodies),
      surfaces_(surfaces),
      pairs_(pairs),
      contacts_(contacts),
      joints_(joints),
      awake_set_(awake_set),
      committer_(context, bodies, pairs, contacts, journal, awake_set),
      reasons_(bodies.size()),
      shifts_(bodies.size()),
      sweep_velocities_(bodies.size()) {}

void ContactUpdater::Request(int body) {
  TUMBLE_ASSERT(bodies_.partition[body] < context_.partitions);
  if (reasons_[body] != Reason::kNotRequested) return;
  reasons_[body] = Reason::kMoved;
  requested_[bodies_.partition[body]].push_back(body);
}

// For other bodies, and for debris.
std::array<ContactUpdater::Phase, 2> ContactUpdater::Phases() const {
  const int index = context_.IndexInFrame();
  const auto phase = [&](const UpdateRules& rules) {
    const bool checks_creep = index == rules.CreepStep(context_.settings) && context_.fraction == 0;
    return Phase{rules.UntilUpdate(context_.settings, index), checks_creep ? rules.creep_tolerance : kInfiniteDistance};
  };
  return {phase(RulesFor(false)), phase(RulesFor(true))};
}

[[gnu::flatten]] void ContactUpdater::RequestIfDue(std::span<const int> bodies, int rate) {
  std::array<Phase, 2> phases = Phases();
  if (rate > 1 || context_.IndexInFrame() % context_.settings.tick_steps != 0) {
    for (Phase& phase : phases) phase.until_update = context_.settings.step / rate;
  }
  for (const int body : bodies) {
    const Activity& activity = bodies_.activity[body];
    const auto [seconds, max_creep] = phases[activity.is_debris];
    const double travelled = bodies_.state[body].travel - activity.travel_at_update;
    const bool crept = max_creep < kInfiniteDistance && travelled > max_creep * bodies_.traits[body].size;
    const bool always = (activity.is_fast | activity.updates_every_substep) != 0;
    if (!bodies_.HasMarginFor(body, seconds) || crept || always) Request(body);
  }
}

void ContactUpdater::RequestAwakeIfDue(int rate) {
  const double step = context_.settings.step / rate;
  awake_set_.ForEachPartitionAt(rate, [&](std::span<const int> bodies) {
    RequestIfDue(bodies, rate);
    if (!bodies_.loads_applied) return;
    for (const int body : bodies) {
      const UnconstrainedMotion& motion = bodies_.unconstrained[body];
      if (motion.is_held || !bodies_.IsLoaded(body)) continue;
      const BodyState& state = bodies_.state[body];
      // The sums of the components bound the lengths, and need no roots.
      const double gain =
          Dot(Abs(motion.delta_v.linear) + Abs(motion.delta_v.angular) * bodies_.mass[body].max_extent, Replicate(1));
      const double ahead = (state.surface_speed + gain / rate) * step;
      if (state.travel + ahead > bodies_.activity[body].travel_limit) Request(body);
    }
  });
}

void ContactUpdater::RequestStruckIfDue(std::span<const int> bodies) {
  for (const int body : bodies) {
    TUMBLE_ASSERT(bodies_.IsAwake(body));
    const double step = bodies_.StepOf(body, context_.settings);
    bool safe = bodies_.HasMarginFor(body, step) && bodies_.activity[body].updates_every_substep == 0;
    if (bodies_.activity[body].is_fast != 0) {
      const Velocity& now = bodies_.motion[body].velocity;
      const double change = Length(now.linear - sweep_velocities_[body].linear) +
                            Length(now.angular - sweep_velocities_[body].angular) * bodies_.mass[body].max_extent;
      safe = safe && change * step <= tuning::kSweepTolerance / 2 * bodies_.traits[body].size;
    }
    if (safe) continue;
    Request(body);
    reasons_[body] = std::max(reasons_[body], Reason::kStruck);
  }
}

// The contacts that showed the need were built for a longer step, so their bodies are updated again.
void ContactUpdater::RaiseMultipliers(int min_rate) {
  std::ranges::sort(too_fast_, std::greater());
  const auto waits = [&](const std::pair<int, int>& entry) {
    return RateOf(bodies_.activity[entry.second].multiplier) < min_rate;
  };
  for (const auto& [multiplier, body] : too_fast_) {
    if (!bodies_.IsAwake(body) || waits({multiplier, body})) continue;
    Activity& activity = bodies_.activity[body];
    activity.needed_multiplier = static_cast<std::int16_t>(std::max<int>(activity.needed_multiplier, multiplier));

    if (activity.multiplier < multiplier) awake_set_.Raise({body}, multiplier);
    const double max_margin = RulesFor(activity.is_debris != 0).max_margin * bodies_.traits[body].size;
    if (activity.travel_limit - activity.travel_at_update > max_margin) Request(body);
  }
  std::erase_if(too_fast_, std::not_fn(waits));
}

void ContactUpdater::RequestAfterShift(int body, Vec3 shift) {
  Request(body);
  reasons_[body] = std::max(reasons_[body], Reason::kShifted);
  shifts_[body] = shift;
}

void ContactUpdater::RequestAfterSplit(int body, bool crumbled) {
  RequestAfterShift(body, {});
  reasons_[body] = crumbled ? Reason::kShattered : Reason::kSplit;
}

void ContactUpdater::RequestAfterBreak(int a, int b) {
  if (!bodies_.IsActive(a)) std::swap(a, b);
  if (!bodies_.IsActive(a) || a == b) return;  // A weld broke within a cluster.
  Request(a);
  if (joints_.DisablesCollision(a, b)) return;
  if (const int pair = pairs_.Admit(a, b); pair != kNone) pairs_.pair(pair).joint_just_broke = 1;
}

void ContactUpdater::Detach(int body) {
  TUMBLE_ASSERT(bodies_.traits[body].role != Role::kFixed);
  if (pairs_.EdgesOf(body).empty()) return;
  for (const PairEdge& edge : pairs_.EdgesOf(body)) {
    Pair& pair = pairs_.pair(edge.pair);
    pair.clearance = Pair().clearance;
    pair.max_drift = 0;
    if (pair.contact != kNone && bodies_.IsActive(edge.other)) awake_set_.Wake(edge.other);
  }
  AddBuilders();
  for (const PairEdge& edge : pairs_.EdgesOf(body)) builders_[0].EndContacts(edge.pair);
  builders_[0].Flush();
  committer_.Post(0, builders_[0].pending());
  committer_.Commit(builders_, 0);
  for (const PairEdge& edge : pairs_.EdgesOf(body)) TUMBLE_ASSERT(pairs_.pair(edge.pair).contact == kNone);
}

void ContactUpdater::Remove(int body) {
  Detach(body);
  pairs_.Remove(body);
}

Fault ContactUpdater::Update(const std::stop_token& stop) {
  const std::size_t count = requested_.Total(context_.partitions);
  if (count == 0) return {};
  if (const Fault fault = AssignMargins(count)) return fault;
  const auto are_joined = [this](int a, int b) { return joints_.DisablesCollision(a, b); };
  if (const int body = pairs_.Update(context_.pool, stop, are_joined); body != kNone)
    return {StatusCode::kTooCrowded, body};

  phases_ = Phases();
  AddBuilders();
  TestRequested(count, stop);
  if (stop.stop_requested()) return {StatusCode::kCancelled};
  for (int partition = 0; partition < context_.partitions; ++partition) {
    for (const int body : requested_[partition]) {
      if (std::exchange(reasons_[body], Reason::kNotRequested) >= Reason::kShifted) shifts_[body] = {};
    }
    requested_[partition].clear();
    AppendAndClear(too_fast_, builders_[partition].pending().too_fast);
  }
  TUMBLE_ASSERT(requested_.Total(kMaxPartitions) == 0);
  return committer_.Commit(builders_, count);
}

Fault ContactUpdater::AssignMargins(std::size_t count) {
  context_.ForEachPartition(count, [&](int partition) {
    std::array<int, kBodiesPerBatch> fitted;
    std::array<BoxRequest, kBodiesPerBatch> boxes;
    std::size_t waiting = 0;
    const auto flush = [&] {
      kernel_.fit_boxes(bodies_, pairs_, std::span(fitted).first(std::exchange(waiting, 0)), boxes, moves_[partition]);
    };
    for (const int body : requested_[partition]) {
      if (bodies_.traits[body].role == Role::kWelded) continue;  // It has joined a cluster since the request.
      if (!AssignMargin(body, boxes[waiting])) diverged_[partition].push_back(body);
      fitted[waiting++] = body;
      if (waiting == fitted.size()) flush();
    }
    flush();
    for (const BoxMove& move : moves_[partition]) pairs_.SetBox(move.body, Padded(move));
  });
  if (const std::vector<int>& diverged = diverged_.Merged(context_.partitions); !diverged.empty()) {
    return {StatusCode::kDiverged, std::ranges::min(diverged)};
  }
  for (int partition = 0; partition < context_.partitions; ++partition) {
    for (const BoxMove& move : moves_[partition]) pairs_.MarkMoved(move.body);
    ClearAndTrim(moves_[partition]);
  }
  return {};
}

// Gives a body its margin, and says what its box must hold. Returns false if the body has diverged.
inline bool ContactUpdater::AssignMargin(int body, BoxRequest& box) {
  TUMBLE_ASSERT(reasons_[body] != Reason::kNotRequested);
  const StepSettings& settings = context_.settings;
  const Traits& traits = bodies_.traits[body];

  const BodyState& state = bodies_.state[body];
  const Velocity& velocity = bodies_.motion[body].velocity;
  const double step = bodies_.StepOf(body, settings);
  const bool is_fast = reasons_[body] != Reason::kStruck &&
                       LengthSquared(velocity.linear * step) > Square(tuning::kFastBodySpeed * traits.size);

  // A little more than a tick's motion, so that a steady body's next update falls on a tick.
  const UpdateRules& rules = RulesFor(bodies_.activity[body].is_debris != 0);
  const double wanted = 1.25 * state.surface_speed * settings.tick() * rules.ticks;
  const double acceleration = bodies_.IsLoaded(body) ? bodies_.SurfaceAcceleration(body, settings) : gravity_;
  const double one_step = (state.surface_speed + 2 * acceleration * step) * step;
  double margin = std::clamp(wanted, rules.min_margin * traits.size, rules.max_margin * traits.size);
  // A keyed body may be a sheet or a ship, so its own size says nothing of the margin that suits what it pushes.
  if (traits.role == Role::kKeyed) margin = 0;
  margin = traits.role == Role::kFixed ? 0 : std::max(margin, one_step);
  if (is_fast) {
    margin += tuning::kSweepTolerance * traits.size;
    sweep_velocities_[body] = velocity;
  }

  // The box of a round shape is that of its core plus its radius, so a capsule's does not change as it rolls.
  const double rounding = traits.collider.compound != nullptr ? traits.collider.compound->rounding : 0;
  box = {traits.collider.half - Replicate(rounding), MaxReach(traits.collider) - rounding,
         rounding + (is_fast ? SweepTolerance(settings, bodies_, body) : margin), is_fast ? step : 0};
  if (bodies_.HasDiverged(body) || margin > Bodies::kMaxDistance) return false;
  Activity& activity = bodies_.activity[body];
  activity.travel_at_update = state.travel;
  activity.travel_limit = state.travel + margin;
  activity.is_fast = is_fast ? 1 : 0;
  activity.updates_every_substep = 0;

  if (traits.role == Role::kFixed)
    reasons_[body] = Reason::kNotRequested;  // The other body must list each of its pairs.
  return true;
}

// Gives a new box space to move in.
Extents ContactUpdater::Padded(const BoxMove& move) const {
  const Traits& traits = bodies_.traits[move.body];
  const Vec3 padding = Replicate(traits.role == Role::kFixed ? 0 : tuning::kBoxPadding * traits.size);
  const Vec3 max_lead = Replicate(2 * move.extent);
  const Vec3 lead = Max(Min(bodies_.motion[move.body].velocity.linear * tuning::kBoxLookAhead, max_lead), -max_lead);
  return {move.box.low + Min(lead, {}) - padding, move.box.high + Max(lead, {}) + padding};
}

void ContactUpdater::AddBuilders() {
  for (int partition = static_cast<int>(builders_.size()); partition < context_.partitions; ++partition) {
    builders_.emplace_back(context_.settings, bodies_, surfaces_, pairs_, contacts_, joints_, partition);
  }
}

// Whether the pair's contact stays accurate until its next update. Once in each frame, a touching contact must
// also be within the creep tolerance.
inline bool ContactUpdater::CanReuseContact(const Pair& pair) const {
  const double speed = Length(bodies_.motion[pair.b].velocity.linear - bodies_.motion[pair.a].velocity.linear) +
                       (bodies_.RotationSpeed(pair.a) + bodies_.RotationSpeed(pair.b));
  const double drift = DriftOf(bodies_, pair);
  const double margin = PairMargin(context_.settings, bodies_, pair.a, pair.b);
  const Phase& phase = phases_[bodies_.AreDebris(pair.a, pair.b) ? 1 : 0];
  const double horizon = std::min(phase.until_update, TimeToNextUpdate(context_.settings, bodies_, pair, margin));
  const Activity& a = bodies_.activity[pair.a];
  const Activity& b = bodies_.activity[pair.b];
  const bool outdated = BranchlessOr(
      drift + speed * std::max(horizon, bodies_.StepOf(pair.a, pair.b, context_.settings)) >= pair.max_drift,
      (a.frozen | a.updates_every_substep | a.is_fast | b.frozen | b.updates_every_substep | b.is_fast) != 0);
  if (phase.max_creep == kInfiniteDistance || outdated) return !outdated;
  const double size = PairSize(bodies_.traits[pair.a], bodies_.traits[pair.b]);
  return drift <= std::max(phase.max_creep * size, SeparationBound(bodies_, pair));
}

inline bool ContactUpdater::WasShifted(const Pair& pair) const {
  return std::max(reasons_[pair.a], reasons_[pair.b]) >= Reason::kShifted || pair.joint_just_broke != 0;
}

inline Depenetration ContactUpdater::TakeDepenetration(Pair& pair) const {
  if (!WasShifted(pair)) return {};
  const Reason reason = std::max(reasons_[pair.a], reasons_[pair.b]);
  const bool joint_broke = std::exchange(pair.joint_just_broke, 0) != 0 || reason >= Reason::kSplit;
  return {true, shifts_[pair.b] - shifts_[pair.a], joint_broke ? tuning::kBrokenJointSlop : tuning::kDepenetrationSlop,
          reason == Reason::kShattered};
}

// The pairs of moving bodies take far longer, so a thread that is done takes batches of another partition. The work is
// given up once there are too many new contacts.
void ContactUpdater::TestRequested(std::size_t count, const std::stop_token& stop) {
  std::array<int, kMaxPartitions + 1> firsts;  // Each partition's first batch.
  batches_.clear();
  for (int partition = 0; partition < context_.partitions; ++partition) {
    firsts[partition] = static_cast<int>(batches_.size());
    for (std::span<const int> left = requested_[partition]; !left.empty(); left = left.subspan(batches_.back().size()))
      batches_.push_back(left.first(std::min<std::size_t>(left.size(), kBodiesPerBatch)));
  }
  const int batches = firsts[context_.partitions] = static_cast<int>(batches_.size());
  const std::int64_t room = context_.settings.max_contacts - contacts_.size();
  const auto test = [&](int begin, int end, int partition) {
    for (int batch = begin; batch < end && builders_[partition].pending().new_contacts <= room; ++batch)
      TestPairs(batches_[batch], partition, stop);
  };
  const bool steals = context_.partitions == context_.pool.size() && batches >= 2 * context_.partitions;
  if (steals) context_.pool.For(batches, 1, test);
  context_.ForEachPartition(4 * count, [&](int partition) {
    if (!steals && requested_[partition].empty()) return;
    if (!steals) test(firsts[partition], firsts[partition + 1], partition);
    builders_[partition].Flush();
    committer_.Post(partition, builders_[partition].pending());
  });
}

void ContactUpdater::TestPairs(std::span<const int> bodies, int partition, const std::stop_token& stop) {
  std::vector<int>& to_test = to_test_[partition];
  ContactBuilder& builder = builders_[partition];
  const auto is_requested = [this](int body) { return reasons_[body] != Reason::kNotRequested; };
  const auto may_touch = [this](int index) {
    const Pair& pair = pairs_.pair(index);
    const double margin = PairMargin(context_.settings, bodies_, pair.a, pair.b);
    return BranchlessOr(pair.contact != kNone, SeparationBound(bodies_, pair) <= margin);
  };
  const auto needs_test = [&](int index) {
    const Pair& pair = pairs_.pair(index);
    if (pair.contact == kNone) {
      return !HasRoomFor(bodies_, pair, PairMargin(context_.settings, bodies_, pair.a, pair.b)) &&
             !joints_.DisablesCollision(pair.a, pair.b);
    }
    return BranchlessOr(!CanReuseContact(pair), WasShifted(pair));
  };
  pairs_.ListPairsOf(bodies, is_requested, to_test);
  FilterInPlace(to_test, may_touch);
  for (const int index : to_test) Prefetch(pairs_.pair(index));
  FilterInPlace(to_test, needs_test);
  contacts_.ForEachPrefetched(
      to_test, [&](int index) { return pairs_.pair(index).contact; },
      [&](int index) {
        if (stop.stop_requested()) return;
        Depenetration depenetration = TakeDepenetration(pairs_.pair(index));
        builder.Build(index, depenetration);
      });
}

}  // namespace tumble
