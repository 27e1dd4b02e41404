// The limits of the contact pass: the speeds at which a contact needs more than that, and the most that it may push.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "solver/collision/child_manifold.h"
#include "solver/dynamics/contact/contact_store.h"

namespace tumble {

// The slowest impact that bounces, in m/s. A body at rest must not bounce off the speed that one step of its weight
// gives it, and a rebound that is too slow to be seen is not worth solving for.
inline double MinBounceSpeed(const StepSettings& settings, const Bodies& bodies, const Contact& contact, Vec3 normal) {
  Vec3 gravity = settings.gravity;
  double rebound = std::min(bodies.traits[contact.a].min_rebound, bodies.traits[contact.b].min_rebound);
  if (bodies.IsLoaded(contact.a) || bodies.IsLoaded(contact.b)) {
    const auto load_on = [&](int body) { return bodies.IsAwake(body) ? bodies.Acceleration(body, settings) : Vec3{}; };
    gravity =
        std::ranges::max({load_on(contact.a), load_on(contact.b)}, {}, [](Vec3 load) { return LengthSquared(load); });
    rebound = tuning::kMinReboundSpeed * std::sqrt(Length(gravity) * contact.size);
  }
  if (bodies.AreDebris(contact.a, contact.b)) rebound *= tuning::kDebrisReboundFactor;
  const double from_weight = 2 * std::abs(Dot(gravity, normal)) * settings.StepAt(contact.multiplier);
  return std::max(
      {rebound / std::max(contact.bounce, tuning::kMinBounce), from_weight, tuning::kMinImpactSpeed * contact.size});
}

// A lower bound on half of that for any contact of a pair, without reading one.
inline double MinClosingSpeed(const StepSettings& settings, const Bodies& bodies, const Pair& pair) {
  const Traits& a = bodies.traits[pair.a];
  const Traits& b = bodies.traits[pair.b];
  double factor = bodies.AreDebris(pair.a, pair.b) ? 0.49 * tuning::kDebrisReboundFactor : 0.49;
  if (const int loaded = bodies.IsLoaded(pair.a) ? pair.a : pair.b; bodies.IsLoaded(loaded)) {
    // Below 1, the share of gravity that is left in its load is less than the root of that.
    const double along = Dot(bodies.unconstrained[loaded].delta_v.linear, settings.gravity);
    if (along <= 0 || !bodies.IsAwake(loaded)) return 0;
    factor *= std::min(along / (LengthSquared(settings.gravity) * settings.step), 1.0);
  }
  return factor * std::min(a.min_rebound, b.min_rebound) / std::max({a.max_bounce, b.max_bounce, tuning::kMinBounce});
}

// Whether keys have pressed deep into a body that cannot get away. Impacts would then bat it to and fro, ever faster,
// and finer steps would not help.
inline bool IsCrushedByKeys(const Bodies& bodies, int a, int b, const Manifold& manifold, double size) {
  return manifold.separation < -tuning::kMaxCrush * size &&
         (bodies.traits[a].role == Role::kKeyed || bodies.traits[b].role == Role::kKeyed);
}

// Keys cannot yield, so on a body that they crush against something passive the force would grow without limit, and
// fling it out. So a keyed body pushes only hard enough to carry the other's whole island, to bring that up to its
// own speed within a tick, and the body itself within a substep. A piece that was glued is crushed by the weight of a
// cluster in the same way. Returns the limit for one point in a divided substep,
// in N·s.
inline double MaxImpulse(const StepSettings& settings, const Bodies& bodies, const Contact& contact) {
  const auto [keyed, body] =
      bodies.IsActive(contact.a) ? std::pair(contact.b, contact.a) : std::pair(contact.a, contact.b);
  if (bodies.traits[keyed].role != Role::kKeyed || bodies.island_loads[body].mass == 0) {
    const double force = std::min(bodies.traits[contact.a].crushing_force, bodies.traits[contact.b].crushing_force);
    return std::min(force * settings.step / contact.multiplier, Bodies::kMaxDistance);
  }
  const IslandLoad& island = bodies.island_loads[body];
  const double speed = bodies.state[keyed].surface_speed;
  const double own = (speed + bodies.state[body].surface_speed) / (bodies.mass[body].inverse_mass * settings.step);
  return (island.force + island.mass * speed / settings.tick() + own) * settings.step / contact.multiplier;
}

// What NeededMultiplier() must know of a contact besides its manifold.
struct ContactMotion {
  double surface_closing;  // How fast the surfaces' own motion closes it, in m/s.
  double size;             // PairSize().
  double thickness;        // The lesser Traits::thickness.
  bool loaded;
};

// A row treats its points as moving in straight lines. That fails if the bodies turn far within a step, or close so
// fast that the impact will make them. Returns the fine multiplier that the contact needs, or 0 if it needs none.
int NeededMultiplier(const StepSettings& settings, const Bodies& bodies, const ContactStore& contacts, const Pair& pair,
                     const Manifold& manifold, const ContactFeatures& features, const ContactMotion& motion,
                     double closing_speed);

}  // namespace tumble
