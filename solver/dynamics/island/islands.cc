#include "solver/dynamics/island/islands.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace tumble {
namespace {

constexpr double kStrainUnit = 0x1p-36;  // Of the sums of strains and of their squares, each of which counts up to 1.
constexpr double kSpeedUnit = 0x1p-20;   // Of the sum of squared speeds, in m²/s². Each counts up to the next.
constexpr double kMaxSpeedSquared = 1e4;

// NaN counts as `limit`.
std::int64_t ToFixed(double value, double limit, double unit) {
  return static_cast<std::int64_t>(std::min(limit, value) * (1 / unit));
}

// Pivot friction. A real corner or edge is a small patch, which resists rotation. Without that, a box that is held at
// two points would swing for ever and keep its pile awake. A body that tips over an edge needs none, as it soon lands.
// `normal_impulse` is the normal force times the time until the next call, in N·s.
void ResistPivoting(const StepSettings& settings, Bodies& bodies, const Contact& contact, const RowView& row,
                    double normal_impulse) {
  const Vec3 spin = bodies.motion[contact.b].velocity.angular - bodies.motion[contact.a].velocity.angular;
  const double squared = LengthSquared(spin);
  const double scale = Length(settings.gravity) / contact.size;  // The square of the spin of a body that falls over.
  if (squared <= Square(tuning::kMinPivotSpin) * scale || squared > Square(tuning::kMaxPivotSpin) * scale) return;
  const double rate = Length(spin);
  const Vec3 axis = spin / rate;
  const Vec3 spin_a = row.a().inverse_inertia * axis;
  const Vec3 spin_b = row.b().inverse_inertia * axis;
  const double lever = tuning::kPivotFrictionArm * contact.size * std::min(row.friction(), 1.0);
  const double inverse_inertia = Dot(axis, spin_a + spin_b);
  if (inverse_inertia <= 0) return;  // The axis is locked.
  const double impulse = std::min(normal_impulse * lever, rate / inverse_inertia);
  if (row.a().inverse_mass > 0) bodies.AddVelocity(contact.a, {{}, spin_a * impulse});
  if (row.b().inverse_mass > 0) bodies.AddVelocity(contact.b, {{}, spin_b * -impulse});
}

}  // namespace

Islands::Islands(const StepContext& context, Bodies& bodies, ContactStore& contacts, const Joints& joints,
                 AwakeSet& awake_set)
    : context_(context),
      bodies_(bodies),
      contacts_(contacts),
      joints_(joints),
      awake_set_(awake_set),
      groups_(bodies.size()),
      roots_(IndicesBelow(bodies.size())),
      parts_(bodies.size()),
      islands_(bodies.size()) {}

void Islands::Update(bool frame_start) {
  awake_.assign(awake_set_.Awake().begin(), awake_set_.Awake().end());
  if (awake_.empty()) return;
  const std::array changes = {contacts_.changes(), awake_set_.changes(), joints_.changes};
  const bool regroup = std::exchange(grouped_at_, changes) != changes;
  const StepSettings& settings = context_.settings;
  const int index = context_.IndexInFrame();
  skips_debris_ = index / settings.tick_steps % tuning::kDebrisTicks != 0;
  debris_seconds_ = settings.step * std::min(tuning::kDebrisTicks * settings.tick_steps, settings.substeps - index);
  VisitBodiesAndContacts(regroup);
  const auto for_each_partition = [this](const auto& work) { context_.ForEachPartition(awake_.size(), work); };
  for_each_partition([&](int partition) {
    if (regroup) contacts_.ForEachAwakePair(partition, [this](int a, int b) { groups_.Unite(a, b); });
    if (joints_.size() == 0) return;
    for (const int body : awake_set_.AwakeIn(partition)) VisitJoints(body);
  });
  for_each_partition([this](int partition) { SumParts(partition); });
  for_each_partition([this](int partition) {
    sums_.Deliver(partition, [this](const std::pair<int, Island>& sum) { islands_[sum.first].Add(sum.second); });
    for (const int body : awake_set_.AwakeIn(partition)) {
      if (roots_[body] == body) ChooseMultiplier(islands_[body]);
    }
  });
  for_each_partition([&](int partition) {
    for (const int body : awake_set_.AwakeIn(partition)) Apply(body, frame_start);
  });
  awake_set_.MoveContacts();
}

