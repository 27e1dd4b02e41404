#pragma once

#include <algorithm>
#include <cmath>
#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "tumble/scene.h"

namespace tumble {

// A friction or a bounce.
struct Coefficient {
  static constexpr double kOthers = -1;  // For the ground: whatever touches it keeps its own.

  double value;
  std::optional<Combine> rule;

  auto operator<=>(const Coefficient&) const = default;
};

// The value for a pair, of which only `a` may be the ground. `usual` applies if neither has a rule.
inline double Combined(const Coefficient& a, const Coefficient& b, Combine usual) {
  if (a.value == Coefficient::kOthers) return b.value;
  if (a.value == b.value && !a.rule && !b.rule && usual != Combine::kMultiply) return b.value;
  switch (a.rule && b.rule ? std::min(*a.rule, *b.rule) : a.rule.value_or(b.rule.value_or(usual))) {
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

  auto operator<=>(const Material&) const = default;
};

inline Material MaterialOf(const Body& body) {
  return {{body.friction, body.friction_combine}, {body.bounce, body.bounce_combine}, body.rolling_friction};
}

// What a part of a compound may have of its own.
struct Surface {
  Material material;
  std::vector<std::string> layers;
  std::vector<std::string> collides_with;

  auto operator<=>(const Surface&) const = default;
};

}  // namespace tumble
