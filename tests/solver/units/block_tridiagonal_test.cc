#include "solver/math/block_tridiagonal.h"

#include <gtest/gtest.h>

#include <vector>

#include "tests/support/scenes.h"

namespace tumble::test {
namespace {

// A random system of the blocks from 1 to `last`, whose diagonal dominates.
struct Tridiagonal {
  explicit Tridiagonal(int count) : last(count), random(count) {
    for (int j = 0; j <= last + 1; ++j) {
      const Vec3 off = random.InCube(1);
      diagonals.push_back({9, off.x, off.y, 10, off.z, 11});
      couplings.push_back({{random.InCube(1), random.InCube(1), random.InCube(1)}});
    }
    factors.Factor(
        1, last, [this](int j) { return diagonals[j]; }, [this](int j) { return couplings[j]; },
        [](auto a, auto b, auto c) { return a * b + c; });
  }

  std::vector<Vec3> Solve(const std::vector<Vec3>& b) {
    const int stride = last + 2;
    std::vector<double> values(std::size_t{3} * stride);
    for (int i = 0; i < 3 * stride; ++i) values[i] = b[i % stride][i / stride];
    factors.Solve(values.data(), stride);
    std::vector<Vec3> x(stride);
    for (int j = 1; j <= last; ++j) x[j] = {values[j], values[j + stride], values[j + 2 * stride]};
    return x;
  }

  int last;
  Random random;
  std::vector<Symmetric3> diagonals;
  std::vector<Mat3> couplings;
  BlockTridiagonal factors;
};

TEST(BlockTridiagonal, SolvesSystemsOfOddAndEvenSize) {
  for (int last = 2; last < 12; ++last) {
    Tridiagonal system(last);
    std::vector<Vec3> b(last + 2);
    for (int j = 1; j <= last; ++j) b[j] = system.random.InCube(1);
    const std::vector<Vec3> x = system.Solve(b);
    for (int j = 1; j <= last; ++j) {
      const Vec3 product = system.diagonals[j] * x[j] - system.couplings[j] * x[j - 1] -
                           TransposeTimes(system.couplings[j + 1], x[j + 1]);
      EXPECT_LT(Length(product - b[j]), 1e-13) << j << " of " << last;
    }
  }
}

TEST(BlockTridiagonal, TwoPathsGiveTheEntryOfTheInverse) {
  const Vec3 push = {1, 2, -3};
  for (int last = 2; last < 10; ++last) {
    Tridiagonal system(last);
    for (int pair = 0; pair < last * last; ++pair) {
      const int from = 1 + pair / last;
      const int to = 1 + pair % last;
      const auto visit_path = [&](int block, const auto& visit) {
        system.factors.ForEachOnPath(block, block, [&](int j) { return j == block ? push : Vec3{}; }, visit);
      };
      std::vector<Vec6> slots(BlockTridiagonal::SlotsFor(last));
      visit_path(from, [&](int slot, const Vec6&, const Vec6& scaled) { slots.at(slot) = scaled; });
      double response = 0;
      visit_path(to, [&](int slot, const Vec6& y, const Vec6&) { response += Dot(y, slots.at(slot)); });
      std::vector<Vec3> b(last + 2);
      b[from] = push;
      EXPECT_NEAR(response, Dot(push, system.Solve(b)[to]), 1e-13) << from << " to " << to << " of " << last;
    }
  }
}

}  // namespace
}  // namespace tumble::test
