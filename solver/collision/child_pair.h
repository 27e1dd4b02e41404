#pragma once

#include <array>
#include <optional>

#include "solver/collision/child_manifold.h"

namespace tumble {

// The working state for colliding one convex child of a with one of b. Side 0 is a's, and normals point from a to b.
struct ChildPair {
  const CompoundQuery& query;
  std::array<ChildShape, 2> children;
  std::array<const ChildShape*, 2> meshes{};  // For a child that is a triangle, the mesh that it belongs to.

  Vec3 approach = query.colliders.approach;  // The part of the relative motion that remains after `advanced`.
  Vec3 advanced{};                           // How far a's child has been moved back to reach the time of impact.
  std::optional<Vec3> known_normal;  // The normal of a cached contact that these children may have been part of.

  double size() const { return query.colliders.size; }
  double margin() const { return query.colliders.margin; }
  double MaxGap(Vec3 normal) const { return margin() + Dot(advanced, normal); }  // The margin at the time of impact.
  bool IsTriangle(int side) const { return children[side].type == ChildType::kTriangle; }
  bool HasSphereOrCapsule() const { return IsSphereOrCapsule(children[0]) || IsSphereOrCapsule(children[1]); }
  static Vec3 Outwards(int side, Vec3 normal) { return side == 0 ? normal : -normal; }
  double Gap(Vec3 normal) const { return GapAlong(children[0], children[1], normal); }

  // A search that starts from the normal of the triangle on `side`, flipped to the side that the other child is on.
  Search SearchFromFace(int side) const;

  // Commits the new points as a manifold. Converts their gaps from the time of impact to the present.
  void Commit(Vec3 normal, ChildManifolds& manifolds) const;
};

// Adds the pair's speculative manifolds, and returns its separation at the current poses. `pair` cannot be used again.
Separation CollideChildren(ChildPair& pair, ChildManifolds& manifolds);

}  // namespace tumble
