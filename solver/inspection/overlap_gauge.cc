#include "solver/inspection/overlap_gauge.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "solver/dynamics/contact/margins.h"

namespace tumble {
namespace {

// A body that was pressed past another's middle keeps the contact of its old side, even once it is out of the far one.
[[gnu::noinline]] double TrueDepth(const Bodies& bodies, const BroadPhase& pairs, const Contact& contact, Vec3 normal,
                                   double depth) {
  if (!IsConvex(bodies.traits[contact.a].collider) || !IsConvex(bodies.traits[contact.b].collider)) return depth;
  const auto [own, other] =
      bodies.IsActive(contact.a) ? std::pair(contact.a, contact.b) : std::pair(contact.b, contact.a);
  for (const PairEdge& edge : pairs.EdgesOf(own)) {
    if (edge.other != other) continue;
    const Pair& pair = pairs.pair(edge.pair);
    if (Dot(pair.axis, normal) < 0) return std::min(depth, -SeparationBound(bodies, pair));
  }
  return depth;
}

}  // namespace

inline void OverlapGauge::Depth::Deepen(const Depth& other) {
  if (other.depth >= depth && std::tie(other.depth, a, b) > std::tie(depth, other.a, other.b)) *this = other;
}

[[gnu::flatten]] void OverlapGauge::MeasureGroup(const ContactGroup& group, Depth& deepest) const {
  constexpr int kLead = 6;
  const std::span<const int> indices = group.contacts();
  for (int slot = -kLead; slot < std::ssize(indices); ++slot) {
    if (slot + kLead < std::ssize(indices)) Prefetch(contacts_[indices[slot + kLead]]);
    if (slot < 0) continue;
    const Contact& contact = contacts_[indices[slot]];
    const RowView row = group.row(slot);
    const RelativeMotion moved = contacts_.Moved(contact, row.Frame());
    double depth = 0;
    for (int i = 0; i < contact.points; ++i)
      depth = std::max(depth, contact.penetration_offsets[i] - moved.GapAt(row.point(i)));
    if (depth >= deepest.depth)
      deepest.Deepen({TrueDepth(bodies_, pairs_, contact, row.normal(), depth), contact.a, contact.b});
  }
}

OverlapGauge::Depth OverlapGauge::MeasurePartition(int partition, bool frozen_too) const {
  Depth deepest = {deepest_.depth};  // No tie beats it.
  for (int multiplier = frozen_too ? 0 : 1; multiplier <= tuning::kMaxMultiplier; ++multiplier) {
    for (const ContactStore::Colour& colour : contacts_.ColoursOf(partition, multiplier)) {
      for (const ContactGroup& group : colour) MeasureGroup(group, deepest);
    }
  }
  return deepest;
}

void OverlapGauge::Measure(int frame_index, bool frozen_too) {
  std::array<Depth, kMaxPartitions> readings;
  context_.ForEachPartition(contacts_.size(),
                            [&](int partition) { readings[partition] = MeasurePartition(partition, frozen_too); });
  for (int partition = 1; partition < context_.partitions; ++partition) readings[0].Deepen(readings[partition]);
  if (readings[0].depth <= deepest_.depth) return;
  deepest_ = readings[0];
  frame_ = frame_index;
  if (!bodies_.IsActive(deepest_.a) || (bodies_.IsActive(deepest_.b) && deepest_.b < deepest_.a)) {
    std::swap(deepest_.a, deepest_.b);
  }
}

void OverlapGauge::Describe(Report& report) const {
  if (deepest_.a == kNone) return;
  report.deepest_overlap = {deepest_.a, bodies_.UnlessGround(deepest_.b), deepest_.depth, frame_};
}

}  // namespace tumble
