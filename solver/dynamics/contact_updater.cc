#include "solver/dynamics/contact_updater.h"

#include <algorithm>
#include <utility>

#include "solver/dynamics/form_contacts.h"

namespace tumble {
namespace {

constexpr int kBodiesPerBlock = 64;
constexpr int kPairsPerBlock = 16;
constexpr int kPairsPerSlice = 512;  // Built at once, then committed in order while still in cache.

// A ball whose weight is off centre. An outdated lever arm would rock it higher and higher.
bool Rocks(const Bodies& bodies, int body) {
  const Traits& traits = bodies.traits[body];
  return traits.mounted && traits.collider.type == ColliderType::kSphere && bodies.mass[body].reach > 0;
}

bool RocksOn(const Bodies& bodies, const Contact& contact, int side) {
  const int body = side == 0 ? contact.a : contact.b;
  const Form* form = bodies.traits[body].collider.form;
  return contact.round[side] != 0 && contact.points <= 2 && form != nullptr && form->off_centre &&
         bodies.IsActive(body);
}

bool HasForm(const Bodies& bodies, const Pair& pair) { return bodies.traits[pair.b].collider.form != nullptr; }

}  // namespace

ContactUpdater::ContactUpdater(World& world, Roster& roster)
    : world_(world),
      roster_(roster),
      reasons_(world.bodies.size()),
      shoves_(world.bodies.size()),
      courses_(world.bodies.size()) {}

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
    reasons_[body] = Reason::kStruck;
  }
}

void ContactUpdater::WatchSurging(std::span<const int> bodies) {
  const double step = world_.settings.step;
  for (const int body : bodies) {
    const Progress& progress = world_.bodies.progress[body];
    const double ahead = (progress.pace + world_.Surge(body) * step) * step;
    if (progress.travel + ahead > world_.bodies.activity[body].next_look) Request(body);
  }
}

void ContactUpdater::Request(int body) {
  if (reasons_[body] != Reason::kNotAsked) return;
  reasons_[body] = Reason::kMoved;
  requested_.push_back(body);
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
    while (pair.contact != kNone) {
      const Carry carry = CarryOf(world_.contacts.Read(pair.contact), world_.contacts[pair.contact].points);
      AddCarry(pair.a, pair.b, {carry.a * -1, carry.b * -1});
      Remove(pair, pair.contact);
    }
  }
}

void ContactUpdater::RequestFreed(int a, int b) {
  if (!world_.bodies.IsActive(a)) std::swap(a, b);
  Request(a);
  for (const Link& link : world_.pairs.LinksOf(a)) {
    if (link.other == b && !world_.joints.Overlook(a, b)) world_.pairs.pair(link.pair).freed = 1;
  }
}

Fault ContactUpdater::Look(const std::stop_token& stop) {
  if (requested_.empty()) return {};
  for (const int body : requested_) {
    if (const Fault fault = GrantSlack(body)) return fault;
  }
  if (const int body = world_.pairs.Update(world_.pool, stop); body != kNone) return {StatusCode::kTooCrowded, body};
  if (stop.stop_requested()) return {StatusCode::kCancelled};

  suspects_.clear();
  collector_.Collect(world_.pool, static_cast<int>(requested_.size()), kBodiesPerBlock, suspects_,
                     [this](int i, std::vector<int>& suspects) { FindSuspects(requested_[i], suspects); });
  for (std::span<const int> left = suspects_; !left.empty();) {
    if (stop.stop_requested()) return {StatusCode::kCancelled};
    const std::size_t count = std::min<std::size_t>(left.size(), kPairsPerSlice);
    if (const Fault fault = Rebuild(left.first(count))) return fault;
    left = left.subspan(count);
  }
  for (const int body : requested_) {
    reasons_[body] = Reason::kNotAsked;
    shoves_[body] = {};
  }
  requested_.clear();
  return {};
}

Fault ContactUpdater::GrantSlack(int body) {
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
  if (bodies.HasDiverged(body) || slack > Bodies::kFarthest) return {StatusCode::kDiverged, body};
  Activity& activity = bodies.activity[body];
  activity.looked_at = progress.travel;
  activity.next_look = progress.travel + slack;
  activity.cruising = cruising ? 1 : 0;
  activity.wary = Rocks(bodies, body) ? 1 : 0;
  FitBox(body, cruising ? Leeway(world_, body) : slack);
  return {};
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
  world_.pairs.Move(body, low, high);
}

inline double ContactUpdater::LeastGap(const Pair& pair) const {
  const Bodies& bodies = world_.bodies;
  return pair.clearance + Dot(pair.axis, bodies.Offset(pair.a, pair.b)) - bodies.progress[pair.a].swing -
         bodies.progress[pair.b].swing;
}

