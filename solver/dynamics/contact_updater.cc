#include "solver/dynamics/contact_updater.h"

#include <algorithm>
#include <utility>

#include "solver/dynamics/margins.h"

namespace tumble {
namespace {

constexpr int kLooksPerBlock = 32;  // Whose pairs are tested while they are in the cache.

// A ball whose weight is off centre. An outdated lever arm would rock it higher and higher.
bool Rocks(const Bodies& bodies, int body) {
  const Traits& traits = bodies.traits[body];
  return traits.mounted && traits.collider.type == ColliderType::kSphere && bodies.mass[body].reach > 0;
}

}  // namespace

ContactUpdater::ContactUpdater(World& world, Roster& roster)
    : world_(world),
      roster_(roster),
      reasons_(world.bodies.size()),
      shoves_(world.bodies.size()),
      courses_(world.bodies.size()),
      crew_(world, roster) {}

void ContactUpdater::Watch(std::span<const int> bodies, double seconds, double sizes) {
  const Bodies& all = world_.bodies;
  for (const int body : bodies) {
    const Progress& progress = all.progress[body];
    const Activity& activity = all.activity[body];
    const bool crept = sizes < 1 && progress.travel - activity.looked_at > sizes * all.traits[body].size;
    if (!all.HasSlackFor(body, seconds) || crept || (activity.cruising | activity.wary) != 0) Request(body);
  }
}

void ContactUpdater::WatchStruck(std::span<const int> bodies) {
  const Bodies& all = world_.bodies;
  const double step = world_.settings.step;
  for (const int body : bodies) {
    bool safe = all.HasSlackFor(body, step) && all.activity[body].wary == 0;
    if (all.activity[body].cruising != 0) {
      const Velocity& now = all.motion[body].velocity;
      const double change = Length(now.linear - courses_[body].linear) +
                            Length(now.angular - courses_[body].angular) * all.mass[body].reach;
      safe = safe && change * step <= tuning::kCruiseLeeway / 2 * all.traits[body].size;
    }
    if (safe) continue;
    Request(body);
    if (reasons_[body] != Reason::kShoved) reasons_[body] = Reason::kStruck;
  }
}

void ContactUpdater::WatchAwake(double seconds, double sizes) {
  const Bodies& bodies = world_.bodies;
  const double step = world_.settings.step;
  world_.InZones(roster_.Awake().size(), [&](int zone) {
    Watch(roster_.AwakeIn(zone), seconds, sizes);
    if (!bodies.planned) return;
    for (const int body : roster_.AwakeIn(zone)) {
      const double ahead = (bodies.progress[body].pace + world_.Surge(body) * step) * step;
      if (bodies.progress[body].travel + ahead > bodies.activity[body].next_look) Request(body);
    }
  });
}

void ContactUpdater::Request(int body) {
  if (reasons_[body] != Reason::kNotAsked) return;
  reasons_[body] = Reason::kMoved;
  requested_[world_.bodies.zone[body]].push_back(body);
}

void ContactUpdater::RequestShoved(int body, Vec3 shift) {
  Request(body);
  reasons_[body] = Reason::kShoved;
  shoves_[body] = shift;
}

void ContactUpdater::Detach(int body) {
  for (const Link& link : world_.pairs.LinksOf(body)) {
    Pair& pair = world_.pairs.pair(link.pair);
    pair.clearance = Pair().clearance;
    if (pair.contact != kNone) roster_.Wake(link.other);
  }
  crew_.Muster();
  for (const Link& link : world_.pairs.LinksOf(body)) crew_.In(0).End(link.pair);
  crew_.In(0).Flush();
  for (int zone = 0; zone < world_.zones; ++zone) crew_.CommitIn(zone);
  crew_.Commit();
}

void ContactUpdater::RequestFreed(int a, int b) {
  if (!world_.bodies.IsActive(a)) std::swap(a, b);
  Request(a);
  for (const Link& link : world_.pairs.LinksOf(a)) {
    if (link.other == b && !world_.joints.Overlook(a, b)) world_.pairs.pair(link.pair).freed = 1;
  }
}

Fault ContactUpdater::Look(const std::stop_token& stop) {
  const std::size_t count = requested_.Total(world_.zones);
  if (count == 0) return {};
  if (const Fault fault = GrantSlacks(count)) return fault;
  if (const int body = world_.pairs.Update(world_.pool, stop); body != kNone) return {StatusCode::kTooCrowded, body};

  const WorldSettings& settings = world_.settings;
  const int index = static_cast<int>(world_.steps % settings.substeps);
  frame_starts_ = index == 0;
  until_tick_ = (settings.tick_steps - index % settings.tick_steps) * settings.step;
  crew_.Muster();
  world_.InZones(4 * count, [&](int zone) { TestPairs(zone, stop); });
  if (stop.stop_requested()) return {StatusCode::kCancelled};
  world_.InZones(count, [&](int zone) {
    crew_.CommitIn(zone);
    for (const int body : requested_[zone]) {
      if (std::exchange(reasons_[body], Reason::kNotAsked) == Reason::kShoved) shoves_[body] = {};
    }
    requested_[zone].clear();
  });
  return crew_.Commit();
}

Fault ContactUpdater::GrantSlacks(std::size_t count) {
  world_.InZones(count, [&](int zone) {
    for (const int body : requested_[zone]) {
      if (!GrantSlack(body)) diverged_[zone].push_back(body);
    }
  });
  if (const std::vector<int>& diverged = diverged_.Merged(world_.zones); !diverged.empty()) {
    return {StatusCode::kDiverged, std::ranges::min(diverged)};
  }
  std::vector<BoxMove>& moves = moves_.Merged(world_.zones);
  std::ranges::sort(moves, {}, &BoxMove::body);
  for (const auto& [body, low, high] : moves) world_.pairs.Move(body, low, high);
  moves.clear();
  return {};
}

// Returns false if the body has diverged.
bool ContactUpdater::GrantSlack(int body) {
  Bodies& bodies = world_.bodies;
  const WorldSettings& settings = world_.settings;
  const Traits& traits = bodies.traits[body];
  const Progress& progress = bodies.progress[body];
  const Velocity& velocity = bodies.motion[body].velocity;
  const bool cruising = reasons_[body] != Reason::kStruck &&
                        LengthSquared(velocity.linear * settings.step) > Square(tuning::kCruiseAbove * traits.size);

  // A little more than a tick's motion, so that a steady body is next seen on a tick.
  const double wanted = 1.25 * progress.pace * settings.tick();
  const double least = (progress.pace + 2 * world_.Surge(body) * settings.step) * settings.step;
  double slack =
      std::max(std::clamp(wanted, tuning::kLeastSlack * traits.size, tuning::kMostSlack * traits.size), least);
  if (traits.role == Role::kFixed) slack = 0;
  if (cruising) {
    slack += tuning::kCruiseLeeway * traits.size;
    courses_[body] = velocity;
  }
  if (bodies.HasDiverged(body) || slack > Bodies::kFarthest) return false;
  Activity& activity = bodies.activity[body];
  activity.looked_at = progress.travel;
  activity.next_look = progress.travel + slack;
  activity.cruising = cruising ? 1 : 0;
  activity.wary = Rocks(bodies, body) ? 1 : 0;
  FitBox(body, cruising ? Leeway(world_, body) : slack);
  if (traits.role == Role::kFixed) reasons_[body] = Reason::kNotAsked;  // It has no links to find its pairs by.
  return true;
}

void ContactUpdater::FitBox(int body, double slack) {
  const Bodies& bodies = world_.bodies;
  const Traits& traits = bodies.traits[body];
  const Motion& motion = bodies.motion[body];
  const Vec3 course = bodies.activity[body].cruising != 0 ? motion.velocity.linear * world_.settings.step : Vec3{};
  Vec3 centre = motion.displacement.position + course / 2;
  Vec3 extent = traits.collider.half;
  if (traits.mounted || traits.collider.type != ColliderType::kSphere) {
    const Mount mount = bodies.WorldMount(body);
    centre += mount.centre;
    extent = Extent(traits.collider, mount.axes);
  }
  extent += Vec3{slack, slack, slack};
  Vec3 low = centre - extent - Abs(course) / 2;
  Vec3 high = centre + extent + Abs(course) / 2;
  if (world_.pairs.Encloses(body, low, high)) return;

  const double padding = traits.role == Role::kFixed ? 0 : tuning::kBoxPadding * traits.size;
  const double most_lead = 2 * Largest(extent);
  for (int axis = 0; axis < 3; ++axis) {
    const double lead = std::clamp(motion.velocity.linear[axis] * tuning::kBoxLead, -most_lead, most_lead);
    low[axis] += std::min(lead, 0.0) - padding;
    high[axis] += std::max(lead, 0.0) + padding;
  }
  moves_[bodies.zone[body]].push_back({body, low, high});
}

// Whether the pair's contact will do until its next look. Once a frame, one that touches must not have crept either.
inline bool ContactUpdater::IsFresh(const Pair& pair) const {
  const Bodies& bodies = world_.bodies;
  const double speed = Length(bodies.motion[pair.b].velocity.linear - bodies.motion[pair.a].velocity.linear) +
                       (bodies.SwingSpeed(pair.a) + bodies.SwingSpeed(pair.b));
  const double drift = DriftOf(bodies, pair);
  const double horizon = std::min(until_tick_, Horizon(world_, pair, Margin(world_, pair.a, pair.b)));
  const Activity& a = bodies.activity[pair.a];
  const Activity& b = bodies.activity[pair.b];
  const bool outdated = Either(drift + speed * std::max(horizon, world_.settings.step) >= pair.most_drift,
                               (a.frozen | a.wary | a.cruising | b.frozen | b.wary | b.cruising) != 0);
  if (!frame_starts_ || outdated) return !outdated;
  const double size = PairSize(bodies.traits[pair.a], bodies.traits[pair.b]);
  return drift <= std::max(tuning::kCreepSlack * size, LeastGap(bodies, pair));
}

// Leaves the pairs that have a contact, or that their last separating axis no longer clears.
void ContactUpdater::FindSuspects(std::span<const int> requested, std::vector<int>& pairs) const {
  world_.pairs.ListPairsOf(requested, [this](int body) { return reasons_[body] != Reason::kNotAsked; }, pairs);
  Sift(pairs, [this](int index) {
    const Pair& pair = world_.pairs.pair(index);
    Prefetch(pair);
    return Either(pair.contact != kNone, LeastGap(world_.bodies, pair) <= Margin(world_, pair.a, pair.b));
  });
}

inline bool ContactUpdater::IsShoved(const Pair& pair) const {
  return reasons_[pair.a] == Reason::kShoved || reasons_[pair.b] == Reason::kShoved || pair.freed != 0;
}

inline Shove ContactUpdater::TakeShove(Pair& pair) const {
  if (!IsShoved(pair)) return {};
  const bool freed = std::exchange(pair.freed, 0) != 0;
  return {true, shoves_[pair.b] - shoves_[pair.a], freed ? tuning::kFreedDepth : tuning::kPartedDepth};
}

void ContactUpdater::TestPairs(int zone, const std::stop_token& stop) {
  std::vector<int>& suspects = suspects_[zone];
  ContactBuilder& builder = crew_.In(zone);
  const auto needs_test = [&](int index) {
    const Pair& pair = world_.pairs.pair(index);
    if (pair.contact == kNone) return !world_.joints.Overlook(pair.a, pair.b);
    return Either(!IsFresh(pair), IsShoved(pair));
  };
  for (std::span<const int> left = requested_[zone]; !left.empty();) {
    const std::size_t count = std::min<std::size_t>(left.size(), kLooksPerBlock);
    FindSuspects(left.first(count), suspects);
    left = left.subspan(count);
    Sift(suspects, needs_test);
    world_.contacts.ForEachPrefetched(
        suspects, [&](int index) { return world_.pairs.pair(index).contact; },
        [&](int index) {
          if (!stop.stop_requested()) builder.Build(index, TakeShove(world_.pairs.pair(index)));
        });
    if (crew_.IsOverfull(zone)) break;
  }
  builder.Flush();
}

}  // namespace tumble
