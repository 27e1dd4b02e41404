#include "solver/dynamics/impact_log.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tumble {

void ImpactLog::Add(int zone, std::int64_t wave, const Impact& impact, std::array<const Blow*, 2> blows,
                    double factor) {
  const Bodies& bodies = world_.bodies;
  const std::array active = {bodies.IsActive(impact.bodies[0]), bodies.IsActive(impact.bodies[1])};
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
  const Motion& motion = bodies.motion[impact.bodies[first]];
  const Vec3 centre =
      motion.displacement.position + blows[first]->shift.position + motion.velocity.linear * impact.time;
  blows_[zone].push_back({.a = impact.bodies[first],
                          .b = impact.bodies[1 - first],
                          .wave = wave,
                          .at = static_cast<double>(world_.steps) + std::min(impact.time / world_.settings.step, 1.0),
                          .point = centre + arm,
                          .impulse = impulse * (first == 0 ? -factor : factor),
                          .load = load * factor,
                          .speed = impact.speed});
}

// A pair's blows of one wave are all in one zone, in order. So the sums do not depend on the zones.
void ImpactLog::EndSubstep() {
  if (!enabled_) return;
  std::vector<Hit>& blows = blows_.Merged(world_.zones);
  std::ranges::stable_sort(blows, {}, [](const Hit& hit) { return std::tuple(hit.a, hit.b, hit.wave); });
  const std::size_t earlier = hits_.size();
  for (const Hit& blow : blows) {
    if (hits_.size() == earlier || hits_.back().a != blow.a || hits_.back().b != blow.b) {
      hits_.push_back(blow);
      continue;
    }
    Hit& sum = hits_.back();
    sum.load += blow.load;
    sum.point += (blow.point - sum.point) * (blow.load / sum.load);
    sum.impulse += blow.impulse;
    sum.at = std::min(sum.at, blow.at);
    sum.speed = std::max(sum.speed, blow.speed);
  }
  blows.clear();
}

std::vector<Hit> ImpactLog::Take() {
  std::ranges::stable_sort(hits_, {}, &Hit::at);
  return std::exchange(hits_, {});
}

}  // namespace tumble
