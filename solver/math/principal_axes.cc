#include "solver/math/principal_axes.h"

#include <algorithm>

namespace tumble {

// The cyclic Jacobi eigenvalue method: each rotation zeroes one off-diagonal element.
PrincipalAxes Diagonalize(Mat3 symmetric) {
  constexpr int kRotations = 24;
  Mat3 axes = kUnitMatrix;
  for (int count = 0; count < kRotations; ++count) {
    const int i = count % 3;
    const int j = (i + 1) % 3;
    const double element = symmetric[i][j];
    if (element == 0) continue;
    const double half_difference = (symmetric[j][j] - symmetric[i][i]) / 2;
    const double radius = std::max(std::sqrt(Square(half_difference) + Square(element)), std::abs(element));
    const double tangent = SignOf(half_difference) * element / (std::abs(half_difference) + radius);
    Mat3 rotation = kUnitMatrix;
    rotation[i][i] = rotation[j][j] = 1 / std::sqrt(1 + tangent * tangent);
    rotation[j][i] = tangent * rotation[i][i];
    rotation[i][j] = -rotation[j][i];
    symmetric = TransposeTimes(rotation, symmetric * rotation);
    symmetric[i][j] = symmetric[j][i] = 0;
    axes = axes * rotation;
  }
  std::array<int, 3> order = {0, 1, 2};
  const auto moment = [&](int axis) { return symmetric[axis][axis]; };
  std::ranges::sort(order, {}, [&](int axis) { return std::pair(moment(axis), axis); });
  return {{{axes[order[0]], axes[order[1]], Cross(axes[order[0]], axes[order[1]])}},
          {moment(order[0]), moment(order[1]), moment(order[2])}};
}

}  // namespace tumble
