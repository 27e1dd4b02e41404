// Shapes for tests. They are the same to the bit on every CPU.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "tests/support/scenes.h"

namespace tumble::test {

// Turns a profile of radii and heights about Z. Its points are not shared where the radius is 0.
Mesh Lathe(const std::vector<std::array<double, 2>>& profile, int sides);

Mesh Bowl(double radius);      // Stands on z = 0, with a floor of 0.08 radii.
Mesh OpenBowl(double radius);  // Its outside alone.
Mesh Ring(double radius, double tube_radius);
Mesh BoxMesh(Vec3 half);
Mesh Terrain(int cells, double half, const std::function<double(double x, double y)>& height);
Mesh FlatMesh(int cells, double half);

std::vector<Vector> BoxCorners(Vec3 half);
Hull Rock(double half, Random& random);
Compound Table();  // 0.7 by 0.6 m, with its feet at z = -0.2.

Prop Placed(const Shape& shape, Vec3 position, const Quaternion& rotation = kUpright);

// Scales, mirrors and shears.
Matrix Distorted(Vec3 position, const Quaternion& rotation);

struct Sample {
  std::string name;
  Shape shape;
  Mesh surface;    // On or just within it.
  bool stretches;  // Whether it follows any placement exactly.
};

// One of each kind of shape, about half a metre across. A scene that uses them needs WithSampleRefs().
std::vector<Sample> Samples();
Scene WithSampleRefs(Scene scene);

}  // namespace tumble::test
