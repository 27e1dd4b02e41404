#include "solver/dynamics/impact/impact_log.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tumble {

void ImpactLog::Add(int partition, std::int64_t pass, const Impact& impact,
                    std::array<const ImpactCorrection*, 2> corrections, double factor) {
  const std::array active = {bodies_.IsActive(impact.bodies[0]), bodies_.IsActive(impact.bodies[1])};
  const int first = active[0] && (!active[1] || impact.bodies[0] < impact.bodies[1]) ? 0 : 1;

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

  // A lever is arm × direction, so the normals' give the arm across the normal, and a tangent's the rest.
  const Vec3 arm = Cross(normal, moment / load) + normal * Dot(tangent.lever[first], bitangent.direction);
  const Motion& motion = bodies_.motion[impact.bodies[first]];
  const Vec3 centre =
      motion.displacement.position + corrections[first]->shift.position + motion.velocity.linear * impact.time;
  pending_[partition].push_back(
      {.a = impact.bodies[first],
       .b = impact.bodies[1 - first],
       .pass = pass,
       .at = static_cast<double>(context_.steps) + std::min(impact.time / context_.settings.step, 1.0),
       .point = centre + arm,
       .impulse = impulse * (first == 0 ? -factor : factor),
       .load = load * factor,
       .speed = impact.speed});
}

// A pair's blows of one wave are all in one zone, in order. So the sums do not depend on the zones.
void ImpactLog::EndSubstep() {
  if (!enabled_) return;
  std::vector<ImpactRecord>& corrections = pending_.Merged(context_.partitions);
  std::ranges::stable_sort(corrections, {},
                           [](const ImpactRecord& record) { return std::tuple(record.a, record.b, record.pass); });
  const std::size_t earlier = records_.size();
  for (const ImpactRecord& correction : corrections) {
    if (records_.size() == earlier || records_.back().a != correction.a || records_.back().b != correction.b) {
      records_.push_back(correction);
      continue;
    }
    ImpactRecord& sum = records_.back();
    sum.load += correction.load;
    sum.point += (correction.point - sum.point) * (correction.load / sum.load);
    sum.impulse += correction.impulse;
    sum.at = std::min(sum.at, correction.at);
    sum.speed = std::max(sum.speed, correction.speed);
  }
  corrections.clear();
}

std::vector<ImpactRecord> ImpactLog::Take() {
  std::ranges::stable_sort(records_, {}, &ImpactRecord::at);
  return std::exchange(records_, {});
}

}  // namespace tumble
