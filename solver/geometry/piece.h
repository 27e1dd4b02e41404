#pragma once

#include <cstdint>

#include "solver/geometry/polytope.h"
#include "solver/geometry/triangle_mesh.h"

namespace tumble {

enum class PieceType : std::uint8_t {
  kSphere,    // A point.
  kCapsule,   // From -1 to 1 along Z.
  kCylinder,  // Likewise, with a radius of 1.
  kPolytope,
  kMesh,
  kTriangle,  // One of a mesh's, with its corners at the ends of the three axes.
};

// A *core* of unit size or shared geometry, under any linear map, and grown by a radius.
struct Piece {
  PieceType type;
  int surface = kNone;  // Into ShapeStore::surfaces, unless it has its body's.
  Mat3 linear{};
  Vec3 origin{};
  double radius = 0;
  const Polytope* polytope = nullptr;
  const TriangleMesh* mesh = nullptr;
  int triangle = kNone;  // In `mesh`.

  Vec3 At(Vec3 local) const { return origin + linear * local; }
};

inline bool IsBallOrCapsule(const Piece& piece) { return piece.type <= PieceType::kCapsule; }

inline Piece Placed(Piece piece, const Mat3& linear, Vec3 origin) {
  piece.linear = linear * piece.linear;
  piece.origin = origin + linear * piece.origin;
  return piece;
}

inline Piece TriangleOf(const Piece& mesh, int triangle) {
  Piece piece = mesh;
  piece.type = PieceType::kTriangle;
  piece.triangle = triangle;
  for (int i = 0; i < 3; ++i) piece.linear[i] = mesh.linear * mesh.mesh->points[mesh.mesh->triangles[triangle][i]];
  return piece;
}

// The point of the core that lies farthest along `direction`. For a mesh, that of its bounds.
[[gnu::always_inline]] inline Vec3 Support(const Piece& piece, Vec3 direction) {
  if (piece.type == PieceType::kSphere) return piece.origin;
  const Vec3 local = TransposeTimes(piece.linear, direction);
  const auto signs = [&] { return Vec3{SignOf(local.x), SignOf(local.y), SignOf(local.z)}; };
  switch (piece.type) {
    case PieceType::kPolytope:
      return piece.At(piece.polytope->is_cube ? signs() : piece.polytope->corners[piece.polytope->Farthest(local)]);
    case PieceType::kTriangle:
      return piece.origin + piece.linear[LargestAxis(local)];
    case PieceType::kCylinder:
      return piece.At(NormalizedOr({local.x, local.y, 0}, {}) + Vec3{0, 0, SignOf(local.z)});
    case PieceType::kMesh:
      return piece.At(Scale(piece.mesh->half, signs()));
    default:
      return piece.origin + piece.linear[2] * SignOf(local.z);
  }
}

// How far the piece reaches along `direction`, times that vector's length.
inline double HeightOf(const Piece& piece, Vec3 direction) {
  const double core = Dot(Support(piece, direction), direction);
  return piece.radius == 0 ? core : core + piece.radius * Length(direction);
}

struct Extents {
  Vec3 low;
  Vec3 high;
};

// Of the piece grown by `margin`, in the space that `rows` takes a point to: one coordinate for each of its columns.
inline Extents ExtentsOf(const Piece& piece, double margin = 0, const Mat3& rows = kUnitMatrix) {
  Extents extents{};
  for (int i = 0; i < 3; ++i) {
    const double more = margin * Length(rows[i]);
    extents.low[i] = -HeightOf(piece, -rows[i]) - more;
    extents.high[i] = HeightOf(piece, rows[i]) + more;
  }
  return extents;
}

// Takes the normal of a polytope's face to where it points, outwards, but for its length.
inline Mat3 NormalMap(const Piece& piece) { return Cofactors(piece.linear) * SignOf(Determinant(piece.linear)); }

inline Vec3 FaceNormal(const Piece& piece, int face) {
  return Normalized(NormalMap(piece) * piece.polytope->normals[face]);
}

// These two point to either side.
inline Vec3 CapNormal(const Piece& cylinder) { return Normalized(Cross(cylinder.linear[0], cylinder.linear[1])); }
inline Vec3 TriangleNormal(const Piece& piece) {
  return NormalizedOr(Cross(piece.linear[1] - piece.linear[0], piece.linear[2] - piece.linear[0]), {0, 0, 1});
}

}  // namespace tumble
