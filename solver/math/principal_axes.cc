#include "solver/math/principal_axes.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace tumble {

// Jacobi's method: each turn about one axis clears the coupling of the other two.
PrincipalAxes Diagonalize(Mat3 symmetric) {
  constexpr int kTurns = 24;
  Mat3 axes = kUnitMatrix;
  for (int count = 0; count < kTurns; ++count) {
    const int i = count % 3;
    const int j = (i + 1) % 3;
    const double coupling = symmetric[i][j];
    if (coupling == 0) continue;
    const double half_difference = (symmetric[j][j] - symmetric[i][i]) / 2;
    const double spread = std::max(std::sqrt(Square(half_difference) + Square(coupling)), std::abs(coupling));
    const double tangent = SignOf(half_difference) * coupling / (std::abs(half_difference) + spread);
    Mat3 turn = kUnitMatrix;
    turn[i][i] = turn[j][j] = 1 / std::sqrt(1 + tangent * tangent);
    turn[j][i] = tangent * turn[i][i];
    turn[i][j] = -turn[j][i];
    symmetric = TransposeTimes(turn, symmetric * turn);
    symmetric[i][j] = symmetric[j][i] = 0;
    axes = axes * turn;
  }
  std::array<int, 3> order = {0, 1, 2};
  const auto moment = [&](int axis) { return symmetric[axis][axis]; };
  std::ranges::sort(order, {}, [&](int axis) { return std::pair(moment(axis), axis); });
  return {{{axes[order[0]], axes[order[1]], Cross(axes[order[0]], axes[order[1]])}},
          {moment(order[0]), moment(order[1]), moment(order[2])}};
}

}  // namespace tumble
