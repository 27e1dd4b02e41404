#include "solver/dynamics/impact/impact_log.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tumble {

void ImpactLog::Add(int partition, std::int64_t pass, const Impact& impact,
                    std::array<const ImpactCorrection*, 2> corrections) {
  TUMBLE_ASSERT(enabled_);
  double load = 0;
  std::array<Vec3, 2> moments{};
  for (const Impact::Axis& normal : std::span(impact.normals).first(impact.points)) {
    load += normal.impulse;
    for (const int side : {0, 1}) moments[side] += normal.lever[side] * normal.impulse;
  }
  if (load <= 0) return;
  const auto& [tangent, bitangent] = impact.tangents;
  const Vec3 impulse = impact.normals[0].direction * load + tangent.direction * tangent.impulse +
                       bitangent.direction * bitangent.impulse;

  const auto point_on = [&](int side) {
    return bodies_.motion[impact.body_ids[side]].displacement.position + impact.ArmAt(side, moments[side] / load);
  };
  const std::array members = {clusters_.MemberAt(impact.body_ids[0], point_on(0)),
                              clusters_.MemberAt(impact.body_ids[1], point_on(1))};
  const int first = bodies_.ComesFirst(members[0], members[1]) ? 0 : 1;
  const Vec3 velocity = bodies_.motion[impact.body_ids[first]].velocity.linear;
  pending_[partition].push_back({.a = members[first],
                                 .b = members[1 - first],
                                 .pass = pass,
                                 .at = static_cast<double>(context_.steps) +
                                       std::min(context_.fraction + impact.time / context_.settings.step, 1.0),
                                 .point = point_on(first) + corrections[first]->shift.position + velocity * impact.time,
                                 .impulse = first == 0 ? -impulse : impulse,
                                 .load = load,
                                 .speed = impact.speed});
}

// A pair's impacts of one pass are all in one partition, in order. So the sums do not depend on the partitions.
void ImpactLog::EndSubstep() {
  if (!enabled_) return;
  std::vector<ImpactRecord>& all = pending_.Merged(context_.partitions);
  std::ranges::stable_sort(all, {}, [](const ImpactRecord& hit) { return std::tuple(hit.a, hit.b, hit.pass); });
  const std::size_t earlier = records_.size();
  for (const ImpactRecord& hit : all) {
    if (records_.size() == earlier || records_.back().a != hit.a || records_.back().b != hit.b) {
      records_.push_back(hit);
      continue;
    }
    ImpactRecord& sum = records_.back();
    sum.load += hit.load;
    sum.point += (hit.point - sum.point) * (hit.load / sum.load);
    sum.impulse += hit.impulse;
    sum.at = std::min(sum.at, hit.at);
    sum.speed = std::max(sum.speed, hit.speed);
  }
  all.clear();
}

std::vector<ImpactRecord> ImpactLog::Take() {
  TUMBLE_ASSERT(pending_.Total(context_.partitions) == 0);
  std::ranges::stable_sort(records_, {}, &ImpactRecord::at);
  return std::exchange(records_, {});
}

}  // namespace tumble
