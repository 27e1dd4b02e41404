#pragma once

#include <array>

namespace tumble {

// The cross section of a bond, in its own frame. X is the normal, and Y and Z are the principal axes.
struct Section {
  double area;
  double moment_y;  // The integrals of y² and z² over the area, in m⁴.
  double moment_z;
  std::array<std::array<float, 2>, 8> outline;  // Its farthest y and z, in each of eight directions.
  double radius;                                // The distance of the farthest of those.
};

}  // namespace tumble
