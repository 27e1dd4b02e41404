// The mid phase. Finds the children and triangles of a collider that may be within `margin` metres of a probe shape,
// and visits them in index order. `hits` is scratch space, and each nested search needs its own.
#pragma once

#include <algorithm>
#include <vector>

#include "solver/geometry/collider.h"

namespace tumble {

// A box or sphere as a child shape. For a compound shape, its bounding box.
inline ChildShape BoundsOf(const Collider& collider, const Mat3& axes, Vec3 centre) {
  TUMBLE_ASSERT(collider.type != ColliderType::kPlane);
  if (collider.type == ColliderType::kSphere)
    return {.type = ChildType::kSphere, .origin = centre, .radius = collider.half.x};
  return {.type = ChildType::kPolytope,
          .linear = axes * Diagonal(collider.half),
          .origin = centre,
          .polytope = &UnitCube()};
}

inline ChildShape OnlyChildOf(const Collider& collider, const Mat3& axes, Vec3 centre) {
  TUMBLE_ASSERT(collider.compound == nullptr || collider.compound->children.size() == 1);
  return collider.compound == nullptr ? BoundsOf(collider, axes, centre)
                                      : Placed(collider.compound->children[0], axes, centre);
}

// As ExtentsOf(), with no search for the corners.
inline Extents ExtentsOfBox(const Mat3& half_sides, Vec3 origin, double margin, const Mat3& rows) {
  const Vec3 centre = TransposeTimes(rows, origin);
  const Vec3 half = Abs(TransposeTimes(rows, half_sides)) * Replicate(1) + ColumnLengths(rows) * margin;
  return {centre - half, centre + half};
}

// Replaces `hits`. In the tree's space, coordinate i of a point is Dot(point - origin, rows[i]).
inline void FindNear(const BoxTree& tree, const Mat3& rows, Vec3 origin, const ChildShape& shape, double margin,
                     std::vector<int>& hits) {
  const auto moved = [&] {
    ChildShape probe = shape;
    probe.origin -= origin;
    return probe;
  };
  const auto [low, high] = IsCube(shape) ? ExtentsOfBox(shape.linear, shape.origin - origin, margin, rows)
                                         : ExtentsOf(moved(), margin, rows);
  const Vec3 farthest = Replicate(Aabb::kFar / 2);  // A larger box would also overlap the tree's empty slots.
  hits.clear();
  tree.Query(RoundOutwards(Max(low, -farthest), Min(high, farthest)), hits);
  std::ranges::sort(hits);
}

template <class Visit>
void ForEachChildNear(const Collider& collider, const Mat3& axes, Vec3 centre, const ChildShape& probe, double margin,
                      std::vector<int>& hits, const Visit& visit) {
  if (collider.compound == nullptr || collider.compound->children.size() == 1)
    return visit(OnlyChildOf(collider, axes, centre));
  FindNear(collider.compound->tree, axes, centre, probe, margin, hits);
  for (const int child : hits) visit(Placed(collider.compound->children[child], axes, centre));
}

// Visits the nearby triangles of a mesh. Any other child is convex, and is visited as it is.
template <class Visit>
void ForEachConvexNear(const ChildShape& child, const ChildShape& probe, double margin, std::vector<int>& hits,
                       const Visit& visit) {
  if (child.type != ChildType::kMesh) return visit(child);
  FindNear(child.mesh->tree, Transposed(Inverse(child.linear)), child.origin, probe, margin + child.radius, hits);
  for (const int index : hits) {
    const ChildShape triangle = TriangleOf(child, index);
    if (!child.mesh->deforms || HasArea(triangle.linear[0], triangle.linear[1], triangle.linear[2])) visit(triangle);
  }
}

}  // namespace tumble
