#include "solver/dynamics/impact/simultaneous_impact.h"

#include <algorithm>

namespace tumble {
namespace {

constexpr int kRounds = 24;
constexpr int kSweepsPerRound = 12;

}  // namespace

bool SimultaneousImpact::FindMembers(const Bodies& bodies, std::span<const Impact> impacts) {
  members_.clear();
  bool touches_passive = false;
  for (const Impact& impact : impacts) {
    if (impact.locked) return false;
    for (const int body : impact.bodies) {
      const Velocity& velocity = bodies.motion[body].velocity;
      if (bodies.IsActive(body)) members_.push_back({body, velocity, velocity, bodies.mass[body].inverse_mass});
      touches_passive = touches_passive || !bodies.IsActive(body);
    }
  }
  std::ranges::sort(members_, {}, &Member::body);
  members_.erase(std::ranges::unique(members_, {}, &Member::body).begin(), members_.end());
  const double min_inverse_mass = std::ranges::min(members_, {}, &Member::share).share;
  for (Member& member : members_) member.share = min_inverse_mass / member.share;
  return touches_passive;
}

double SimultaneousImpact::BounceOf(std::span<const Impact> impacts) {
  return std::ranges::min(impacts, {}, &Impact::bounce).bounce;
}

// The proximal point method (Rockafellar, 1976): every body is given the heaviest's mass, for which Gauss-Seidel is
// quick, and the added mass starts each round at the velocity that the last one ended with.
std::span<const SimultaneousImpact::Member> SimultaneousImpact::Solve(Bodies& bodies, std::span<Impact> impacts) {
  if (!FindMembers(bodies, impacts)) return {};
  const auto share_of = [&](int body) {
    return bodies.IsActive(body) ? std::ranges::lower_bound(members_, body, {}, &Member::body)->share : 0;
  };
  for (Impact& impact : impacts) impact.ScaleInverseMass({share_of(impact.bodies[0]), share_of(impact.bodies[1])});
  for (int round = 0; round < kRounds; ++round) {
    for (Member& member : members_) {
      Velocity& velocity = bodies.motion[member.body].velocity;
      const Velocity gained = velocity - member.last;
      member.last = velocity;
      velocity += gained * (1 - member.share);
    }
    for (int sweep = 0; sweep < kSweepsPerRound; ++sweep) {
      for (Impact& impact : impacts) impact.Solve(bodies);
    }
  }
  // Poisson's law, which adds no energy.
  const double bounce = BounceOf(impacts);
  for (const Member& member : members_) {
    Velocity& velocity = bodies.motion[member.body].velocity;
    velocity += (velocity - member.before) * bounce;
  }
  return members_;
}

}  // namespace tumble