// The body that moves near a dormant one but cannot reach it in this substep, or kNone.
int ContactUpdater::PasserBy(const Pair& pair, const BuiltContact& built) const {
  const Bodies& bodies = world_.bodies;
  const int other = bodies.IsDormant(pair.a) ? pair.b : bodies.IsDormant(pair.b) ? pair.a : kNone;
  if (other == kNone || !bodies.Moves(other)) return kNone;
  const double step = world_.settings.step;
  const double speed = std::max(world_.ClosingSpeed(pair, built.row.normal), 0.0) + bodies.SwingSpeed(other) +
                       2 * world_.Surge(other) * step;
  return built.separation > tuning::kStickyGap * built.contact.size + speed * step ? other : kNone;
}

void ContactUpdater::FindSuspects(int body, std::vector<int>& suspects) const {
  const Bodies& bodies = world_.bodies;
  for (const Link& link : world_.pairs.LinksOf(body)) {
    const bool found_by_other = link.other < body && reasons_[link.other] != Reason::kNotAsked &&
                                bodies.traits[link.other].role != Role::kFixed;
    if (found_by_other) continue;
    const Pair& pair = world_.pairs.pair(link.pair);
    const auto near = [&] { return LeastGap(pair) <= Margin(world_, pair.a, pair.b); };
    if (pair.contact != kNone || (near() && !world_.joints.Overlook(pair.a, pair.b))) suspects.push_back(link.pair);
  }
}

// Different pairs may be built at once.
inline void ContactUpdater::Build(Pair& pair, Outcome& outcome) {
  auto& [built, written, of_form] = outcome;
  const bool shoved = reasons_[pair.a] == Reason::kShoved || reasons_[pair.b] == Reason::kShoved;
  Shove shove = shoved ? Shove{true, shoves_[pair.b] - shoves_[pair.a]} : Shove{};
  if (std::exchange(pair.freed, 0) != 0) shove = {true, shove.relative, tuning::kFreedDepth};
  if (HasForm(world_.bodies, pair)) return BuildFormContacts(world_, pair, shove, of_form);
  BuildContact(world_, pair, shove, built);
  written =
      pair.contact != kNone && built.contact.points > 0 && world_.contacts.StaysInPlace(pair.contact, built.contact);
  if (written) world_.contacts.Replace(pair.contact, built.contact, built.row);
}

Fault ContactUpdater::Rebuild(std::span<const int> pairs) {
  if (outcomes_.size() < pairs.size()) outcomes_.resize(pairs.size());
  world_.pool.For(static_cast<int>(pairs.size()), kPairsPerBlock, [&](int begin, int end, int) {
    for (int i = begin; i < end; ++i) Build(world_.pairs.pair(pairs[i]), outcomes_[i]);
  });
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    Pair& pair = world_.pairs.pair(pairs[i]);
    if (HasForm(world_.bodies, pair)) {
      for (const BuiltContact& built : outcomes_[i].of_form) Commit(pair, built, false);
    } else {
      Commit(pair, outcomes_[i].built, outcomes_[i].written);
    }
  }

  // Only now, for joining rewrites contacts that the loop above has yet to commit.
  const Bodies& bodies = world_.bodies;
  for (const int index : pairs) {
    const Pair& pair = world_.pairs.pair(index);
    if (pair.contact == kNone) continue;
    if (bodies.Moves(pair.a) || bodies.Moves(pair.b)) roster_.Join(pair.a, pair.b);
    if (world_.contacts.size() > world_.settings.most_contacts) {
      return {StatusCode::kTooCrowded, bodies.IsActive(pair.b) ? pair.b : pair.a};
    }
  }
  return {};
}

void ContactUpdater::Commit(Pair& pair, const BuiltContact& built, bool written) {
  int index = built.replaces;
  if (index != kNone) AddCarry(pair.a, pair.b, built.carry_change);
  if (built.contact.points == 0) {
    if (index != kNone) Remove(pair, index);
    return;
  }
  std::vector<Activity>& activity = world_.bodies.activity;
  if (index == kNone) {
    if (const int passer_by = PasserBy(pair, built); passer_by != kNone) {
      activity[passer_by].wary = 1;
      return;
    }
    index = world_.contacts.Add(built.contact, built.row);
    world_.contacts[index].next = std::exchange(pair.contact, index);
  } else if (!written) {
    world_.contacts.Replace(index, built.contact, built.row);
  }
  if (built.closing) world_.closing.push_back(index);
  if (built.contact.parting != 0) world_.parting.push_back(index);
  if (RocksOn(world_.bodies, built.contact, 0)) activity[pair.a].wary = 1;
  if (RocksOn(world_.bodies, built.contact, 1)) activity[pair.b].wary = 1;
}

void ContactUpdater::Remove(Pair& pair, int index) {
  int* link = &pair.contact;
  while (*link != index) link = &world_.contacts[*link].next;
  *link = world_.contacts[index].next;
  world_.contacts.Remove(index);
}

void ContactUpdater::AddCarry(int a, int b, const Carry& carry) {
  const auto add = [&](int body, const Velocity& change) {
    Bodies& bodies = world_.bodies;
    bodies.coasting[body] = bodies.coasting[body] - Velocity{bodies.Unlocked(body, change.linear), change.angular};
  };
  add(a, carry.a);
  add(b, carry.b);
}

}  // namespace tumble
