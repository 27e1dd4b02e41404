// Shapes for tests. They have the same bits on every CPU.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "tests/support/scenes.h"

namespace tumble::test {

// Revolves a profile of (radius, height) pairs about Z. Where the radius is 0, the coincident points are not merged.
Mesh Lathe(const std::vector<std::array<double, 2>>& profile, int sides);

Mesh Bowl(double radius);      // Stands on z = 0, and its floor is 0.08 radii thick.
Mesh OpenBowl(double radius);  // Only the bowl's outer surface, as an open mesh.
Mesh Ring(double radius, double tube_radius);
Mesh BoxMesh(Vec3 half);
Mesh InsideOut(Mesh mesh);

// Adds a key at `time`, at which each of the mesh's points is at moved(point).
void AddMeshKey(double time, const std::function<Vec3(Vec3 point)>& moved, Mesh& mesh);

Mesh Terrain(int cells, double half, const std::function<double(double x, double y)>& height);
Mesh FlatMesh(int cells, double half);

std::vector<Vector> BoxCorners(Vec3 half);
Hull Rock(double half, Random& random);
Compound Table();  // 0.7 by 0.6 m, with its feet at z = -0.2.

BodyBuilder Placed(const Shape& shape, Vec3 position, const Quaternion& rotation = kUpright);

// A placement that also scales, mirrors and shears.
Matrix Distorted(Vec3 position, const Quaternion& rotation);

struct Sample {
  std::string name;
  Shape shape;
  Mesh surface;    // A mesh on or just inside the shape.
  bool stretches;  // Whether it collides exactly under any scale and shear.
};

// One of each kind of shape, about half a metre across. A scene that uses them needs WithSampleRefs().
std::vector<Sample> Samples();
Scene WithSampleRefs(Scene scene);

}  // namespace tumble::test
