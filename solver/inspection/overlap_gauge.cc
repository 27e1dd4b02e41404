#include "solver/inspection/overlap_gauge.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "solver/dynamics/margins.h"

namespace tumble {
namespace {

// A body that was pressed past another's middle keeps the contact of its old side, even once it is out of the far one.
[[gnu::noinline]] double TrueDepth(const World& world, const Contact& contact, Vec3 normal, double depth) {
  const Bodies& bodies = world.bodies;
  if (!IsConvex(bodies.traits[contact.a].collider) || !IsConvex(bodies.traits[contact.b].collider)) return depth;
  const auto [own, other] =
      bodies.IsActive(contact.a) ? std::pair(contact.a, contact.b) : std::pair(contact.b, contact.a);
  for (const Link& link : world.pairs.LinksOf(own)) {
    if (link.other != other) continue;
    const Pair& pair = world.pairs.pair(link.pair);
    if (Dot(pair.axis, normal) < 0) return std::min(depth, -LeastGap(bodies, pair));
  }
  return depth;
}

}  // namespace

inline void OverlapGauge::Reading::Deepen(const Reading& other) {
  if (other.depth >= depth && std::tie(other.depth, a, b) > std::tie(depth, other.a, other.b)) *this = other;
}

[[gnu::flatten]] void OverlapGauge::MeasureGroup(const ContactGroup& group, Reading& deepest) const {
  constexpr int kLead = 6;
  const std::span<const int> indices = group.contacts();
  for (int slot = -kLead; slot < std::ssize(indices); ++slot) {
    if (slot + kLead < std::ssize(indices)) Prefetch(world_.contacts[indices[slot + kLead]]);
    if (slot < 0) continue;
    const Contact& contact = world_.contacts[indices[slot]];
    const RowPlace row = group.row(slot);
    const RelativeMotion moved = world_.Moved(contact, row.Frame());
    double depth = 0;
    for (int i = 0; i < contact.points; ++i) depth = std::max(depth, contact.forgiven[i] - moved.GapAt(row.point(i)));
    if (depth >= deepest.depth) deepest.Deepen({TrueDepth(world_, contact, row.normal(), depth), contact.a, contact.b});
  }
}

OverlapGauge::Reading OverlapGauge::MeasureZone(int zone, bool frozen_too) const {
  Reading deepest = {deepest_.depth};  // No tie beats it.
  for (int level = frozen_too ? 0 : 1; level <= tuning::kFinestLevel; ++level) {
    for (const ContactStore::Colour& colour : world_.contacts.ColoursOf(zone, level)) {
      for (const ContactGroup& group : colour) MeasureGroup(group, deepest);
    }
  }
  return deepest;
}

void OverlapGauge::Measure(int frame_index, bool frozen_too) {
  std::array<Reading, kMostZones> readings;
  world_.InZones(world_.contacts.size(), [&](int zone) { readings[zone] = MeasureZone(zone, frozen_too); });
  for (int zone = 1; zone < world_.zones; ++zone) readings[0].Deepen(readings[zone]);
  if (readings[0].depth <= deepest_.depth) return;
  deepest_ = readings[0];
  frame_ = frame_index;
  const Bodies& bodies = world_.bodies;
  if (!bodies.IsActive(deepest_.a) || (bodies.IsActive(deepest_.b) && deepest_.b < deepest_.a)) {
    std::swap(deepest_.a, deepest_.b);
  }
}

void OverlapGauge::Describe(Report& report) const {
  if (deepest_.a == kNone) return;
  report.deepest_overlap = {deepest_.a, world_.bodies.UnlessGround(deepest_.b), deepest_.depth, frame_};
}

}  // namespace tumble
