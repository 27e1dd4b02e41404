#pragma once

#include <algorithm>
#include <cmath>
#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "solver/math/assert.h"
#include "tumble/scene.h"

namespace tumble {

// A coefficient of friction or bounce, and the rule for combining it with that of another body.
struct Coefficient {
  static constexpr double kUseOther = -1;  // Only for the ground: use the other body's value unchanged.

  double value;
  std::optional<Combine> rule;

  auto operator<=>(const Coefficient&) const = default;
};

// The coefficient for a pair of bodies, of which only `a` may be the ground. `fallback` applies if neither has a rule.
inline double Combined(const Coefficient& a, const Coefficient& b, Combine fallback) {
  TUMBLE_ASSERT(b.value != Coefficient::kUseOther);
  if (a.value == Coefficient::kUseOther) return b.value;
  if (a.value == b.value && !a.rule && !b.rule && fallback != Combine::kMultiply) return b.value;
  switch (a.rule && b.rule ? std::min(*a.rule, *b.rule) : a.rule.value_or(b.rule.value_or(fallback))) {
    case Combine::kAverage:
      return (a.value + b.value) / 2;
    case Combine::kMin:
      return std::min(a.value, b.value);
    case Combine::kMax:
      return std::max(a.value, b.value);
    case Combine::kMultiply:
      return a.value * b.value;
    case Combine::kGeometricMean:
      break;
  }
  return a.value == b.value ? b.value : std::sqrt(a.value * b.value);
}

struct Material {
  Coefficient friction;
  Coefficient bounce;
  double rolling_friction;
  Coefficient static_friction;

  auto operator<=>(const Material&) const = default;
};

inline Material MaterialOf(const Body& body) {
  return {{body.friction, body.friction_combine},
          {body.bounce, body.bounce_combine},
          body.rolling_friction,
          {body.static_friction.value_or(body.friction), body.friction_combine}};
}

// The properties that a part of a compound can override.
struct Surface {
  Material material;
  std::vector<std::string> layers;
  std::vector<std::string> collides_with;

  auto operator<=>(const Surface&) const = default;
};

}  // namespace tumble
