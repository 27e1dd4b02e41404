#include "solver/inspection/overlap_gauge.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace tumble {

inline void OverlapGauge::Reading::Deepen(const Reading& other) {
  if (other.depth >= depth && std::tie(other.depth, a, b) > std::tie(depth, other.a, other.b)) *this = other;
}

[[gnu::flatten]] OverlapGauge::Reading OverlapGauge::MeasureZone(int zone, bool frozen_too) const {
  Reading deepest;
  const auto measure = [&](const Contact& contact, const RowPlace& row) {
    const RelativeMotion moved = world_.Moved(contact, row.Frame());
    double depth = 0;
    for (int i = 0; i < contact.points; ++i) depth = std::max(depth, contact.forgiven[i] - moved.GapAt(row.point(i)));
    deepest.Deepen({depth, contact.a, contact.b});
  };
  for (int level = frozen_too ? 0 : 1; level <= tuning::kFinestLevel; ++level) {
    for (const ContactStore::Colour& colour : world_.contacts.ColoursOf(zone, level)) {
      for (const ContactGroup& group : colour) {
        constexpr int kLead = 6;
        const std::span<const int> indices = group.contacts();
        for (int slot = -kLead; slot < std::ssize(indices); ++slot) {
          if (slot + kLead < std::ssize(indices)) Prefetch(world_.contacts[indices[slot + kLead]]);
          if (slot >= 0) measure(world_.contacts[indices[slot]], group.row(slot));
        }
      }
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
