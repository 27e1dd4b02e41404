// The parts of Validate().
#pragma once

#include <cstddef>
#include <string_view>
#include <unordered_map>

#include "solver/simulation/checker.h"
#include "tumble/scene.h"

namespace tumble {

using BodyIndices = std::unordered_map<std::string_view, std::size_t>;

void CheckBody(const Settings& settings, const Body& body, Checker& check);

// The forces, impulses and fields.
void CheckTimeline(const Scene& scene, const BodyIndices& indices, Checker& check);

// These three check fields that a body shares with the world.
inline void CheckMaterial(double friction, double bounce, double rolling_friction, Checker& check) {
  check.NotNegative("friction", friction, 1e6);
  check.Within("bounce", bounce, 0, 1);
  check.NotNegative("rolling_friction", rolling_friction, kLongestLength);
}

template <class Thresholds>
void CheckFreeze(const Thresholds& freeze, int least_frames, Checker& check) {
  check.NotNegative("freeze.speed", freeze.speed);
  check.NotNegative("freeze.spin", freeze.spin);
  check.Within("freeze.frames", freeze.frames, least_frames, std::numeric_limits<int>::max());
}

template <class BodyOrSettings>
void CheckDampingAndLimits(const BodyOrSettings& owner, Checker& check) {
  check.NotNegative("linear_damping", owner.linear_damping, kFastestDecay);
  check.NotNegative("angular_damping", owner.angular_damping, kFastestDecay);
  check.NotNegative("max_speed", owner.max_speed.value_or(0));
  check.NotNegative("max_spin", owner.max_spin.value_or(0));
}

}  // namespace tumble
