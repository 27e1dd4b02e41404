#include "solver/inspection/overlap_monitor.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>
#include <vector>

#include "solver/dynamics/contact/margins.h"
#include "solver/dynamics/weld/touches.h"

namespace tumble {
namespace {

// A body that was pushed past the middle of another keeps its contact on the side where it entered, which overstates
// the depth. The pair's separating axis then points against the contact normal, and gives the true depth.
[[gnu::noinline]] double CorrectedDepth(const Bodies& bodies, const BroadPhase& pairs, const Contact& contact,
                                        Vec3 normal, double depth) {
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

inline void OverlapMonitor::Overlap::KeepDeeper(const Overlap& other) {
  if (other.depth >= depth && std::tie(other.depth, a, b, contact) > std::tie(depth, other.a, other.b, other.contact))
    *this = other;
}

[[gnu::flatten]] void OverlapMonitor::MeasureGroup(const ContactGroup& group, Overlap& deepest) const {
  contacts_.ForEachInGroup(group, [&](int index, const RowView& row) {
    const Contact& contact = contacts_[index];
    const RelativeMotion moved = contacts_.RelativeDisplacement(contact, row.Frame());
    double depth = 0;
    for (int i = 0; i < contact.points; ++i) {
      depth = std::max(depth, contact.penetration_offsets[i] - moved.GapAt(row.point(i)));
    }
    if (depth < deepest.depth) return;
    deepest.KeepDeeper({CorrectedDepth(bodies_, pairs_, contact, row.normal(), depth), contact.a, contact.b, index});
  });
}

OverlapMonitor::Overlap OverlapMonitor::MeasurePartition(int partition, bool include_frozen) const {
  Overlap deepest = {deepest_.depth};  // Its bodies are kNone, so only a deeper overlap replaces it.
  // Frozen contacts are stored under multiplier 0.
  for (const int multiplier : std::span(kMultipliers).subspan(include_frozen ? 0 : 1)) {
    for (const ContactStore::Colour& colour : contacts_.ColoursOf(partition, multiplier)) {
      for (const ContactGroup& group : colour) MeasureGroup(group, deepest);
    }
  }
  return deepest;
}

OverlapMonitor::Overlap OverlapMonitor::MeasureKeyed() const {
  Overlap deepest;
  std::vector<Touch> touches;
  for (const KeyedBody& keyed : keyed_) {
    if (bodies_.traits[keyed.body].role != Role::kKeyed || !bodies_.Moves(keyed.body)) continue;
    for (const int member : FindAnchoredNear(bodies_, pairs_, keyed.body, 0)) {
      if (joints_.DisablesCollision(member, keyed.body)) continue;
      touches.clear();
      FindTouches(bodies_, pairs_.layers(), member, keyed.body, 0, touches);
      for (const Touch& touch : touches) deepest.KeepDeeper({-touch.gap, member, keyed.body});
    }
  }
  return deepest;
}

void OverlapMonitor::Update(int frame_index, bool any_awake) {
  if (!clusters_.InUse().empty()) Keep(MeasureKeyed(), frame_index);
  if (!any_awake) return;
  const bool include_frozen = frame_index == 0;  // Frozen contacts do not change, so measuring them once is enough.
  std::array<Overlap, kMaxPartitions> found;
  context_.ForEachPartition(contacts_.size(),
                            [&](int partition) { found[partition] = MeasurePartition(partition, include_frozen); });
  for (int partition = 1; partition < context_.partitions; ++partition) found[0].KeepDeeper(found[partition]);
  Keep(found[0], frame_index);
}

void OverlapMonitor::Keep(const Overlap& overlap, int frame_index) {
  if (overlap.depth <= deepest_.depth) return;
  deepest_ = overlap;
  frame_ = frame_index;
  const auto [a, b] =
      overlap.contact == kNone ? std::array{overlap.a, overlap.b} : clusters_.MembersAt(contacts_, overlap.contact);
  std::tie(deepest_.a, deepest_.b) = bodies_.ComesFirst(a, b) ? std::pair(a, b) : std::pair(b, a);
}

void OverlapMonitor::AddTo(Report& report) const {
  if (deepest_.a == kNone) return;
  report.deepest_overlap = {deepest_.a, bodies_.UnlessGround(deepest_.b), deepest_.depth, frame_};
}

}  // namespace tumble
