#pragma once

#include <array>
#include <optional>

#include "solver/collision/child_manifold.h"
#include "solver/collision/mesh_edges.h"
#include "solver/collision/separation.h"

namespace tumble {

// Two convex pieces, of a and of b: its *sides* 0 and 1. Normals point from a to b.
struct ChildPair {
  const CompoundQuery& query;
  std::array<ChildShape, 2> children;
  std::array<const ChildShape*, 2> wholes{};  // The mesh of each that is a triangle.

  Vec3 approach = query.colliders.approach;  // What is left of it...
  Vec3 advanced{};                           // ...once a has been moved back by this, to where they meet.
  std::optional<Vec3> known_normal;          // Of a contact that they may have been part of.

  double size() const { return query.colliders.size; }
  double margin() const { return query.colliders.margin; }
  bool IsTriangle(int side) const { return children[side].type == ChildType::kTriangle; }
  bool HasBallOrCapsule() const { return IsBallOrCapsule(children[0]) || IsBallOrCapsule(children[1]); }
  static Vec3 Outwards(int side, Vec3 normal) { return side == 0 ? normal : -normal; }
  double Gap(Vec3 normal) const { return GapAlong(children[0], children[1], normal); }

  bool IsExposedTo(int side, Vec3 normal, double sine) const {
    return !IsTriangle(side) || IsExposed(*wholes[side], children[side], Outwards(side, normal), sine);
  }

  // Starts from a triangle's normal, on the side that the other piece is on.
  Search SearchFromFace(int side) const;

  // Makes a touch of the new points, whose gaps are those at the meeting.
  void Close(Vec3 normal, ChildManifolds& child_manifolds) const;
};

// Adds the pair's touches as it follows its approach. Returns an axis that separates it as it stands. Uses the pair up.
Separation CollideChildren(ChildPair& pair, ChildManifolds& child_manifolds);

}  // namespace tumble
