// What the parts of a scene are made of.
#pragma once

#include <array>
#include <cstdint>

namespace tumble {

using Vector = std::array<double, 3>;
using Quaternion = std::array<double, 4>;  // x, y, z, w
using Tensor = std::array<double, 9>;      // Symmetric, 3 by 3.
using Range = std::array<double, 2>;       // Low, high.
using Matrix = std::array<double, 16>;     // Column-major, object to world.

inline constexpr Matrix kIdentity = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
inline constexpr double kStandardGravity = 9.80665;

// The range of a size, a scale or a coordinate. Within it, no product of a mass and lengths overflows or vanishes.
inline constexpr double kShortestLength = 1e-12;
inline constexpr double kLongestLength = 1e12;

struct Key {
  double time = 0;
  Matrix matrix = kIdentity;
};

// How a pair's friction or bounce follows from its bodies'. Of two different rules, the earlier here wins.
enum class Combine : std::uint8_t { kAverage, kMin, kMax, kMultiply, kGeometricMean };

}  // namespace tumble
