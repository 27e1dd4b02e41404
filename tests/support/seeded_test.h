#pragma once

#include <gtest/gtest.h>

#include <numbers>

#include "solver/geometry/placement.h"
#include "tests/support/bake.h"
#include "tests/support/scenes.h"

namespace tumble::test {

inline constexpr double kDegree = std::numbers::pi / 180;

// A test that draws its sizes, angles and speeds at random, and runs once for each of a few seeds.
class SeededTest : public testing::TestWithParam<int> {
 protected:
  double Draw(double low, double high) { return random_.Uniform(low, high); }
  Random& random() { return random_; }

 private:
  Random random_ = Random(GetParam());
};

}  // namespace tumble::test

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a class.
#define TUMBLE_SEEDED_SUITE(Name)    \
  class Name : public SeededTest {}; \
  INSTANTIATE_TEST_SUITE_P(Seed, Name, testing::Range(0, 3))
// NOLINTEND(bugprone-macro-parentheses)
