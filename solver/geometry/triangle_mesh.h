#pragma once

#include <array>
#include <optional>
#include <vector>

#include "solver/geometry/box_tree.h"
#include "solver/geometry/mass_distribution.h"
#include "solver/math/lists.h"
#include "tumble/shape.h"

namespace tumble {

// A mesh made ready for collisions. Points in one place are one point, and triangles with no area are left out.
struct TriangleMesh {
  using Triangle = std::array<int, 3>;

  Vec3 origin;  // The middle of its bounds, in the shape's space. All else is measured from here.
  Vec3 half;
  std::vector<Vec3> points;
  std::vector<Triangle> triangles;
  Lists triangles_at;                        // Each point.
  std::vector<std::array<bool, 3>> creases;  // Whether the edge from each corner to the next is a rim or a sharp fold.
  BoxTree tree;                              // Over the triangles.

  bool closed;                 // Whether it encloses a volume, with all triangles wound the same way.
  MassDistribution spread;     // Of that volume, which is its mass.
  std::optional<Vec3> middle;  // The centroid, if that is inside a closed mesh or on an open one.
  double thickness;            // Typical of a closed mesh.
};

// Whether the triangle is more than a line but for rounding.
inline bool HasArea(Vec3 a, Vec3 b, Vec3 c) {
  return Length(Cross(b - a, c - a)) > 1e-10 * (LengthSquared(b - a) + LengthSquared(c - a));
}

// `mesh` must be valid.
TriangleMesh MakeTriangleMesh(const Mesh& mesh);

}  // namespace tumble
