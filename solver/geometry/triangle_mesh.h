#pragma once

#include <array>
#include <optional>
#include <vector>

#include "solver/geometry/box_tree.h"
#include "solver/geometry/mass_distribution.h"
#include "solver/math/lists.h"
#include "tumble/shape.h"

namespace tumble {

// A mesh that is prepared for collision. Coincident points are welded, and degenerate triangles are removed.
struct TriangleMesh {
  using Triangle = std::array<int, 3>;

  Vec3 origin;  // The centre of its bounds, in the shape's space. All other positions are relative to it.
  Vec3 half;    // The half extents of its bounds.
  std::vector<Vec3> points;
  std::vector<Triangle> triangles;
  std::vector<Triangle> degenerate;  // The removed ones that have three different corners, and so close a T-junction.
  Lists triangles_at;                // For each point, the triangles that use it.
  // For each triangle's edge from corner i to the next: whether it is a boundary, or folds by more than about 6°.
  std::vector<std::array<bool, 3>> creases;
  // For the same edges: the third corner of the one other triangle that has the edge, or kNone. Empty if it `deforms`.
  std::vector<std::array<int, 3>> opposites;
  BoxTree tree;  // Over the triangles.

  bool closed;                    // Whether it encloses a volume, with all triangles wound the same way.
  bool solid;                     // Whether it is closed and its triangles face outwards.
  bool deforms;                   // Whether a MeshTrack moves its points. Its triangles may then have no area.
  MassDistribution distribution;  // Of the enclosed volume. Its mass is that volume.
  std::optional<Vec3> centroid;   // Absent unless it is inside a closed mesh, or on an open one.
  double thickness;               // Of a closed mesh, estimated from its volume and area.
};

// Whether the corners are not collinear, to within rounding.
inline bool HasArea(Vec3 a, Vec3 b, Vec3 c) {
  return Length(Cross(b - a, c - a)) > 1e-10 * (LengthSquared(b - a) + LengthSquared(c - a));
}

// `mesh` must be valid.
TriangleMesh MakeTriangleMesh(const Mesh& mesh);

// Sets `closed`, `solid`, and the mass properties from the mesh's points and these triangles.
void SetMassProperties(const std::vector<TriangleMesh::Triangle>& triangles, TriangleMesh& mesh);

// Whether a point is in the material of a solid mesh.
bool IsInside(const TriangleMesh& mesh, Vec3 point);

}  // namespace tumble
