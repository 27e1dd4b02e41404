// The basic types and constants that a scene uses.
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
inline constexpr double kStandardGravity = 9.80665;  // m/s².

// The bounds on a size, a scale or a coordinate. Within them, no product of a mass and lengths overflows or underflows.
inline constexpr double kShortestLength = 1e-12;
inline constexpr double kLongestLength = 1e12;

struct Key {
  double time = 0;
  Matrix matrix = kIdentity;
};

// How the friction or bounce values of two touching bodies are combined. If their rules differ, the one listed first
// here applies.
enum class Combine : std::uint8_t { kAverage, kMin, kMax, kMultiply, kGeometricMean };

}  // namespace tumble
