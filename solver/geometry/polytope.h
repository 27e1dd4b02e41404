#pragma once

#include <array>
#include <span>
#include <vector>

#include "solver/geometry/mass_distribution.h"
#include "solver/math/lists.h"

namespace tumble {

// Up to 32 points, stored as [axis][point] for a SIMD support query. The slots past `count` must repeat point 0.
struct PointBlock {
  static constexpr int kMaxPoints = 32;

  // The index of the point that lies farthest along the direction (x, y, z). A tie goes to the lowest index.
  int Farthest(double x, double y, double z) const;

  int count = 0;
  alignas(64) std::array<std::array<double, kMaxPoints>, 3> coordinates{};
};

// A convex hull with its adjacency. It is stored in a normalised space, in which it spans [-1, 1] along each axis.
struct Polytope {
  static constexpr int kMaxFaceCorners = 32;  // A face with more corners is simplified to this many.

  // The map from the normalised space to that of the input points. Coplanar, collinear or coincident points have a
  // `rank` of 2, 1 or 0. Their hull is extruded along the remaining axes, whose columns in `linear` are 0.
  Mat3 linear;
  Vec3 origin;
  int rank;

  bool is_cube;
  std::vector<Vec3> corners;
  Lists neighbours;               // For each corner, the corners that share an edge with it.
  Lists faces_at;                 // For each corner, the faces that touch it.
  std::vector<Vec3> normals;      // Of each face, largest first. Nearly coplanar facets are merged into one face.
  std::vector<double> offsets;    // Of each face, along its normal.
  Lists outlines;                 // For each face, its corners in order.
  MassDistribution distribution;  // Its mass is the volume.
  int probe_stride;
  PointBlock probes;  // Every `probe_stride`th corner. The farthest of them is where Climb() starts.

  // The index of the corner that lies farthest along `direction`.
  int Farthest(Vec3 direction) const {
    const int probe = probes.Farthest(direction.x, direction.y, direction.z);
    return probe_stride == 1 ? probe : Climb(probe * probe_stride, direction);
  }

  // Finds the farthest corner by hill climbing from `corner`.
  int Climb(int corner, Vec3 direction) const;
};

// `points` must not be empty.
Polytope MakePolytope(std::span<const Vec3> points);

// The cube from -1 to 1.
const Polytope& UnitCube();

}  // namespace tumble