inline void Islands::Apply(int body, bool frame_start) {
  const Island& island = islands_[roots_[body]];
  if (frame_start && !island.stays_awake) {
    awake_set_.Freeze(body);
  } else if (awake_set_.MultiplierOf(body) != island.multiplier) {
    awake_set_.SetMultiplier(body, island.multiplier);
  }
  Activity& activity = bodies_.activity[body];
  const bool is_awake = activity.frozen == 0;
  const bool may_be_debris = is_awake && activity.in_mechanism == 0 && !island.loads_welds;
  const bool tumbles = activity.impacts == tuning::kTumblingImpacts &&
                       Square(bodies_.state[body].surface_speed) > min_debris_speed_ * bodies_.traits[body].size;
  activity.wanted_multiplier = static_cast<float>(island.wanted_multiplier);
  activity.needed_multiplier = 0;
  activity.in_large_island = island.IsLarge() ? 1 : 0;
  if (island.IsPile() && is_awake) activity.impacts = tuning::kTumblingImpacts;
  activity.is_debris = may_be_debris && (island.IsPile() || tumbles) ? 1 : 0;
}

// Counts a contact or a joint towards one of its active bodies, and returns that body's part of the totals.
inline Islands::Island& Islands::CountConstraint(int a, int b) {
  const auto [own, other] = bodies_.IsActive(a) ? std::pair(a, b) : std::pair(b, a);
  TUMBLE_ASSERT(bodies_.IsAwake(own));
  Island& part = parts_[own];
  ++part.constraints;
  if (!bodies_.IsActive(other) && bodies_.Moves(other)) part.stays_awake = true;  // Keys move it, however slowly.
  return part;
}

// Goes colour by colour, so that no two threads write to one body.
void Islands::VisitBodiesAndContacts(bool regroup) {
  std::uint64_t colours = 0;
  PartitionSets neighbours{};
  for (const int multiplier : std::span(kMultipliers).subspan(1)) {
    const std::uint64_t used = contacts_.ColoursUsed(multiplier);
    colours |= used;
    if (used == 0 || context_.partitions == 1) continue;
    std::ranges::transform(neighbours, contacts_.NeighboursAt(multiplier, context_.partitions), neighbours.begin(),
                           std::bit_or());
  }
  std::array<int, ContactStore::kOverflow + 2> colour_of_stage;  // The first stage is for the bodies.
  int stages = 1;
  for (; colours != 0; colours &= colours - 1) colour_of_stage[stages++] = std::countr_zero(colours);
  const auto waits_for = [&](int partition, int) { return neighbours[partition]; };
  context_.ForEachStage(awake_.size() / stages, stages, waits_for, [&](int partition, int stage) {
    if (stage > 0) return VisitColour(partition, colour_of_stage[stage]);
    for (const int body : awake_set_.AwakeIn(partition)) {
      VisitBody(body);
      if (regroup) groups_.MakeSet(body);
    }
  });
}

void Islands::VisitColour(int partition, int colour) {
  for (const int multiplier : std::span(kMultipliers).subspan(1)) {
    if ((contacts_.ColoursUsed(partition, multiplier) >> colour & 1U) == 0) continue;
    for (const ContactGroup& group : contacts_.ColoursOf(partition, multiplier)[colour]) {
      if (!skips_debris_) {
        contacts_.ForEachInGroup(group, [this](int index, const RowView& row) { VisitContact(index, row); });
        continue;
      }
      for (int place = 0; place < std::ssize(group.contacts()); ++place) {
        const int slot = group.SlotAt(place);
        if (bodies_.activity[group.OwnerAt(slot)].is_debris == 0) VisitContact(group.contacts()[slot], group.row(slot));
      }
    }
  }
}

