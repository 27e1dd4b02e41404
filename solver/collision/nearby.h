// Finds the pieces and triangles of a collider that may be within `margin` of a probe. They come in a fixed order.
// `hits` is room to work in, and nested searches each need their own.
#pragma once

#include <algorithm>
#include <vector>

#include "solver/geometry/collider.h"

namespace tumble {

// A box or a sphere itself, and the box around a form.
inline Piece BoundsOf(const Collider& collider, const Mat3& axes, Vec3 centre) {
  if (collider.type == ColliderType::kSphere)
    return {.type = PieceType::kSphere, .origin = centre, .radius = collider.half.x};
  return {.type = PieceType::kPolytope,
          .linear = axes * Diagonal(collider.half),
          .origin = centre,
          .polytope = &UnitCube()};
}

inline Piece OnlyPieceOf(const Collider& collider, const Mat3& axes, Vec3 centre) {
  return collider.form == nullptr ? BoundsOf(collider, axes, centre) : Placed(collider.form->pieces[0], axes, centre);
}

// The tree's space has the coordinates `rows`, from `origin`.
inline void FindNear(const BoxTree& tree, const Mat3& rows, Vec3 origin, Piece probe, double margin,
                     std::vector<int>& hits) {
  probe.origin -= origin;
  const auto [low, high] = ExtentsOf(probe, margin, rows);
  const Vec3 farthest = Everyway(Aabb::kFar / 2);  // Any more would also find the tree's empty places.
  hits.clear();
  tree.Query(RoundOutwards(Max(low, -farthest), Min(high, farthest)), hits);
  std::ranges::sort(hits);
}

template <class Visit>
void ForEachPieceNear(const Collider& collider, const Mat3& axes, Vec3 centre, const Piece& probe, double margin,
                      std::vector<int>& hits, const Visit& visit) {
  if (collider.form == nullptr || collider.form->pieces.size() == 1) return visit(OnlyPieceOf(collider, axes, centre));
  FindNear(collider.form->tree, axes, centre, probe, margin, hits);
  for (const int piece : hits) visit(Placed(collider.form->pieces[piece], axes, centre));
}

// The triangles of a mesh, or any other piece itself.
template <class Visit>
void ForEachConvexNear(const Piece& piece, const Piece& probe, double margin, std::vector<int>& hits,
                       const Visit& visit) {
  if (piece.type != PieceType::kMesh) return visit(piece);
  FindNear(piece.mesh->tree, Transposed(Inverse(piece.linear)), piece.origin, probe, margin + piece.radius, hits);
  for (const int triangle : hits) visit(TriangleOf(piece, triangle));
}

}  // namespace tumble
