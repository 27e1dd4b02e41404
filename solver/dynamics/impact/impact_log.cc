#include "solver/dynamics/impact/impact_log.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tumble {

void ImpactLog::Add(int partition, std::int64_t pass, const Impact& impact,
                    std::array<const ImpactCorrection*, 2> corrections, double factor) {
  const std::array active = {bodies_.IsActive(impact.body_ids[0]), bodies_.IsActive(impact.body_ids[1])};
  TUMBLE_ASSERT(enabled_ && (active[0] || active[1]));
  const int first = active[0] && (!active[1] || impact.body_ids[0] < impact.body_ids[1]) ? 0 : 1;

  double load = 0;
  Vec3 moment{};
  for (const Impact::Axis& normal : std::span(impact.normals).first(impact.points)) {
    load += normal.impulse;
    moment += normal.lever[first] * normal.impulse;
  }
  if (load <= 0) return;
  const Vec3 normal = impact.normals[0].direction;
  const auto& [tangent, bitangent] = impact.tangents;
  const Vec3 impulse = normal * load + tangent.direction * tangent.impulse + bitangent.direction * bitangent.impulse;

  // A lever is arm × direction. So the normals' levers give the arm across the normal, and a tangent's gives the rest.
  const Vec3 arm = Cross(normal, moment / load) + normal * Dot(tangent.lever[first], bitangent.direction);
  const Motion& motion = bodies_.motion[impact.body_ids[first]];
  const Vec3 centre =
      motion.displacement.position + corrections[first]->shift.position + motion.velocity.linear * impact.time;
  pending_[partition].push_back(
      {.a = impact.body_ids[first],
       .b = impact.body_ids[1 - first],
       .pass = pass,
       .at = static_cast<double>(context_.steps) + std::min(impact.time / context_.settings.step, 1.0),
       .point = centre + arm,
       .impulse = impulse * (first == 0 ? -factor : factor),
       .load = load * factor,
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
