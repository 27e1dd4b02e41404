// Schedules when active bodies leave their keys, and when they return to them.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "solver/simulation/setup.h"

namespace tumble {
namespace {

// A period is under way by the end of the substep in which it starts, so that a frame at that time shows the keys.
double ReturnStepOf(const Settings& settings, const Period& period) {
  return std::ceil(StepsAt(settings, period.start)) - 1;
}

// `simulated` has the traits and the mass. A body leaves with the velocity of its keys, and the first time with its own
// too.
void ScheduleBody(const Settings& settings, const Body& body, const KeyedBody& keyed, const Release& simulated,
                  Bodies& bodies) {
  Velocity own = {ToVec3(body.velocity), ToVec3(body.angular_velocity)};
  double time = ActivationTime(settings, body);
  if (body.birth) {
    const double at = std::max(std::floor(StepsAt(settings, *body.birth)), 0.0);
    if (at < std::floor(StepsAt(settings, time))) bodies.births.push_back({keyed.body, at});
  }
  for (auto next = body.animated.begin();; ++next) {
    Release release = simulated;
    release.at = StepsAt(settings, time);
    release.until =
        next == body.animated.end() ? std::numeric_limits<double>::infinity() : ReturnStepOf(settings, *next);
    if (release.at < release.until) {
      const Matrix placement = keyed.track.At(time);
      const auto [linear, angular] = keyed.track.RateBefore(time);
      release.pose = PoseOf(keyed.fitting, placement);
      const Velocity of_keys = {linear + Cross(angular, release.pose.position - Origin(placement)), angular};
      release.velocity = bodies.Constrained(keyed.body, std::exchange(own, {}) + of_keys);
      bodies.releases.push_back(release);
      if (next != body.animated.end())
        bodies.returns.push_back({keyed.body, release.until, bodies.traits[keyed.body], bodies.mass[keyed.body]});
    }
    if (next == body.animated.end() || !next->duration) return;
    time = std::max(next->start + *next->duration, settings.from_time);
  }
}

}  // namespace

void HoldKeyedBodies(const Scene& scene, std::vector<KeyedBody>& all, Bodies& bodies) {
  TUMBLE_ASSERT(std::ranges::is_sorted(all, {}, &KeyedBody::body));
  for (const KeyedBody& keyed : all) {
    Traits& traits = bodies.traits[keyed.body];
    Mass& mass = bodies.mass[keyed.body];
    const Release simulated = {.body = keyed.body, .traits = traits, .mass = mass};
    traits.role = Role::kKeyed;
    traits.locked = false;
    traits.flat = kAllAxes;
    traits.size = Size(traits.collider);
    traits.thickness = traits.min_rebound = kInfiniteDistance;
    if (keyed.deformer) traits.collider = keyed.deformer->collider();
    mass = {.max_extent = keyed.deformer ? MaxExtent(traits.collider) : mass.max_extent};
    if (IsHeldForEver(scene.bodies[keyed.body]) && !bodies.IsConveyor(keyed.body)) traits.role = Role::kFixed;
    if (simulated.traits.role == Role::kActive && traits.role == Role::kKeyed)
      ScheduleBody(scene.settings, scene.bodies[keyed.body], keyed, simulated, bodies);
  }
  std::erase_if(all, [&](const KeyedBody& keyed) { return bodies.traits[keyed.body].role == Role::kFixed; });
  std::ranges::stable_sort(bodies.births, {}, &Birth::at);
  std::ranges::stable_sort(bodies.releases, {}, &Release::at);
  std::ranges::stable_sort(bodies.returns, {}, &Return::at);
}

}  // namespace tumble