inline void Islands::VisitBody(int body) {
  const Traits& traits = bodies_.traits[body];
  const Island last = parts_[body];
  const double still_steps = static_cast<double>(context_.steps) - bodies_.state[body].still_since;
  const double speed_squared = LengthSquared(bodies_.motion[body].velocity.linear);
  parts_[body] = {.bodies = 1,
                  .multiplier = bodies_.activity[body].multiplier,
                  .needed_multiplier = std::max<int>(bodies_.activity[body].needed_multiplier, traits.min_multiplier),
                  .stays_awake = !traits.may_freeze ||
                                 still_steps < static_cast<double>(traits.freeze_frames) * context_.settings.substeps,
                  .is_debris = bodies_.activity[body].is_debris != 0,
                  .is_in_place = bodies_.state[body].travel < traits.size,
                  .thinness = traits.size / traits.thickness,
                  .speed_squared = speed_squared,
                  .speeds_squared = ToFixed(speed_squared, kMaxSpeedSquared, kSpeedUnit),
                  .wanted_multiplier = bodies_.activity[body].wanted_multiplier};
  if (skips_debris_ && parts_[body].is_debris) parts_[body].TakeContacts(last);
}

inline void Islands::VisitContact(int index, const RowView& row) {
  const Contact& contact = contacts_[index];
  Island& part = CountConstraint(contact.a, contact.b);
  if (context_.settings.long_rows && (bodies_.IsConveyor(contact.a) || bodies_.IsConveyor(contact.b)))
    part.stays_awake = true;
  part.loads_welds = part.loads_welds || bodies_.traits[contact.a].role == Role::kAnchored ||
                     bodies_.traits[contact.b].role == Role::kAnchored;
  const bool touches_keyed =
      bodies_.traits[contact.a].role == Role::kKeyed || bodies_.traits[contact.b].role == Role::kKeyed;
  part.touches_keyed = part.touches_keyed || touches_keyed;
  const double max_impulse = touches_keyed ? row.max_impulse() : Bodies::kMaxDistance;
  double load = 0;
  double delta_v = 0;
  int loaded = 0;
  for (int i = 0; i < contact.points; ++i) {
    const RowPoint point = row.point(i);
    delta_v += point.impulse / point.mass;
    load += point.impulse;
    part.is_jammed = part.is_jammed || point.impulse >= max_impulse;
    loaded += point.impulse > 0 ? 1 : 0;
  }
  // An impulse λ deflects a spring by λ h / (m (ωh)²). At a multiplier of 1, λ would be `multiplier` times more.
  const double strain = delta_v * contact.multiplier * context_.settings.step /
                        (std::max(loaded, 1) * Square(tuning::kStiffness) * contact.size);
  if (contact.colour != ContactStore::kJointed) {
    part.strain = std::max(part.strain, strain);
    part.strains += part.is_in_place ? ToFixed(strain, 1, kStrainUnit) : 0;
    part.strains_squared += part.is_in_place ? ToFixed(Square(strain), 1, kStrainUnit) : 0;
  }
  const double seconds = part.is_debris ? debris_seconds_ : context_.settings.tick();
  if (!contact.Rolls() && (loaded == 1 || loaded == 2) && contacts_.TippingBodyOf(contact, row) == kNone) {
    ResistPivoting(context_.settings, bodies_, contact, row,
                   load * contact.multiplier * seconds / context_.settings.step);
  }
  if (contact.depenetrating == 0 && std::ranges::max(contact.penetration_offsets) > 0)
    DecayPenetrationOffsets(index, row, seconds);
}

void Islands::DecayPenetrationOffsets(int index, const RowView& row, double seconds) {
  Contact& contact = contacts_[index];
  const RelativeMotion moved = contacts_.RelativeDisplacement(contact, row.Frame());
  const double decay = contact.crumbled != 0 ? 1 : 1 / (1 + seconds / tuning::kOffsetDecayTime);
  for (int i = 0; i < contact.points; ++i) {
    if (contact.penetration_offsets[i] < 0) continue;
    RowPoint point = row.point(i);
    point.gap -= contact.penetration_offsets[i];
    const double left = std::min(contact.penetration_offsets[i] * decay, -moved.GapAt(point));
    contact.penetration_offsets[i] = left > 1e-6 * contact.size ? left : 0;
    row.SetGap(i, point.gap + contact.penetration_offsets[i]);
  }
}

