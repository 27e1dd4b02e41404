#pragma once

#include <cstdint>
#include <limits>

#include "solver/geometry/polytope.h"
#include "solver/geometry/triangle_mesh.h"

namespace tumble {

inline constexpr double kInfiniteDistance = std::numeric_limits<double>::infinity();

// The untransformed core of a child shape.
enum class ChildType : std::uint8_t {
  kSphere,     // A point.
  kCapsule,    // The segment from -1 to 1 along Z.
  kCylinder,   // Of radius 1, from -1 to 1 along Z.
  kEllipsoid,  // The points within 1 of the segment from -half_length to half_length along Z: a ball or a capsule.
  kPolytope,
  kMesh,
  kTriangle,  // One triangle of a mesh. Its corners are at `origin` plus each column of `linear`.
};

// One element of a compound shape. It is a core (a unit shape or shared geometry) under an affine map, inflated by a
// convex radius. Every type but kMesh is convex. It does not own the polytope or mesh that it points to.
struct ChildShape {
  ChildType type;
  // For a solid mesh and its triangles: 1 if their corners run anticlockwise as seen from outside, and -1 if a mirror
  // has reversed them. Not 0 for its convex pieces either. Otherwise 0.
  std::int8_t facing = 0;
  int surface = kNone;  // Index into ShapeStore::surfaces, or kNone to use the body's material and layers.
  Mat3 linear{};
  Vec3 origin{};
  double radius = 0;       // Metres.
  double half_length = 0;  // For kEllipsoid.
  const Polytope* polytope = nullptr;
  const TriangleMesh* mesh = nullptr;  // Also set for one of several convex pieces of a solid mesh.
  int triangle = kNone;                // For kTriangle, its index in `mesh`.
  int member = kNone;                  // In a cluster of welded bodies, the body that it belongs to.

  Vec3 At(Vec3 local) const { return origin + linear * local; }
};

inline bool IsSphereOrCapsule(const ChildShape& child) { return child.type <= ChildType::kCapsule; }

inline bool IsCube(const ChildShape& child) {
  return child.type == ChildType::kPolytope && child.polytope->is_cube && child.radius == 0;
}

inline bool IsShell(const ChildShape& child) { return child.type == ChildType::kMesh && child.facing == 0; }

// It sets each field once. Copying a child just after changing it would stall the CPU.
inline ChildShape Placed(const ChildShape& child, const Mat3& linear, Vec3 origin) {
  return {child.type,
          child.facing,
          child.surface,
          linear * child.linear,
          origin + linear * child.origin,
          child.radius,
          child.half_length,
          child.polytope,
          child.mesh,
          child.triangle,
          child.member};
}

// Like Placed() about the origin, for a map that may scale and shear. That turns a sphere or capsule into a kEllipsoid.
ChildShape Stretched(const ChildShape& child, const Mat3& linear);

inline ChildShape TriangleOf(const ChildShape& mesh, int triangle) {
  TUMBLE_ASSERT(mesh.type == ChildType::kMesh);
  ChildShape child = mesh;
  child.type = ChildType::kTriangle;
  child.triangle = triangle;
  for (int i = 0; i < 3; ++i) child.linear[i] = mesh.linear * mesh.mesh->points[mesh.mesh->triangles[triangle][i]];
  return child;
}

// The support function: the point of the core that lies farthest along `direction`. A mesh uses its bounding box.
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
    case ChildType::kEllipsoid:
      return child.At(NormalizedOr(local, {}) + Vec3{0, 0, SignOf(local.z) * child.half_length});
    case ChildType::kMesh:
      return child.At(Scale(child.mesh->half, signs()));
    default:
      return child.origin + child.linear[2] * SignOf(local.z);
  }
}

// The largest Dot(point, direction) over the shape, including its radius. `direction` may have any length.
inline double SupportDistance(const ChildShape& child, Vec3 direction) {
  const double core = Dot(Support(child, direction), direction);
  return child.radius == 0 ? core : core + child.radius * Length(direction);
}

inline double WidthAlong(const ChildShape& child, Vec3 direction) {
  return SupportDistance(child, direction) + SupportDistance(child, -direction);
}

struct Extents {
  Vec3 low;
  Vec3 high;
};

// The bounds of the shape inflated by `margin`, in the space where coordinate i of a point is Dot(point, rows[i]).
inline Extents ExtentsOf(const ChildShape& child, double margin = 0, const Mat3& rows = kUnitMatrix) {
  Extents extents{};
  for (int i = 0; i < 3; ++i) {
    const double padding = margin * Length(rows[i]);
    extents.low[i] = -SupportDistance(child, -rows[i]) - padding;
    extents.high[i] = SupportDistance(child, rows[i]) + padding;
  }
  return extents;
}

// Maps the normals of a polytope's faces to outward normals of the transformed shape. They are not of unit length.
inline Mat3 NormalMap(const ChildShape& child) { return Cofactors(child.linear) * SignOf(Determinant(child.linear)); }

inline Vec3 FaceNormal(const ChildShape& child, int face) {
  TUMBLE_ASSERT(child.type == ChildType::kPolytope);
  return Normalized(NormalMap(child) * child.polytope->normals[face]);
}

// CapNormal() and TriangleNormal() return a unit normal that may face either way.
inline Vec3 CapNormal(const ChildShape& cylinder) { return Normalized(Cross(cylinder.linear[0], cylinder.linear[1])); }
inline Vec3 TriangleNormal(const ChildShape& child) {
  return NormalizedOr(Cross(child.linear[1] - child.linear[0], child.linear[2] - child.linear[0]), {0, 0, 1});
}

// The unit normal on the outside of a solid mesh's triangle. 0 for any other child.
inline Vec3 OutwardNormal(const ChildShape& child) {
  return child.type == ChildType::kTriangle && child.facing != 0 ? TriangleNormal(child) * child.facing : Vec3{};
}

}  // namespace tumble
