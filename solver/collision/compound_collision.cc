#include "solver/collision/compound_collision.h"

#include <algorithm>
#include <limits>

#include "solver/collision/child_pair.h"
#include "solver/collision/face.h"
#include "solver/collision/merge_manifolds.h"
#include "solver/collision/nearby.h"

namespace tumble {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();

// Fractions of the size.
constexpr double kLiftedGap = 1e-4;
constexpr double kDeepestLift = 0.5;
constexpr double kFarthestLift = 10;  // Times the deepest contact's depth. Past that, the two are wedged.
constexpr int kLiftRounds = 16;

struct Workspace {
  ChildManifolds child_manifolds;
  std::vector<CachedContact> cached_contacts;
  std::array<std::vector<int>, 4> hits;
};

Separation CollidePlane(const CollisionQuery& query, ChildManifolds& child_manifolds) {
  const Vec3 up = query.axes_a[2];
  const double height = Dot(query.offset, up);
  Separation separation = {up, kEndless};
  for (const ChildShape& local : query.b.compound->children) {
    const ChildShape child = Placed(local, query.axes_b, {});
    double least = kEndless;
    const auto add = [&](Vec3 core) {
      const double gap = height + Dot(core, up) - child.radius;
      least = std::min(least, gap);
      if (gap <= query.margin) child_manifolds.points.push_back({core - up * child.radius, gap});
    };
    const Vec3 lowest = Support(child, -up);
    const double clear = height + Dot(lowest, up) - child.radius;
    if (clear > query.margin) {
      least = clear;
    } else if (child.type == ChildType::kMesh) {
      for (const Vec3& point : child.mesh->points) add(child.At(point));
    } else {
      const Face face(child, -up);
      std::ranges::for_each(face.outline(), add);
      face.ForEachNeighbour(add);
      if (clear < least - kSameDepth * query.size) add(lowest);
      least = clear;
    }
    separation.distance = std::min(separation.distance, least);
    child_manifolds.Close(up, {{}, {kNone, child.surface}, {false, IsRound(child, up)}}, query.margin);
  }
  return separation;
}

double Bulk(const ChildShape& child) {
  return child.type == ChildType::kMesh ? LengthSquared(Abs(child.linear) * child.mesh->half) : 0;
}

// The smaller piece goes first, and each of its triangles searches the larger.
void CollideWholes(const CompoundQuery& query, const ChildShape& a, const ChildShape& b, Workspace& room) {
  const double margin = query.colliders.margin;
  const bool a_first = Bulk(a) <= Bulk(b);
  Separation last{};
  ForEachConvexNear(a_first ? a : b, a_first ? b : a, margin, room.hits[2], [&](const ChildShape& first) {
    ForEachConvexNear(a_first ? b : a, first, margin, room.hits[3], [&](const ChildShape& second) {
      const ChildShape& of_a = a_first ? first : second;
      const ChildShape& of_b = a_first ? second : first;
      // The axis of one triangle often clears the next.
      if (LengthSquared(last.normal) > 0 && GapAlong(of_a, of_b, last.normal) > margin) return;
      ChildPair pair = {query, {of_a, of_b}, {&a, &b}};
      last = CollideChildren(pair, room.child_manifolds);
    });
  });
}

bool PartsCollide(const CompoundQuery& query, const ChildShape& a, const ChildShape& b) {
  const auto [body_a, body_b] = query.bodies;
  return query.layers == nullptr || query.layers->PartsCollide(body_a, a.surface, body_b, b.surface);
}

[[gnu::flatten]] Separation CollideConvex(const CompoundQuery& query, ChildManifolds& child_manifolds) {
  const CollisionQuery& colliders = query.colliders;
  ChildPair pair = {
      query,
      {OnlyChildOf(colliders.a, colliders.axes_a, -colliders.offset), OnlyChildOf(colliders.b, colliders.axes_b, {})}};
  return PartsCollide(query, pair.children[0], pair.children[1]) ? CollideChildren(pair, child_manifolds)
                                                                 : Separation{};
}

void CollideSolids(const CompoundQuery& query, Workspace& room) {
  const CollisionQuery& colliders = query.colliders;
  const ChildShape around_b = BoundsOf(colliders.b, colliders.axes_b, {});
  ForEachChildNear(colliders.a, colliders.axes_a, -colliders.offset, around_b, colliders.margin, room.hits[0],
                   [&](const ChildShape& a) {
                     ForEachChildNear(colliders.b, colliders.axes_b, {}, a, colliders.margin, room.hits[1],
                                      [&](const ChildShape& b) {
                                        if (PartsCollide(query, a, b)) CollideWholes(query, a, b, room);
                                      });
                   });
}

// A small move of b that would open all of the pair's contacts, or 0.
Vec3 LiftOutOf(std::span<const CachedContact> cached_contacts, double size) {
  if (cached_contacts.empty()) return {};
  const double clear = kLiftedGap * size;
  const double deepest = std::ranges::max(cached_contacts, {}, &CachedContact::depth).depth + clear;
  Vec3 lift{};
  for (int round = 0; round < kLiftRounds && deepest < kDeepestLift * size; ++round) {
    bool open = true;
    for (const CachedContact& cached : cached_contacts) {
      const double short_by = cached.depth + clear - Dot(lift, cached.normal);
      if (short_by <= clear / 2) continue;
      lift += cached.normal * short_by;
      open = false;
    }
    if (open) break;
  }
  return ClampLength(lift, kFarthestLift * std::max(deepest, 0.0));
}

// What has sunk into a pit or a saddle, however slightly, overlaps none of its triangles in a way that shows the way
// out. So concave colliders are tested where they are just clear of each other.
void CollideLifted(CompoundQuery query, Workspace& room) {
  const Vec3 lift = LiftOutOf(query.cached_contacts, query.colliders.size);
  room.cached_contacts.assign(query.cached_contacts.begin(), query.cached_contacts.end());
  for (CachedContact& cached : room.cached_contacts) cached.depth -= Dot(lift, cached.normal);
  query.cached_contacts = room.cached_contacts;
  query.colliders.offset += lift;
  query.colliders.margin += Length(lift);
  CollideSolids(query, room);
  for (ChildManifold& child_manifold : room.child_manifolds.all) {
    const double lifted = Dot(lift, child_manifold.normal);
    child_manifold.features.advanced += lift;
    child_manifold.min_gap -= lifted;
    for (ManifoldPoint& point : room.child_manifolds.PointsOf(child_manifold)) point.gap -= lifted;
  }
}

}  // namespace

Separation CollideCompound(const CompoundQuery& query, std::vector<MergedManifold>& merged_manifolds) {
  thread_local Workspace room;
  room.child_manifolds.all.clear();
  room.child_manifolds.points.clear();
  const CollisionQuery& colliders = query.colliders;
  Separation separation{};
  if (colliders.a.type == ColliderType::kPlane) {
    separation = CollidePlane(colliders, room.child_manifolds);
  } else if (IsConvex(colliders.a) && IsConvex(colliders.b)) {
    separation = CollideConvex(query, room.child_manifolds);
  } else {
    CollideLifted(query, room);
  }
  if (LengthSquared(separation.normal) == 0) separation.distance = -kEndless;
  merged_manifolds.clear();
  if (!room.child_manifolds.all.empty()) MergeManifolds(query, room.child_manifolds, merged_manifolds);
  return separation;
}

}  // namespace tumble
