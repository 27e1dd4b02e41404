// Generators for RapidCheck. The seed is fixed unless RC_PARAMS is set, as in RC_PARAMS="seed=7 max_success=10000".
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cstdlib>

#include "tests/support/scenes.h"

namespace tumble::test {

inline const int seed_is_set = setenv("RC_PARAMS", "seed=1 max_success=300", 0);

// A third of the draws come from a coarse grid, to produce degenerate cases such as parallel edges and level faces.
inline double Any(double low, double high) {
  const int steps = *rc::gen::element(4, 1'000'003, 1'000'003);
  return low + (high - low) * *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, steps + 1)) / steps;
}

inline int AnyBelow(int end) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, end)); }
inline Vec3 AnyVector(double half) { return {Any(-half, half), Any(-half, half), Any(-half, half)}; }

inline Quaternion AnyRotation() {
  if (AnyBelow(4) == 0) return kUpright;
  return {Any(-1, 1), Any(-1, 1), Any(-1, 1), Any(0.1, 1)};
}

}  // namespace tumble::test