inline void Islands::VisitJoints(int body) {
  parts_[body].strain = std::max(parts_[body].strain, std::exchange(bodies_.jointed[body].contact_strain, 0));
  for (const int joint : joints_.of_body[body]) {
    const int other = joints_.OtherBody(joint, body);
    if (joints_.broken[joint] != 0 || (other < body && bodies_.IsActive(other))) continue;
    if (bodies_.IsActive(other)) groups_.Unite(body, other);
    Island& island = CountConstraint(body, other);
    island.has_joints = true;
    if (!joints_.states[joint].is_driven) continue;
    island.stays_awake = true;
    awake_set_.KeepAwake(body);  // Otherwise a slow swing would freeze when it pauses at each end.
  }
}

// Sums a partition's bodies into the totals of their islands, and posts those that belong to another partition.
void Islands::SumParts(int partition) {
  std::pair<int, Island> sum = {kNone, {}};
  const auto post = [&] {
    if (sum.first != kNone) sums_.Post(partition, bodies_.partition[sum.first], sum);
  };
  for (const int body : awake_set_.AwakeIn(partition)) {
    const int root = groups_.Root(body);
    if (roots_[body] != root) roots_[body] = root;  // Partitions share these cache lines.
    if (root == body) {                             // It comes before the rest of its island.
      islands_[root] = parts_[body];
    } else if (bodies_.partition[root] == partition) {
      islands_[root].Add(parts_[body]);
    } else if (root == sum.first) {
      sum.second.Add(parts_[body]);
    } else {
      post();
      sum = {root, parts_[body]};
    }
  }
  post();
}

inline void Islands::Island::TakeContacts(const Island& earlier) {
  constraints = earlier.constraints;
  touches_keyed = earlier.touches_keyed;
  is_jammed = earlier.is_jammed;
  strain = earlier.strain;
  strains = earlier.strains;
  strains_squared = earlier.strains_squared;
}

inline void Islands::Island::Add(const Island& part) {
  TUMBLE_ASSERT(part.multiplier == multiplier);
  bodies += part.bodies;
  constraints += part.constraints;
  needed_multiplier = std::max(needed_multiplier, part.needed_multiplier);
  stays_awake = stays_awake || part.stays_awake;
  touches_keyed = touches_keyed || part.touches_keyed;
  is_jammed = is_jammed || part.is_jammed;
  loads_welds = loads_welds || part.loads_welds;
  has_joints = has_joints || part.has_joints;
  strain = std::max(strain, part.strain);
  strains += part.strains;
  strains_squared += part.strains_squared;
  is_debris = is_debris && part.is_debris;
  speeds_squared += part.speeds_squared;
  thinness = std::max(thinness, part.thinness);
  speed_squared = std::max(speed_squared, part.speed_squared);
  wanted_multiplier = std::max(wanted_multiplier, part.wanted_multiplier);
}

// Bodies that stand where they were placed may be a wall, which would buckle if it were soft. So their mean strain
// counts in full. It is weighted by load, which makes it two thirds of the worst where loads grow evenly with depth.
double Islands::Island::DecidingStrain() const {
  if (!is_debris) return strain;
  const double mean = strains > 0 ? static_cast<double>(strains_squared) / static_cast<double>(strains) : 0;
  return std::max(strain / tuning::kDebrisStrainFactor, mean);
}

