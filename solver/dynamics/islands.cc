#include "solver/dynamics/islands.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solver/dynamics/pivot_friction.h"

namespace tumble {

Islands::Islands(World& world, Roster& roster)
    : world_(world),
      roster_(roster),
      groups_(world.bodies.size()),
      roots_(world.bodies.size()),
      shares_(world.bodies.size()),
      wholes_(world.bodies.size()) {}

void Islands::Update(bool frame_start) {
  awake_.assign(roster_.Awake().begin(), roster_.Awake().end());
  if (awake_.empty()) return;
  Survey();
  Gather();
  for (const int body : awake_) {
    const int root = groups_.Root(body);
    Island& island = wholes_[root];
    if (root == body) ChooseLevel(island);  // A root comes before the rest of its island.
    roots_[body] = root;
    if (frame_start && !island.restless) {
      roster_.Freeze(body);
    } else if (roster_.LevelOf(body) != island.level) {
      roster_.SetLevel(body, island.level);
    }
  }
  // The zones' lists are still those of before.
  world_.InZones(awake_.size(), [this](int zone) {
    for (const int body : roster_.AwakeIn(zone)) {
      const Island& island = wholes_[roots_[body]];
      world_.bodies.activity[body].demand = island.demand;
      world_.bodies.activity[body].crowded = island.links > tuning::kCrowd ? 1 : 0;
    }
  });
}

// Returns the share of the island that the contact or joint counts towards.
inline Islands::Island& Islands::Link(int a, int b) {
  const Bodies& bodies = world_.bodies;
  const auto [own, other] = bodies.IsActive(a) ? std::pair(a, b) : std::pair(b, a);
  Island& share = shares_[own];
  ++share.links;
  if (!bodies.IsActive(other) && bodies.progress[other].pace > 0)
    share.restless = true;  // Keys move it, however slowly.
  return share;
}

void Islands::Survey() {
  std::uint64_t colours = 0;
  for (int level = 1; level <= tuning::kFinestLevel; ++level) colours |= world_.contacts.ColoursUsed(level);
  const auto bodies = [this](int zone) {
    for (const int body : roster_.AwakeIn(zone)) SurveyBody(body);
  };
  const auto contacts = [this](int zone, int colour) {
    for (int level = 1; level <= tuning::kFinestLevel; ++level) {
      const std::span<const ContactStore::Colour> all = world_.contacts.ColoursOf(zone, level);
      if (colour >= std::ssize(all)) continue;
      for (const ContactGroup& group : all[colour]) {
        constexpr int kLead = 6;
        const std::span<const int> indices = group.contacts();
        for (int slot = -kLead; slot < std::ssize(indices); ++slot) {
          if (slot + kLead < std::ssize(indices)) Prefetch(world_.contacts[indices[slot + kLead]]);
          if (slot >= 0) SurveyContact(indices[slot], group.row(slot));
        }
      }
    }
  };
  world_.InColours(awake_.size(), colours, bodies, contacts, nullptr);
}

inline void Islands::SurveyBody(int body) {
  const Bodies& bodies = world_.bodies;
  const Traits& traits = bodies.traits[body];
  const double still_steps = static_cast<double>(world_.steps) - bodies.progress[body].still_since;
  shares_[body] = {.bodies = 1,
                   .level = bodies.activity[body].level,
                   .restless = !traits.may_freeze ||
                               still_steps < static_cast<double>(traits.freeze_frames) * world_.settings.substeps,
                   .unweighed = bodies.activity[body].demand < 0,
                   .speed_squared = LengthSquared(bodies.motion[body].velocity.linear),
                   .demand = std::max(0.0, bodies.activity[body].demand)};
}

inline void Islands::SurveyContact(int index, const RowPlace& row) {
  const Contact& contact = world_.contacts[index];
  Island& share = Link(contact.a, contact.b);
  double load = 0;
  double kick = 0;
  int loaded = 0;
  for (int i = 0; i < contact.points; ++i) {
    const RowPoint point = row.point(i);
    kick += point.impulse / point.mass;
    load += point.impulse;
    loaded += point.impulse > 0 ? 1 : 0;
  }
  const double strain =
      kick * contact.level * world_.settings.step / (std::max(loaded, 1) * Square(tuning::kStiffness) * contact.size);
  share.strain = std::max(share.strain, strain);
  if (!contact.Rolls() && (loaded == 1 || loaded == 2)) {
    ResistPivoting(world_, contact, row, load * contact.level / world_.settings.step);
  }
  if (contact.parting == 0 && std::ranges::max(contact.forgiven) > 0) FadeForgiven(index, row);
}

// Sums the bodies' shares into their islands'.
void Islands::Gather() {
  const std::array changes = {world_.contacts.changes(), roster_.changes(), std::ssize(world_.joints.breaks)};
  const bool regroup = std::exchange(grouped_at_, changes) != changes;
  if (regroup) {
    for (const int body : awake_) groups_.Isolate(body);
    world_.contacts.ForEachAwakePair([this](int a, int b) { groups_.Unite(a, b); });
  }
  SurveyJoints();
  for (const int body : awake_) {
    const int root = groups_.Root(body);
    const Island& part = shares_[body];
    Island& whole = wholes_[root];
    if (root == body) {
      whole = part;
      continue;
    }
    whole.bodies += part.bodies;
    whole.links += part.links;
    whole.joined = whole.joined || part.joined;
    whole.restless = whole.restless || part.restless;
    whole.unweighed = whole.unweighed || part.unweighed;
    whole.strain = std::max(whole.strain, part.strain);
    whole.speed_squared = std::max(whole.speed_squared, part.speed_squared);
    whole.demand = std::max(whole.demand, part.demand);
  }
}

void Islands::SurveyJoints() {
  const Joints& joints = world_.joints;
  if (joints.size() == 0) return;
  for (const int body : awake_) {
    for (const int joint : joints.of_body[body]) {
      const int other = joints.OtherBody(joint, body);
      if (joints.broken[joint] != 0 || (other < body && world_.bodies.IsActive(other))) continue;
      if (world_.bodies.IsActive(other)) groups_.Unite(body, other);
      Island& island = Link(body, other);
      island.joined = true;
      island.strain = std::max(island.strain, joints.states[joint].strain * tuning::kJointStrictness);
      if (joints.states[joint].driving == 0) continue;
      island.restless = true;
      roster_.KeepAwake(body);  // A slow swing stops for a moment at each end.
    }
  }
}

void Islands::FadeForgiven(int index, const RowPlace& row) {
  Contact& contact = world_.contacts[index];
  const RelativeMotion moved = world_.Moved(contact, row.Frame());
  const double fade = 1 / (1 + world_.settings.tick() / tuning::kForgiveTime);
  for (int i = 0; i < contact.points; ++i) {
    RowPoint point = row.point(i);
    point.gap -= contact.forgiven[i];
    const double left = std::min(contact.forgiven[i] * fade, -moved.GapAt(point));
    contact.forgiven[i] = left > 1e-6 * contact.size ? left : 0;
    row.SetGap(i, point.gap + contact.forgiven[i]);
  }
}

void Islands::ChooseLevel(Island& island) {
  if (island.links == 0) {
    island.demand = 0;
    island.level = 1;
    return;
  }
  const double crowding = std::max(1.0, island.links / tuning::kCrowd);
  // A small stack that starts too soft would bounce, and glue would break.
  if (island.unweighed && island.bodies > 1)
    island.demand = std::max(island.demand, tuning::kFinestUsualLevel / (island.joined ? 1 : crowding));

  double tolerance = tuning::kStrain * crowding;
  if (island.speed_squared < Square(tuning::kCalmSpeed)) tolerance = std::min(tolerance, tuning::kCalmStrain);
  const double wanted = std::min(std::sqrt(island.strain / tolerance), 2 * island.demand + 2);
  island.demand += (wanted - island.demand) * (wanted > island.demand ? tuning::kRefineRate : tuning::kCoarsenRate);
  const int finest =
      island.joined && island.links <= tuning::kMostFineLinks ? tuning::kFinestLevel : tuning::kFinestUsualLevel;
  island.demand = std::min(finest + 1.0, island.demand);
  constexpr double kHysteresis = 0.25;
  if (island.demand > island.level || island.demand < island.level - 1 - kHysteresis) {
    island.level = std::clamp(static_cast<int>(std::ceil(island.demand)), 1, finest);
  }
}

}  // namespace tumble
