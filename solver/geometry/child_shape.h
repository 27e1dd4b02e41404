#pragma once

#include <cstdint>

#include "solver/geometry/polytope.h"
#include "solver/geometry/triangle_mesh.h"

namespace tumble {

enum class ChildType : std::uint8_t {
  kSphere,    // A point.
  kCapsule,   // From -1 to 1 along Z.
  kCylinder,  // Likewise, with a radius of 1.
  kPolytope,
  kMesh,
  kTriangle,  // One of a mesh's, with its corners at the ends of the three axes.
};

// A *core* of unit size or shared geometry, under any linear map, and grown by a radius.
struct ChildShape {
  ChildType type;
  int surface = kNone;  // Into ShapeStore::surfaces, unless it has its body's.
  Mat3 linear{};
  Vec3 origin{};
  double radius = 0;
  const Polytope* polytope = nullptr;
  const TriangleMesh* mesh = nullptr;
  int triangle = kNone;  // In `mesh`.

  Vec3 At(Vec3 local) const { return origin + linear * local; }
};

inline bool IsBallOrCapsule(const ChildShape& child) { return child.type <= ChildType::kCapsule; }

inline ChildShape Placed(ChildShape child, const Mat3& linear, Vec3 origin) {
  child.linear = linear * child.linear;
  child.origin = origin + linear * child.origin;
  return child;
}

inline ChildShape TriangleOf(const ChildShape& mesh, int triangle) {
  ChildShape child = mesh;
  child.type = ChildType::kTriangle;
  child.triangle = triangle;
  for (int i = 0; i < 3; ++i) child.linear[i] = mesh.linear * mesh.mesh->points[mesh.mesh->triangles[triangle][i]];
  return child;
}

// The point of the core that lies farthest along `direction`. For a mesh, that of its bounds.
[[gnu::always_inline]] inline Vec3 Support(const ChildShape& child, Vec3 direction) {
  if (child.type == ChildType::kSphere) return child.origin;
  const Vec3 local = TransposeTimes(child.linear, direction);
  const auto signs = [&] { return Vec3{SignOf(local.x), SignOf(local.y), SignOf(local.z)}; };
  switch (child.type) {
    case ChildType::kPolytope:
      return child.At(child.polytope->is_cube ? signs() : child.polytope->corners[child.polytope->Farthest(local)]);
    case ChildType::kTriangle:
      return child.origin + child.linear[LargestAxis(local)];
    case ChildType::kCylinder:
      return child.At(NormalizedOr({local.x, local.y, 0}, {}) + Vec3{0, 0, SignOf(local.z)});
    case ChildType::kMesh:
      return child.At(Scale(child.mesh->half, signs()));
    default:
      return child.origin + child.linear[2] * SignOf(local.z);
  }
}

// How far the piece reaches along `direction`, times that vector's length.
inline double HeightOf(const ChildShape& child, Vec3 direction) {
  const double core = Dot(Support(child, direction), direction);
  return child.radius == 0 ? core : core + child.radius * Length(direction);
}

struct Extents {
  Vec3 low;
  Vec3 high;
};

// Of the piece grown by `margin`, in the space that `rows` takes a point to: one coordinate for each of its columns.
inline Extents ExtentsOf(const ChildShape& child, double margin = 0, const Mat3& rows = kUnitMatrix) {
  Extents extents{};
  for (int i = 0; i < 3; ++i) {
    const double more = margin * Length(rows[i]);
    extents.low[i] = -HeightOf(child, -rows[i]) - more;
    extents.high[i] = HeightOf(child, rows[i]) + more;
  }
  return extents;
}

// Takes the normal of a polytope's face to where it points, outwards, but for its length.
inline Mat3 NormalMap(const ChildShape& child) { return Cofactors(child.linear) * SignOf(Determinant(child.linear)); }

inline Vec3 FaceNormal(const ChildShape& child, int face) {
  return Normalized(NormalMap(child) * child.polytope->normals[face]);
}

// These two point to either side.
inline Vec3 CapNormal(const ChildShape& cylinder) { return Normalized(Cross(cylinder.linear[0], cylinder.linear[1])); }
inline Vec3 TriangleNormal(const ChildShape& child) {
  return NormalizedOr(Cross(child.linear[1] - child.linear[0], child.linear[2] - child.linear[0]), {0, 0, 1});
}

}  // namespace tumble
