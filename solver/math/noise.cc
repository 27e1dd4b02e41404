#include "solver/math/noise.h"

#include <array>
#include <cmath>

namespace tumble {
namespace {

// The two lattice points around one coordinate, with their smoothstep weights and the slopes of those.
struct Cell {
  std::array<std::uint64_t, 2> hashes;
  std::array<double, 2> weights;
  std::array<double, 2> slopes;
};

Cell CellAt(double x, std::uint64_t axis) {
  constexpr double kPeriod = 0x1p52;  // Keeps the cell's number within an integer.
  const double cell = std::floor(x);
  const double t = x - cell;
  const auto number =
      static_cast<std::uint64_t>(static_cast<std::int64_t>(std::isfinite(x) ? std::fmod(cell, kPeriod) : 0));
  const double weight = t * t * (3 - 2 * t);
  const double slope = 6 * t * (1 - t);
  return {{Mixed(4 * number + axis), Mixed(4 * (number + 1) + axis)}, {1 - weight, weight}, {-slope, slope}};
}

}  // namespace

Vec3 CurlNoise(Vec3 position, double time, std::uint64_t seed) {
  // The flow is 0 at the lattice points, so those are kept off the round positions at which bodies often start.
  const Cell x = CellAt(position.x + 0.38, 0);
  const Cell y = CellAt(position.y + 0.62, 1);
  const Cell z = CellAt(position.z + 0.24, 2);
  const Cell t = CellAt(time, 3);
  Vec3 curl{};
  for (unsigned corner = 0; corner < 8; ++corner) {
    const unsigned i = corner & 1U;
    const unsigned j = corner >> 1U & 1U;
    const unsigned k = corner >> 2U;
    const std::uint64_t place = seed + x.hashes[i] + y.hashes[j] + z.hashes[k];
    const Vec3 potential = RandomVector(Mixed(place + t.hashes[0])) * t.weights[0] +
                           RandomVector(Mixed(place + t.hashes[1])) * t.weights[1];
    const Vec3 gradient = {x.slopes[i] * y.weights[j] * z.weights[k], x.weights[i] * y.slopes[j] * z.weights[k],
                           x.weights[i] * y.weights[j] * z.slopes[k]};
    curl += Cross(gradient, potential);
  }
  // 2/3 of the mean sum of the squared gradients, which is 3 (12/5) (26/35)².
  constexpr double kMeanSquare = 2 * 2.4 * (26.0 / 35) * (26.0 / 35);
  return curl / std::sqrt(kMeanSquare * (Square(t.weights[0]) + Square(t.weights[1])));
}

}  // namespace tumble