void Islands::ChooseMultiplier(Island& island) {
  double& wanted = island.wanted_multiplier;
  if (island.constraints == 0) {
    wanted = 0;
    island.multiplier = island.needed_multiplier;
    return;
  }
  const double size_factor = std::max(1.0, island.constraints / tuning::kLargeIsland);
  double tolerance = tuning::kStrainTolerance * size_factor;
  if (island.is_debris || island.speed_squared < Square(tuning::kSlowIslandSpeed))
    tolerance = std::min(tolerance, tuning::kSlowIslandStrainTolerance);
  const double mean_speed_squared = static_cast<double>(island.speeds_squared) * kSpeedUnit / island.bodies;
  if (island.is_debris) tolerance *= 1 + mean_speed_squared / Square(tuning::kDebrisStrainSpeed);
  if (!island.has_joints && island.constraints <= island.bodies)  // With one support and no loop, it may be a column.
    tolerance = std::min(tolerance, tuning::kColumnStrainTolerance / Square(island.bodies));
  const double strain = island.DecidingStrain();
  const double crush = strain * island.thinness;
  const double plain = std::min(std::sqrt(strain / tolerance), kMaxPlainMultiplier + 1.0);
  const double fine = std::sqrt(crush / tuning::kFineStrainTolerance);
  const double target = std::min(fine >= kMinFineMultiplier ? fine : plain, 2 * wanted + 2);
  const bool is_quick = target > wanted || (wanted > kMaxPlainMultiplier + 1 &&
                                            target < wanted / 2);  // Fine steps cost too much to linger.
  const double fall_rate = island.is_debris ? tuning::kDebrisFallRate : tuning::kMultiplierFallRate;
  wanted += (target - wanted) * (is_quick ? tuning::kMultiplierRiseRate : fall_rate);
  wanted = std::max(wanted, std::sqrt(crush / tuning::kMaxCrush));
  // Keys push an island with joints with any force, so there a jam does not show.
  const bool may_be_jammed = island.is_jammed || (island.has_joints && island.touches_keyed);
  const double affordable =
      may_be_jammed ? 0 : std::min(tuning::kFineBudget / island.constraints, 2.0 * kMaxMultiplier);
  wanted = std::min(wanted, std::max(affordable, kMaxPlainMultiplier + 1.0));
  // Fine multipliers double, and are rounded down, because they cost so much more.
  if (wanted >= kMinFineMultiplier ||
      (IsFine(island.multiplier) && wanted >= tuning::kFineHysteresis * kMinFineMultiplier)) {
    const bool stays = wanted >= tuning::kFineHysteresis * island.multiplier && wanted <= 2 * island.multiplier;
    if (!stays || !IsFine(island.multiplier)) island.multiplier = FineMultiplierFrom(wanted / 2);
  } else if (wanted > island.multiplier || wanted < island.multiplier - 1 - tuning::kMultiplierHysteresis) {
    island.multiplier = std::clamp(static_cast<int>(std::ceil(wanted)), 1, kMaxPlainMultiplier);
  }
  island.multiplier = std::max(island.multiplier, island.needed_multiplier);
}

void Islands::SumLoads() {
  const StepSettings& settings = context_.settings;
  std::vector<IslandLoad>& loads = bodies_.island_loads;
  for (const int body : awake_) {
    const double mass = 1 / bodies_.mass[body].inverse_mass;
    const double gravity = Length(bodies_.GravityOn(body, settings));
    const double pull = bodies_.IsAwake(body) ? bodies_.SurfaceAcceleration(body, settings) : gravity;
    IslandLoad& total = loads[roots_[body]];
    if (roots_[body] == body) total = {};
    total.mass += islands_[roots_[body]].has_joints ? 0 : mass;
    total.force +=
        mass * (tuning::kMaxLeverage * std::max(gravity, pull) + bodies_.state[body].surface_speed / settings.tick());
  }
  for (const int body : awake_) loads[body] = loads[roots_[body]];
}

void Islands::BeginSubstep() {
  if (awake_set_.Rates() <= 1) return;
  std::vector<int> alone;
  for (const int body : awake_set_.Awake()) {
    if (!IsFine(awake_set_.MultiplierOf(body))) continue;
    bool is_alone = std::exchange(bodies_.activity[body].needed_multiplier, 0) == 0 && !bodies_.InMechanism(body);
    contacts_.ForEachOf(body, [&](int, int) { is_alone = false; });
    if (is_alone) alone.push_back(body);
  }
  for (const int body : alone) awake_set_.SetMultiplier(body, bodies_.traits[body].min_multiplier);
  awake_set_.MoveContacts();
}

}  // namespace tumble
