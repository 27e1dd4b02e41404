#include "solver/collision/form_collision.h"

#include <algorithm>
#include <limits>

#include "solver/collision/face.h"
#include "solver/collision/nearby.h"
#include "solver/collision/patches.h"
#include "solver/collision/piece_pair.h"

namespace tumble {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();
constexpr double kRimDepth = 2e-5;  // Sizes. A cylinder's rim counts as a point of its own if it dips this far.

struct Workspace {
  Touches touches;
  std::array<std::vector<int>, 4> hits;
};

Separation CollidePlane(const Encounter& encounter, Touches& touches) {
  const Vec3 up = encounter.axes_a[2];
  const double height = Dot(encounter.offset, up);
  Separation separation = {up, kEndless};
  for (const Piece& local : encounter.b.form->pieces) {
    const Piece piece = Placed(local, encounter.axes_b, {});
    double least = kEndless;
    const auto add = [&](Vec3 core) {
      const double gap = height + Dot(core, up) - piece.radius;
      least = std::min(least, gap);
      if (gap <= encounter.margin) touches.points.push_back({core - up * piece.radius, gap});
    };
    const Vec3 lowest = Support(piece, -up);
    const double clear = height + Dot(lowest, up) - piece.radius;
    if (clear > encounter.margin) {
      least = clear;
    } else if (piece.type == PieceType::kMesh) {
      for (const Vec3& point : piece.mesh->points) add(piece.At(point));
    } else {
      const Face face(piece, -up);
      std::ranges::for_each(face.outline(), add);
      face.ForEachNeighbour(add);
      if (clear < least - kRimDepth * encounter.size) add(lowest);
      least = clear;
    }
    separation.distance = std::min(separation.distance, least);
    touches.Close(up, {{}, {kNone, piece.surface}, {false, IsRound(piece, up)}}, encounter.margin);
  }
  return separation;
}

double Bulk(const Piece& piece) {
  return piece.type == PieceType::kMesh ? LengthSquared(Abs(piece.linear) * piece.mesh->half) : 0;
}

// The smaller piece goes first, and each of its triangles searches the larger.
Separation CollideWholes(const FormEncounter& encounter, const Piece& a, const Piece& b, Workspace& room) {
  const double margin = encounter.colliders.margin;
  const bool a_first = Bulk(a) <= Bulk(b);
  Separation last{};
  ForEachConvexNear(a_first ? a : b, a_first ? b : a, margin, room.hits[2], [&](const Piece& first) {
    ForEachConvexNear(a_first ? b : a, first, margin, room.hits[3], [&](const Piece& second) {
      last = CollidePieces(encounter, {a_first ? first : second, a}, {a_first ? second : first, b}, room.touches);
    });
  });
  return last;
}

Separation CollideSolids(const FormEncounter& encounter, Workspace& room) {
  const Encounter& colliders = encounter.colliders;
  Separation last{};
  const Piece around_b = BoundsOf(colliders.b, colliders.axes_b, {});
  ForEachPieceNear(
      colliders.a, colliders.axes_a, -colliders.offset, around_b, colliders.margin, room.hits[0], [&](const Piece& a) {
        ForEachPieceNear(colliders.b, colliders.axes_b, {}, a, colliders.margin, room.hits[1], [&](const Piece& b) {
          const auto [body_a, body_b] = encounter.bodies;
          if (encounter.layers != nullptr && !encounter.layers->PartsCollide(body_a, a.surface, body_b, b.surface))
            return;
          last = CollideWholes(encounter, a, b, room);
        });
      });
  return IsConvex(colliders.a) && IsConvex(colliders.b) && LengthSquared(last.normal) > 0 ? last
                                                                                          : Separation{{}, -kEndless};
}

}  // namespace

Separation CollideForm(const FormEncounter& encounter, std::vector<Patch>& patches) {
  thread_local Workspace room;
  room.touches.all.clear();
  room.touches.points.clear();
  const Separation separation = encounter.colliders.a.type == ColliderType::kPlane
                                    ? CollidePlane(encounter.colliders, room.touches)
                                    : CollideSolids(encounter, room);
  patches.clear();
  if (!room.touches.all.empty()) GatherPatches(encounter, room.touches, patches);
  return separation;
}

}  // namespace tumble
