#include "solver/dynamics/contact/depenetration.h"

#include <algorithm>
#include <vector>

#include "solver/dynamics/contact/contact_updater.h"
#include "solver/math/union_find.h"

namespace tumble {
namespace {

// How a unit push along a normal moves a body. Mass is ignored, or a heavy body would never get out of a light one that
// stands on the floor.
struct Mobility {
  Vec3 direction;       // The normal with the body's locked axes zeroed.
  double along_normal;  // The component of `direction` along the normal.
};

struct Penetration {
  int a;
  int b;
  Vec3 normal;
  double depth;     // Metres. Negative for a contact that is in the way but not overlapped.
  double push = 0;  // The accumulated correction, which is never negative.
  Mobility mobility_a{};
  Mobility mobility_b{};
};

Mobility MobilityOf(const Bodies& bodies, int body, Vec3 normal) {
  if (!bodies.IsActive(body)) return {};
  if (!bodies.traits[body].locked) return {normal, 1};
  const Vec3 direction = bodies.AllowedPart(body, normal);
  return {direction, Dot(direction, normal)};
}

Penetration PenetrationOf(const ContactStore& contacts, int index) {
  const Contact& contact = contacts[index];
  const RowView row = contacts.RowOf(index);
  TUMBLE_ASSERT(contact.frozen == 0);
  const double offset = std::ranges::max(contact.penetration_offsets);
  if (contact.depenetrating != 0) return {contact.a, contact.b, row.normal(), offset};
  const RelativeMotion moved = contacts.RelativeDisplacement(contact, row.Frame());
  double min_gap = Bodies::kMaxDistance;
  for (int i = 0; i < contact.points; ++i) min_gap = std::min(min_gap, moved.GapAt(row.point(i)));
  return {contact.a, contact.b, row.normal(), std::min(0.0, -min_gap)};
}

// The overlapped contacts and their neighbours, such as the floor under two overlapped boxes.
std::vector<Penetration> FindPenetrations(const Bodies& bodies, const ContactStore& contacts) {
  std::vector<int> overlapped;
  for (const int index : contacts.depenetrating) {
    const Contact& contact = contacts[index];
    if (contact.frozen != 0) continue;
    for (const int body : {contact.a, contact.b}) {
      if (bodies.IsActive(body)) overlapped.push_back(body);
    }
  }
  SortUnique(overlapped);
  std::vector<int> indices;
  for (const int body : overlapped) contacts.ForEachOf(body, [&](int contact, int) { indices.push_back(contact); });
  contacts.SortByKey(indices);
  std::vector<Penetration> penetrations;
  penetrations.reserve(indices.size());
  for (const int index : indices) penetrations.push_back(PenetrationOf(contacts, index));
  return penetrations;
}

// Rigidly joined bodies move as one, or their joints would fling them back. Those that are joined to a passive body
// form one group with the ground, and do not move.
UnionFind GroupByJoints(const Bodies& bodies, const Joints& joints) {
  return joints.GroupBodies(bodies, [&](int joint) {
    const JointLayout& layout = joints.traits[joint].layout;
    return layout.locked > 0 && IsLinear(layout.coordinates[0]);  // Unlike a rope.
  });
}

}  // namespace

bool CanDepenetrate(const Bodies& bodies, const Contact& contact, Vec3 normal) {
  const double mobility =
      MobilityOf(bodies, contact.a, normal).along_normal + MobilityOf(bodies, contact.b, normal).along_normal;
  return mobility >= tuning::kMinMobility;
}

bool AllowOverlap(ContactStore& contacts, int index, double seconds, double max_depth) {
  Contact& contact = contacts[index];
  const RowView row = contacts.RowOf(index);
  const RowFrame frame = row.Frame();
  const RelativeMotion moved = contacts.RelativeDisplacement(contact, frame);
  const RelativeMotion velocity = contacts.RelativeVelocity(contact, row, frame);
  std::array<double, kMaxContactPoints> more{};
  for (int i = 0; i < contact.points; ++i) {
    const double gap = moved.GapAt(row.point(i)) + velocity.AlongNormalAt(row.point(i)) * seconds;
    more[i] = gap < 0 ? tuning::kClosedGap * contact.size - gap : 0;
    if (contact.penetration_offsets[i] + more[i] > max_depth * contact.size) return false;
  }
  for (int i = 0; i < contact.points; ++i) {
    contact.penetration_offsets[i] += more[i];
    row.SetGap(i, row.point(i).gap + more[i]);
  }
  contact.crumbled = 1;
  return true;
}

bool Crush(ContactStore& contacts, int index, double depth) {
  Contact& contact = contacts[index];
  const RowView row = contacts.RowOf(index);
  bool any = false;
  for (int i = 0; i < contact.points; ++i) {
    const double more = depth * contact.size - contact.penetration_offsets[i];
    if (more < tuning::kClosedGap * contact.size) continue;
    contact.penetration_offsets[i] += more;
    row.SetGap(i, row.point(i).gap + more);
    any = true;
  }
  return any;
}

void Depenetrate(const StepSettings& settings, Bodies& bodies, ContactStore& contacts, const Joints& joints,
                 ContactUpdater& updater) {
  SortUnique(contacts.depenetrating);
  std::erase_if(contacts.depenetrating, [&](int index) { return contacts[index].depenetrating == 0; });
  std::vector<Penetration> penetrations = FindPenetrations(bodies, contacts);
  if (penetrations.empty()) return;

  const double max_shift = tuning::kDepenetrationSpeed * settings.tick();
  UnionFind groups = GroupByJoints(bodies, joints);
  const auto group_of = [&](int body) {
    return groups.Root(body) == groups.Root(bodies.ground()) ? bodies.ground() : groups.Root(body);
  };
  for (Penetration& penetration : penetrations) {
    const int a = group_of(penetration.a);
    const int b = group_of(penetration.b);
    if (a != bodies.ground()) penetration.mobility_a = MobilityOf(bodies, penetration.a, penetration.normal);
    if (b != bodies.ground()) penetration.mobility_b = MobilityOf(bodies, penetration.b, penetration.normal);
    penetration.a = a;
    penetration.b = b;
  }
  std::erase_if(penetrations, [](const Penetration& penetration) { return penetration.a == penetration.b; });
  std::vector<Vec3> shifts(bodies.size());
  for (int iteration = 0; iteration < tuning::kDepenetrationIterations; ++iteration) {
    for (Penetration& penetration : penetrations) {
      const Mobility& a = penetration.mobility_a;
      const Mobility& b = penetration.mobility_b;
      if (a.along_normal + b.along_normal < tuning::kMinMobility) continue;
      const double remaining = std::min(penetration.depth, 2 * max_shift) -
                               Dot(shifts[penetration.b] - shifts[penetration.a], penetration.normal);
      const double change = std::max(remaining / (a.along_normal + b.along_normal), -penetration.push);
      penetration.push += change;
      shifts[penetration.a] -= a.direction * change;
      shifts[penetration.b] += b.direction * change;
    }
  }
  for (int body = 0; body < bodies.size(); ++body) {
    const Vec3 wanted = bodies.AllowedPart(body, shifts[group_of(body)]);
    const double distance = Length(wanted);
    if (distance == 0) continue;
    const Vec3 shift = wanted * std::min(1.0, max_shift / distance);
    bodies.motion[body].displacement.position += shift;
    updater.RequestAfterShift(body, shift);
  }
}

}  // namespace tumble
