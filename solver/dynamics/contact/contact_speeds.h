// The speeds at which a contact needs more than the contact pass gives it.
#pragma once

#include <algorithm>
#include <cmath>

#include "solver/collision/child_manifold.h"
#include "solver/dynamics/contact/contact_store.h"

namespace tumble {

// The slowest impact that bounces, in m/s. A body at rest must not bounce off the speed that one step of its weight
// gives it, and a rebound that is too slow to be seen is not worth solving for.
inline double MinBounceSpeed(const StepSettings& settings, const Bodies& bodies, const Contact& contact, Vec3 normal) {
  Vec3 gravity = settings.gravity;
  if (bodies.loads_applied && (bodies.IsAwake(contact.a) || bodies.IsAwake(contact.b))) {
    const auto load_on = [&](int body) { return bodies.IsAwake(body) ? bodies.Acceleration(body, settings) : Vec3{}; };
    gravity =
        std::ranges::max({load_on(contact.a), load_on(contact.b)}, {}, [](Vec3 load) { return LengthSquared(load); });
  }
  const double step = settings.StepAt(contact.multiplier);
  const double rebound = tuning::kMinReboundSpeed * std::sqrt(Length(gravity) * contact.size);
  return std::max({rebound / std::max(contact.bounce, tuning::kMinBounce), 2 * std::abs(Dot(gravity, normal)) * step,
                   tuning::kMinImpactTravel * contact.size / settings.step});
}

// How far a contact's surfaces move against each other in a whole substep, in metres.
struct ContactMotion {
  double approach;  // Along the normal, without rotation.
  double rotation_travel;
  double size;  // PairSize().
  bool loaded;
};

// A row treats its points as moving in straight lines. That fails if the bodies turn far within a step, or close so
// fast that the impact will make them. Returns the fine multiplier that the contact needs, or 0 if it needs none.
int NeededMultiplier(const StepSettings& settings, const Bodies& bodies, const ContactStore& contacts, const Pair& pair,
                     const Manifold& manifold, const ContactFeatures& features, const ContactMotion& motion);

}  // namespace tumble
