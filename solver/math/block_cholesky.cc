#include "solver/math/block_cholesky.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tumble {
namespace {

// Rounding could make a pivot negative, so none may fall below this fraction of its block's diagonal entry.
constexpr double kMinPivot = 1e-15;

}  // namespace

BlockCholesky::BlockCholesky(int nodes, std::span<const Edge> edges) : diagonal_(nodes), inverse_pivots_(nodes) {
  std::vector<std::vector<int>> columns(nodes);
  for (const auto [a, b] : edges) columns[std::min(a, b)].push_back(std::max(a, b));
  starts_.push_back(0);
  for (std::vector<int>& column : columns) {
    SortUnique(column);
    // Eliminating a node couples all its later neighbours. It is enough to pass them on to the first of them.
    if (column.size() > 1) columns[column[0]].insert(columns[column[0]].end(), column.begin() + 1, column.end());
    rows_.insert(rows_.end(), column.begin(), column.end());
    starts_.push_back(static_cast<int>(rows_.size()));
    column = std::vector<int>();
  }
  lower_.resize(rows_.size());
}

void BlockCholesky::Clear() {
  std::ranges::fill(diagonal_, Mat6{});
  std::ranges::fill(lower_, Mat6{});
}

int BlockCholesky::BlockOf(int a, int b) const {
  const auto [column, row] = std::minmax(a, b);
  if (column == kNone) return kNone;
  const auto found = std::lower_bound(rows_.begin() + starts_[column], rows_.begin() + starts_[column + 1], row);
  TUMBLE_ASSERT(found != rows_.begin() + starts_[column + 1] && *found == row);
  return static_cast<int>(found - rows_.begin());
}

inline void BlockCholesky::FactorDiagonal(int node) {
  Mat6& stored = diagonal_[node];
  Mat6 block = stored;
#pragma GCC unroll 6
  for (int k = 0; k < 6; ++k) {
    const double pivot = std::max(block[k][k], kMinPivot * std::abs(stored[k][k]) + std::numeric_limits<double>::min());
    const double inverse = 1 / pivot;
    inverse_pivots_[node].Set(k, inverse);
    stored[k] = block[k] * inverse;
#pragma GCC unroll 5
    for (int later = k + 1; later < 6; ++later) block[later] -= stored[k] * block[k][later];
  }
}

void BlockCholesky::Factor() {
  for (int node = 0; node < size(); ++node) {
    FactorDiagonal(node);
    const Mat6& unit_lower = diagonal_[node];
    const int end = starts_[node + 1];
    // Goes up the column, so that the blocks below the current one are already those of L.
    for (int block = end - 1; block >= starts_[node]; --block) {
      Mat6 unscaled = lower_[block];  // Becomes L D.
#pragma GCC unroll 6
      for (int k = 0; k < 6; ++k) {
#pragma GCC unroll 5
        for (int earlier = 0; earlier < k; ++earlier) unscaled[k] -= unscaled[earlier] * unit_lower[earlier][k];
        lower_[block][k] = unscaled[k] * inverse_pivots_[node][k];
      }
      Mat6 transposed;
#pragma GCC unroll 6
      for (int k = 0; k < 6; ++k) {
        const auto at = [&](int i) { return unscaled[i][k]; };
        transposed[k] = {Vec3{at(0), at(1), at(2)}, Vec3{at(3), at(4), at(5)}};
      }
      const auto subtract = [&](const Mat6& factor, Mat6& target) {
        for (int k = 0; k < 6; ++k) target[k] -= factor * transposed[k];
      };
      subtract(lower_[block], diagonal_[rows_[block]]);
      int target = starts_[rows_[block]];
      for (int below = block + 1; below < end; ++below) {
        while (rows_[target] != rows_[below]) ++target;
        subtract(lower_[below], lower_[target]);
      }
    }
  }
}

// One node's step of forward substitution. Returns its part of the solution.
Vec6 BlockCholesky::EliminateFrom(int node, std::span<Vec6> values) const {
  std::array<double, 6> y;
#pragma GCC unroll 6
  for (int k = 0; k < 6; ++k) {
    y[k] = values[node][k];
#pragma GCC unroll 5
    for (int earlier = 0; earlier < k; ++earlier) y[k] -= diagonal_[node][earlier][k] * y[earlier];
  }
  const Vec6 solved = {Vec3{y[0], y[1], y[2]}, Vec3{y[3], y[4], y[5]}};
  for (int block = starts_[node]; block < starts_[node + 1]; ++block) values[rows_[block]] -= lower_[block] * solved;
  return solved;
}

[[gnu::flatten]] void BlockCholesky::Solve(std::span<Vec6> values) const {
  TUMBLE_ASSERT(std::ssize(values) == size());
  for (int node = 0; node < size(); ++node) values[node] = Scale(EliminateFrom(node, values), inverse_pivots_[node]);
  for (int node = size() - 1; node >= 0; --node) {
    Vec6 rest = values[node];
    for (int block = starts_[node]; block < starts_[node + 1]; ++block)
      rest -= TransposeTimes(lower_[block], values[rows_[block]]);
    std::array<double, 6> x;
#pragma GCC unroll 6
    for (int k = 5; k >= 0; --k) {
      x[k] = rest[k];
#pragma GCC unroll 5
      for (int later = 5; later > k; --later) x[k] -= diagonal_[node][k][later] * x[later];
    }
    values[node] = {Vec3{x[0], x[1], x[2]}, Vec3{x[3], x[4], x[5]}};
  }
}

}  // namespace tumble
