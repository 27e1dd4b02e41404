#include "solver/dynamics/islands.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "solver/dynamics/pivot_friction.h"

namespace tumble {

Islands::Islands(World& world, Roster& roster)
    : world_(world), roster_(roster), groups_(world.bodies.size()), islands_(world.bodies.size()) {}

void Islands::Update(bool frame_start) {
  awake_.assign(roster_.Awake().begin(), roster_.Awake().end());
  Survey();
  for (const int body : awake_) {
    const int root = groups_.Root(body);
    Island& island = islands_[root];
    if (root == body) ChooseLevel(island);  // A root comes before the rest of its island.
    Activity& activity = world_.bodies.activity[body];
    activity.demand = island.demand;
    activity.crowded = island.links > tuning::kCrowd ? 1 : 0;
    if (frame_start && !island.restless) {
      roster_.Freeze(body);
    } else if (activity.level != island.level) {
      roster_.SetLevel(body, island.level);
    }
  }
}

// Returns the share of the island that the contact or joint counts towards.
inline Islands::Island& Islands::Link(int a, int b) {
  const Bodies& bodies = world_.bodies;
  const bool a_active = bodies.IsActive(a);
  Island& island = islands_[a_active ? a : b];
  ++island.links;
  if (a_active && bodies.IsActive(b)) {
    groups_.Unite(a, b);
  } else if (bodies.progress[a_active ? b : a].pace > 0) {
    island.restless = true;  // Keys move it, however slowly.
  }
  return island;
}

void Islands::Survey() {
  const Bodies& bodies = world_.bodies;
  for (const int body : awake_) {
    const Traits& traits = bodies.traits[body];
    const double still_steps = static_cast<double>(world_.steps) - bodies.progress[body].still_since;
    groups_.Isolate(body);
    islands_[body] = {.bodies = 1,
                      .level = bodies.activity[body].level,
                      .restless = !traits.may_freeze ||
                                  still_steps < static_cast<double>(traits.freeze_frames) * world_.settings.substeps,
                      .unweighed = bodies.activity[body].demand < 0,
                      .speed_squared = LengthSquared(bodies.motion[body].velocity.linear),
                      .demand = std::max(0.0, bodies.activity[body].demand)};
  }
  world_.contacts.ForEachAwake([this](int index, const ContactGroup& group) { SurveyContact(index, group); });
  SurveyJoints();
  for (const int body : awake_) {
    const int root = groups_.Root(body);
    if (root == body) continue;
    const Island& part = islands_[body];
    Island& whole = islands_[root];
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

void Islands::SurveyContact(int index, const ContactGroup& group) {
  const Contact& contact = world_.contacts[index];
  Island& island = Link(contact.a, contact.b);
  double load = 0;
  double kick = 0;
  int loaded = 0;
  for (int i = 0; i < contact.points; ++i) {
    const std::size_t point = offsetof(ContactRow, points) + i * sizeof(RowPoint);
    const double impulse = group.At(contact.slot, point + offsetof(RowPoint, impulse));
    kick += impulse / group.At(contact.slot, point + offsetof(RowPoint, mass));
    load += impulse;
    loaded += impulse > 0 ? 1 : 0;
  }
  const double strain =
      kick * contact.level * world_.settings.step / (std::max(loaded, 1) * Square(tuning::kStiffness) * contact.size);
  island.strain = std::max(island.strain, strain);
  if (loaded == 1 || loaded == 2) ResistPivoting(world_, index, load * contact.level / world_.settings.step);
  if (contact.parting == 0 && std::ranges::max(contact.forgiven) > 0) FadeForgiven(index);
}

void Islands::SurveyJoints() {
  const Joints& joints = world_.joints;
  if (joints.size() == 0) return;
  for (const int body : awake_) {
    for (const int joint : joints.of_body[body]) {
      const int other = joints.OtherBody(joint, body);
      if (joints.broken[joint] != 0 || (other < body && world_.bodies.IsActive(other))) continue;
      Island& island = Link(body, other);
      island.joined = true;
      island.strain = std::max(island.strain, joints.states[joint].strain * tuning::kJointStrictness);
      if (joints.states[joint].driving == 0) continue;
      island.restless = true;
      roster_.KeepAwake(body);  // A slow swing stops for a moment at each end.
    }
  }
}

void Islands::FadeForgiven(int index) {
  Contact& contact = world_.contacts[index];
  ContactRow row = world_.contacts.Read(index);
  const std::vector<Motion>& motion = world_.bodies.motion;
  const RelativeMotion moved = Relative(row, motion[contact.a].displacement, motion[contact.b].displacement);
  const double fade = 1 / (1 + world_.settings.tick() / tuning::kForgiveTime);
  for (int i = 0; i < contact.points; ++i) {
    RowPoint& point = row.points[i];
    point.gap -= contact.forgiven[i];
    const double left = std::min(contact.forgiven[i] * fade, -moved.GapAt(point));
    contact.forgiven[i] = left > 1e-6 * contact.size ? left : 0;
    point.gap += contact.forgiven[i];
  }
  world_.contacts.Write(index, row);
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
