#include "solver/dynamics/parting.h"

#include <algorithm>
#include <vector>

#include "solver/dynamics/contact_updater.h"
#include "solver/dynamics/groups.h"

namespace tumble {
namespace {

// How a unit push along `normal` moves a body. Mass plays no part: a heavy body would never get out of a light one that
// stands on the floor.
struct Give {
  Vec3 way;
  double share;  // Of that, along the normal.
};

struct Intrusion {
  int a;
  int b;
  Vec3 normal;
  double depth;  // Negative for a contact that is in the way but not overlapped.
  double push = 0;
  Give give_a{};
  Give give_b{};
};

Give GiveOf(const Bodies& bodies, int body, Vec3 normal) {
  if (!bodies.IsActive(body)) return {};
  if (!bodies.traits[body].locked) return {normal, 1};
  const Vec3 way = bodies.Unlocked(body, normal);
  return {way, Dot(way, normal)};
}

Intrusion IntrusionOf(const World& world, int index) {
  const Contact& contact = world.contacts[index];
  const RowPlace row = world.contacts.RowOf(index);
  if (contact.parting != 0) return {contact.a, contact.b, row.normal(), std::ranges::max(contact.forgiven)};
  const RelativeMotion moved = world.Moved(contact, row.Frame());
  double least_gap = Bodies::kFarthest;
  for (int i = 0; i < contact.points; ++i) least_gap = std::min(least_gap, moved.GapAt(row.point(i)));
  return {contact.a, contact.b, row.normal(), std::min(0.0, -least_gap)};
}

// The overlapped contacts and their neighbours, such as the floor under two overlapped boxes.
std::vector<Intrusion> FindIntrusions(const World& world) {
  std::vector<int> bodies;
  for (const int index : world.parting) {
    const Contact& contact = world.contacts[index];
    if (contact.frozen != 0) continue;
    for (const int body : {contact.a, contact.b}) {
      if (world.bodies.IsActive(body)) bodies.push_back(body);
    }
  }
  SortUnique(bodies);
  std::vector<int> contacts;
  for (const int body : bodies) world.ForEachContactOf(body, [&](int contact, int) { contacts.push_back(contact); });
  SortUnique(contacts);
  std::vector<Intrusion> intrusions;
  intrusions.reserve(contacts.size());
  for (const int index : contacts) intrusions.push_back(IntrusionOf(world, index));
  return intrusions;
}

// Joined bodies are moved as one, or their joints would fling them back. All that are tied to what cannot be pushed
// make one group with the ground, and stay.
Groups GroupByJoints(const World& world) {
  const Bodies& bodies = world.bodies;
  Groups groups(bodies.size());
  const auto stand_in = [&](int body) { return bodies.IsActive(body) ? body : bodies.ground(); };
  for (int joint = 0; joint < world.joints.size(); ++joint) {
    const JointTraits& traits = world.joints.traits[joint];
    const bool rigid = traits.layout.held > 0 && IsLinear(traits.layout.coordinates[0]);  // A rope is not.
    if (rigid && world.joints.broken[joint] == 0) groups.Unite(stand_in(traits.a), stand_in(traits.b));
  }
  return groups;
}

}  // namespace

bool CanPart(const Bodies& bodies, const Contact& contact, Vec3 normal) {
  return GiveOf(bodies, contact.a, normal).share + GiveOf(bodies, contact.b, normal).share >= tuning::kLeastYield;
}

void PartOverlaps(World& world, ContactUpdater& updater) {
  SortUnique(world.parting);
  std::erase_if(world.parting, [&](int index) { return world.contacts[index].parting == 0; });
  std::vector<Intrusion> intrusions = FindIntrusions(world);
  if (intrusions.empty()) return;

  Bodies& bodies = world.bodies;
  const double farthest = tuning::kPartingSpeed * world.settings.tick();
  Groups groups = GroupByJoints(world);
  const auto mover_of = [&](int body) {
    return groups.Root(body) == groups.Root(bodies.ground()) ? bodies.ground() : groups.Root(body);
  };
  for (Intrusion& intrusion : intrusions) {
    if (mover_of(intrusion.a) != bodies.ground()) intrusion.give_a = GiveOf(bodies, intrusion.a, intrusion.normal);
    if (mover_of(intrusion.b) != bodies.ground()) intrusion.give_b = GiveOf(bodies, intrusion.b, intrusion.normal);
    intrusion.a = mover_of(intrusion.a);
    intrusion.b = mover_of(intrusion.b);
  }
  std::erase_if(intrusions, [](const Intrusion& intrusion) { return intrusion.a == intrusion.b; });
  std::vector<Vec3> shifts(bodies.size());
  for (int iteration = 0; iteration < tuning::kPartingIterations; ++iteration) {
    for (Intrusion& intrusion : intrusions) {
      const Give& a = intrusion.give_a;
      const Give& b = intrusion.give_b;
      if (a.share + b.share < tuning::kLeastYield) continue;
      const double left =
          std::min(intrusion.depth, 2 * farthest) - Dot(shifts[intrusion.b] - shifts[intrusion.a], intrusion.normal);
      const double change = std::max(left / (a.share + b.share), -intrusion.push);
      intrusion.push += change;
      shifts[intrusion.a] -= a.way * change;
      shifts[intrusion.b] += b.way * change;
    }
  }
  for (int body = 0; body < bodies.size(); ++body) {
    const Vec3 wanted = bodies.Unlocked(body, shifts[mover_of(body)]);
    const double distance = Length(wanted);
    if (distance == 0) continue;
    const Vec3 shift = wanted * std::min(1.0, farthest / distance);
    bodies.motion[body].displacement.position += shift;
    updater.RequestShoved(body, shift);
  }
}

}  // namespace tumble
