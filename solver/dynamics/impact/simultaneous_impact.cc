#include "solver/dynamics/impact/simultaneous_impact.h"

#include <algorithm>

namespace tumble {
namespace {

constexpr int kProximalRounds = 24;
constexpr int kIterationsPerRound = 12;

std::vector<ImpactMember> FindMembers(const Bodies& bodies, std::span<const Impact> impacts) {
  std::vector<ImpactMember> members;
  for (const Impact& impact : impacts) {
    if (impact.locked) return {};
    for (const int body : impact.body_ids) {
      if (bodies.IsActive(body)) members.push_back({body, bodies.motion[body].velocity, bodies.motion[body].velocity});
    }
  }
  if (members.size() == 2 * impacts.size()) return {};  // No body is passive.
  std::ranges::sort(members, {}, &ImpactMember::body);
  members.erase(std::ranges::unique(members, {}, &ImpactMember::body).begin(), members.end());
  const auto inverse_mass = [&](const ImpactMember& member) { return bodies.mass[member.body].inverse_mass; };
  const double min_inverse_mass = inverse_mass(std::ranges::min(members, {}, inverse_mass));
  for (ImpactMember& member : members) member.mass_ratio = min_inverse_mass / inverse_mass(member);
  return members;
}

}  // namespace

// The proximal point method (Rockafellar, 1976). Every body is given the heaviest one's mass, for which Gauss-Seidel
// converges quickly. The added mass starts each round at the velocity that the previous round ended with.
std::vector<ImpactMember> SolveSimultaneousImpact(Bodies& bodies, std::span<Impact> impacts, double bounce) {
  TUMBLE_ASSERT(!impacts.empty() && impacts.size() <= tuning::kMaxSimultaneousImpacts);
  std::vector<ImpactMember> members = FindMembers(bodies, impacts);
  if (members.empty()) return members;
  const auto ratio_of = [&](int body) {
    return bodies.IsActive(body) ? std::ranges::lower_bound(members, body, {}, &ImpactMember::body)->mass_ratio : 0;
  };
  for (Impact& impact : impacts) impact.ScaleInverseMass({ratio_of(impact.body_ids[0]), ratio_of(impact.body_ids[1])});
  for (int round = 0; round < kProximalRounds; ++round) {
    for (ImpactMember& member : members) {
      Velocity& velocity = bodies.motion[member.body].velocity;
      const Velocity change = velocity - member.last;
      member.last = velocity;
      velocity += change * (1 - member.mass_ratio);
    }
    for (int iteration = 0; iteration < kIterationsPerRound; ++iteration) {
      for (Impact& impact : impacts) impact.Solve(bodies);
    }
  }
  for (const ImpactMember& member : members) {  // Poisson's law of restitution, which adds no energy.
    Velocity& velocity = bodies.motion[member.body].velocity;
    velocity += (velocity - member.before) * bounce;
  }
  return members;
}

}  // namespace tumble
