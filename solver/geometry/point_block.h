#pragma once

#include <array>

namespace tumble {

// A few points, laid out to be searched at once. Those past `count` repeat the first.
struct PointBlock {
  static constexpr int kMaxPoints = 32;

  // The first of those that lie farthest along the direction.
  int Farthest(double x, double y, double z) const;

  int count = 0;
  alignas(64) std::array<std::array<double, kMaxPoints>, 3> coordinates{};
};

}  // namespace tumble
