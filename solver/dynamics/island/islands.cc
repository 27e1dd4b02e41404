#include "solver/dynamics/island/islands.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solver/dynamics/contact/pivot_friction.h"

namespace tumble {

Islands::Islands(const StepContext& context, Bodies& bodies, ContactStore& contacts, const Joints& joints,
                 AwakeSet& awake_set)
    : context_(context),
      bodies_(bodies),
      contacts_(contacts),
      joints_(joints),
      awake_set_(awake_set),
      groups_(bodies.size()),
      roots_(bodies.size()),
      shares_(bodies.size()),
      wholes_(bodies.size()) {}

void Islands::Update(bool frame_start) {
  awake_.assign(awake_set_.Awake().begin(), awake_set_.Awake().end());
  if (awake_.empty()) return;
  Survey();
  Gather();
  for (const int body : awake_) {
    const int root = groups_.Root(body);
    Island& island = wholes_[root];
    if (root == body) ChooseMultiplier(island);  // A root comes before the rest of its island.
    roots_[body] = root;
    if (frame_start && !island.stays_awake) {
      awake_set_.Freeze(body);
    } else if (awake_set_.MultiplierOf(body) != island.multiplier) {
      awake_set_.SetMultiplier(body, island.multiplier);
    }
  }
  // The zones' lists are still those of before.
  context_.ForEachPartition(awake_.size(), [this](int partition) {
    for (const int body : awake_set_.AwakeIn(partition)) {
      const Island& island = wholes_[roots_[body]];
      bodies_.activity[body].wanted_multiplier = island.wanted_multiplier;
      bodies_.activity[body].in_large_island = island.links > tuning::kLargeIsland ? 1 : 0;
    }
  });
}

// Returns the share of the island that the contact or joint counts towards.
inline Islands::Island& Islands::Link(int a, int b) {
  const auto [own, other] = bodies_.IsActive(a) ? std::pair(a, b) : std::pair(b, a);
  Island& share = shares_[own];
  ++share.links;
  if (!bodies_.IsActive(other) && bodies_.state[other].surface_speed > 0)
    share.stays_awake = true;  // Keys move it, however slowly.
  return share;
}

void Islands::Survey() {
  std::uint64_t colours = 0;
  for (int multiplier = 1; multiplier <= tuning::kMaxMultiplier; ++multiplier)
    colours |= contacts_.ColoursUsed(multiplier);
  const auto bodies = [this](int partition) {
    for (const int body : awake_set_.AwakeIn(partition)) SurveyBody(body);
  };
  const auto contacts = [this](int partition, int colour) {
    for (int multiplier = 1; multiplier <= tuning::kMaxMultiplier; ++multiplier) {
      const std::span<const ContactStore::Colour> all = contacts_.ColoursOf(partition, multiplier);
      if (colour >= std::ssize(all)) continue;
      for (const ContactGroup& group : all[colour]) {
        constexpr int kLead = 6;
        const std::span<const int> indices = group.contacts();
        for (int slot = -kLead; slot < std::ssize(indices); ++slot) {
          if (slot + kLead < std::ssize(indices)) Prefetch(contacts_[indices[slot + kLead]]);
          if (slot >= 0) SurveyContact(indices[slot], group.row(slot));
        }
      }
    }
  };
  context_.ForEachColour(awake_.size(), colours, bodies, contacts, nullptr);
}

inline void Islands::SurveyBody(int body) {
  const Traits& traits = bodies_.traits[body];
  const double still_steps = static_cast<double>(context_.steps) - bodies_.state[body].still_since;
  shares_[body] = {.bodies = 1,
                   .multiplier = bodies_.activity[body].multiplier,
                   .stays_awake = !traits.may_freeze ||
                                  still_steps < static_cast<double>(traits.freeze_frames) * context_.settings.substeps,
                   .just_woken = bodies_.activity[body].wanted_multiplier < 0,
                   .speed_squared = LengthSquared(bodies_.motion[body].velocity.linear),
                   .wanted_multiplier = std::max(0.0, bodies_.activity[body].wanted_multiplier)};
}

inline void Islands::SurveyContact(int index, const RowView& row) {
  const Contact& contact = contacts_[index];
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
  const double strain = kick * contact.multiplier * context_.settings.step /
                        (std::max(loaded, 1) * Square(tuning::kStiffness) * contact.size);
  share.strain = std::max(share.strain, strain);
  if (!contact.Rolls() && (loaded == 1 || loaded == 2)) {
    ResistPivoting(context_.settings, bodies_, contact, row, load * contact.multiplier / context_.settings.step);
  }
  if (contact.depenetrating == 0 && std::ranges::max(contact.penetration_offsets) > 0)
    DecayPenetrationOffsets(index, row);
}

// Sums the bodies' shares into their islands'.
void Islands::Gather() {
  const std::array changes = {contacts_.changes(), awake_set_.changes(), std::ssize(joints_.breaks)};
  const bool regroup = std::exchange(grouped_at_, changes) != changes;
  if (regroup) {
    for (const int body : awake_) groups_.MakeSet(body);
    contacts_.ForEachAwakePair([this](int a, int b) { groups_.Unite(a, b); });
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
    whole.stays_awake = whole.stays_awake || part.stays_awake;
    whole.just_woken = whole.just_woken || part.just_woken;
    whole.strain = std::max(whole.strain, part.strain);
    whole.speed_squared = std::max(whole.speed_squared, part.speed_squared);
    whole.wanted_multiplier = std::max(whole.wanted_multiplier, part.wanted_multiplier);
  }
}

void Islands::SurveyJoints() {
  if (joints_.size() == 0) return;
  for (const int body : awake_) {
    for (const int joint : joints_.of_body[body]) {
      const int other = joints_.OtherBody(joint, body);
      if (joints_.broken[joint] != 0 || (other < body && bodies_.IsActive(other))) continue;
      if (bodies_.IsActive(other)) groups_.Unite(body, other);
      Island& island = Link(body, other);
      island.joined = true;
      island.strain = std::max(island.strain, joints_.states[joint].strain * tuning::kJointStrictness);
      if (joints_.states[joint].driving == 0) continue;
      island.stays_awake = true;
      awake_set_.KeepAwake(body);  // A slow swing stops for a moment at each end.
    }
  }
}

void Islands::DecayPenetrationOffsets(int index, const RowView& row) {
  Contact& contact = contacts_[index];
  const RelativeMotion moved = contacts_.Moved(contact, row.Frame());
  const double fade = 1 / (1 + context_.settings.tick() / tuning::kOffsetDecayTime);
  for (int i = 0; i < contact.points; ++i) {
    RowPoint point = row.point(i);
    point.gap -= contact.penetration_offsets[i];
    const double left = std::min(contact.penetration_offsets[i] * fade, -moved.GapAt(point));
    contact.penetration_offsets[i] = left > 1e-6 * contact.size ? left : 0;
    row.SetGap(i, point.gap + contact.penetration_offsets[i]);
  }
}

void Islands::ChooseMultiplier(Island& island) {
  if (island.links == 0) {
    island.wanted_multiplier = 0;
    island.multiplier = 1;
    return;
  }
  const double crowding = std::max(1.0, island.links / tuning::kLargeIsland);
  // A small stack that starts too soft would bounce, and glue would break.
  if (island.just_woken && island.bodies > 1)
    island.wanted_multiplier =
        std::max(island.wanted_multiplier, tuning::kMaxContactMultiplier / (island.joined ? 1 : crowding));

  double tolerance = tuning::kStrain * crowding;
  if (island.speed_squared < Square(tuning::kCalmSpeed)) tolerance = std::min(tolerance, tuning::kCalmStrain);
  const double wanted = std::min(std::sqrt(island.strain / tolerance), 2 * island.wanted_multiplier + 2);
  island.wanted_multiplier += (wanted - island.wanted_multiplier) *
                              (wanted > island.wanted_multiplier ? tuning::kRefineRate : tuning::kCoarsenRate);
  const int finest =
      island.joined && island.links <= tuning::kMaxFineLinks ? tuning::kMaxMultiplier : tuning::kMaxContactMultiplier;
  island.wanted_multiplier = std::min(finest + 1.0, island.wanted_multiplier);
  constexpr double kHysteresis = 0.25;
  if (island.wanted_multiplier > island.multiplier || island.wanted_multiplier < island.multiplier - 1 - kHysteresis) {
    island.multiplier = std::clamp(static_cast<int>(std::ceil(island.wanted_multiplier)), 1, finest);
  }
}

}  // namespace tumble
