#pragma once

#include <span>
#include <vector>

#include "solver/geometry/mass_distribution.h"
#include "solver/geometry/point_block.h"
#include "solver/math/lists.h"

namespace tumble {

// A convex hull, in a space of its own in which it is about as wide every way, and within [-1, 1].
struct Polytope {
  static constexpr int kMaxFaceCorners = 32;  // A rounder face keeps this many of its corners.

  // From that space to the points' own. Points in a plane, on a line or in one place have a `rank` of 2, 1 or 0. They
  // are drawn out to a prism along the remaining columns, which are 0.
  Mat3 linear;
  Vec3 origin;
  int rank;

  bool is_cube;
  std::vector<Vec3> corners;
  Lists neighbours;           // Of each corner.
  Lists faces_at;             // Each corner.
  std::vector<Vec3> normals;  // Of each face, largest first. Facets that are level but for rounding make one face.
  Lists outlines;             // Of each face: its corners, in order.
  MassDistribution spread;    // Its mass is the volume.
  int probe_stride;
  PointBlock probes;  // Corners, `probe_stride` apart.

  // The corner that lies farthest along `direction`.
  int Farthest(Vec3 direction) const {
    const int probe = probes.Farthest(direction.x, direction.y, direction.z);
    return probe_stride == 1 ? probe : Climb(probe * probe_stride, direction);
  }

  // The same, by way of ever higher neighbours.
  int Climb(int corner, Vec3 direction) const;
};

// `points` must not be empty.
Polytope MakePolytope(std::span<const Vec3> points);

// From -1 to 1.
const Polytope& UnitCube();

}  // namespace tumble
