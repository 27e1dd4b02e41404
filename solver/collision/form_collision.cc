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

// Fractions of the size.
constexpr double kLiftedGap = 1e-4;
constexpr double kDeepestLift = 0.5;
constexpr double kFarthestLift = 10;  // Times the deepest contact's depth. Past that, the two are wedged.
constexpr int kLiftRounds = 16;

struct Workspace {
  Touches touches;
  std::vector<Former> formers;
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
      if (clear < least - kSameDepth * encounter.size) add(lowest);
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
void CollideWholes(const FormEncounter& encounter, const Piece& a, const Piece& b, Workspace& room) {
  const double margin = encounter.colliders.margin;
  const bool a_first = Bulk(a) <= Bulk(b);
  Separation last{};
  ForEachConvexNear(a_first ? a : b, a_first ? b : a, margin, room.hits[2], [&](const Piece& first) {
    ForEachConvexNear(a_first ? b : a, first, margin, room.hits[3], [&](const Piece& second) {
      const Piece& of_a = a_first ? first : second;
      const Piece& of_b = a_first ? second : first;
      // The axis of one triangle often clears the next.
      if (LengthSquared(last.normal) > 0 && GapAlong(of_a, of_b, last.normal) > margin) return;
      PiecePair pair = {encounter, {of_a, of_b}, {&a, &b}};
      last = CollidePieces(pair, room.touches);
    });
  });
}

bool PartsCollide(const FormEncounter& encounter, const Piece& a, const Piece& b) {
  const auto [body_a, body_b] = encounter.bodies;
  return encounter.layers == nullptr || encounter.layers->PartsCollide(body_a, a.surface, body_b, b.surface);
}

[[gnu::flatten]] Separation CollideConvex(const FormEncounter& encounter, Touches& touches) {
  const Encounter& colliders = encounter.colliders;
  PiecePair pair = {
      encounter,
      {OnlyPieceOf(colliders.a, colliders.axes_a, -colliders.offset), OnlyPieceOf(colliders.b, colliders.axes_b, {})}};
  return PartsCollide(encounter, pair.pieces[0], pair.pieces[1]) ? CollidePieces(pair, touches) : Separation{};
}

void CollideSolids(const FormEncounter& encounter, Workspace& room) {
  const Encounter& colliders = encounter.colliders;
  const Piece around_b = BoundsOf(colliders.b, colliders.axes_b, {});
  ForEachPieceNear(
      colliders.a, colliders.axes_a, -colliders.offset, around_b, colliders.margin, room.hits[0], [&](const Piece& a) {
        ForEachPieceNear(colliders.b, colliders.axes_b, {}, a, colliders.margin, room.hits[1], [&](const Piece& b) {
          if (PartsCollide(encounter, a, b)) CollideWholes(encounter, a, b, room);
        });
      });
}

// A small move of b that would open all of the pair's contacts, or 0.
Vec3 LiftOutOf(std::span<const Former> formers, double size) {
  if (formers.empty()) return {};
  const double clear = kLiftedGap * size;
  const double deepest = std::ranges::max(formers, {}, &Former::depth).depth + clear;
  Vec3 lift{};
  for (int round = 0; round < kLiftRounds && deepest < kDeepestLift * size; ++round) {
    bool open = true;
    for (const Former& former : formers) {
      const double short_by = former.depth + clear - Dot(lift, former.normal);
      if (short_by <= clear / 2) continue;
      lift += former.normal * short_by;
      open = false;
    }
    if (open) break;
  }
  return Clipped(lift, kFarthestLift * std::max(deepest, 0.0));
}

// What has sunk into a pit or a saddle, however slightly, overlaps none of its triangles in a way that shows the way
// out. So concave colliders are tested where they are just clear of each other.
void CollideLifted(FormEncounter encounter, Workspace& room) {
  const Vec3 lift = LiftOutOf(encounter.formers, encounter.colliders.size);
  room.formers.assign(encounter.formers.begin(), encounter.formers.end());
  for (Former& former : room.formers) former.depth -= Dot(lift, former.normal);
  encounter.formers = room.formers;
  encounter.colliders.offset += lift;
  encounter.colliders.margin += Length(lift);
  CollideSolids(encounter, room);
  for (Touch& touch : room.touches.all) {
    const double lifted = Dot(lift, touch.normal);
    touch.meeting.advanced += lift;
    touch.least_gap -= lifted;
    for (ManifoldPoint& point : room.touches.PointsOf(touch)) point.gap -= lifted;
  }
}

}  // namespace

Separation CollideForm(const FormEncounter& encounter, std::vector<Patch>& patches) {
  thread_local Workspace room;
  room.touches.all.clear();
  room.touches.points.clear();
  const Encounter& colliders = encounter.colliders;
  Separation separation{};
  if (colliders.a.type == ColliderType::kPlane) {
    separation = CollidePlane(colliders, room.touches);
  } else if (IsConvex(colliders.a) && IsConvex(colliders.b)) {
    separation = CollideConvex(encounter, room.touches);
  } else {
    CollideLifted(encounter, room);
  }
  if (LengthSquared(separation.normal) == 0) separation.distance = -kEndless;
  patches.clear();
  if (!room.touches.all.empty()) GatherPatches(encounter, room.touches, patches);
  return separation;
}

}  // namespace tumble
