#include "solver/collision/compound_collision.h"

#include <algorithm>

#include "solver/collision/child_boxes.h"
#include "solver/collision/child_pair.h"
#include "solver/collision/face.h"
#include "solver/collision/nearby.h"
#include "solver/collision/smooth_mesh.h"

namespace tumble {
namespace {

// These tune SeparatingShift().
constexpr double kShiftedGap = 1e-4;      // The gap to open, as a fraction of the size.
constexpr double kMaxDepthToShift = 0.5;  // A contact that is deeper than this fraction of the size disables the shift.
constexpr double kMaxShiftPerDepth = 10;  // A multiple of the deepest contact's depth. Wedged bodies would need more.
constexpr int kShiftIterations = 16;

// Two active shells are kept this far apart, as a fraction of the size. Nested ones would otherwise come to coincide,
// and then nothing would tell which is inside.
constexpr double kShellGap = 3e-3;

// Two colliders with no more children than this each are first tested as their convex hulls.
constexpr std::size_t kMaxHullChildren = 24;
constexpr int kHullIterations = 4;

struct CompoundScratch {
  ChildManifolds manifolds;
  ChildBoxes boxes;
  std::vector<CachedContact> cached_contacts;
  std::array<std::vector<int>, 4> hits;  // One for each nested tree query.
};

Separation CollidePlane(const CollisionQuery& query, ChildManifolds& manifolds) {
  const Vec3 up = query.axes_a[2];
  const double height = Dot(query.offset, up);
  Separation separation = {up, kInfiniteDistance};
  for (const ChildShape& local : query.b.compound->children) {
    const ChildShape child = Placed(local, query.axes_b, {});
    double min_gap = kInfiniteDistance;
    const auto add = [&](Vec3 core) {
      const double gap = height + Dot(core, up) - child.radius;
      min_gap = std::min(min_gap, gap);
      if (gap <= query.margin) manifolds.points.push_back({core - up * child.radius, gap});
    };
    const Vec3 lowest = Support(child, -up);
    const double lowest_gap = height + Dot(lowest, up) - child.radius;
    if (lowest_gap > query.margin) {
      min_gap = lowest_gap;
    } else if (child.type == ChildType::kMesh) {
      for (const Vec3& point : child.mesh->points) add(child.At(point));
    } else {
      const Face face(child, -up);
      std::ranges::for_each(face.outline(), add);
      face.ForEachNeighbour(add);
      if (lowest_gap < min_gap - kSameDepth * query.size) add(lowest);
      min_gap = lowest_gap;
    }
    separation.distance = std::min(separation.distance, min_gap);
    manifolds.Commit(up, {{}, {kNone, child.surface}, {false, IsRound(child, up)}}, query.margin);
  }
  return separation;
}

double MeshSizeSquared(const ChildShape& child) {
  return child.type == ChildType::kMesh ? LengthSquared(Abs(child.linear) * child.mesh->half) : 0;
}

// Collides two children, each of which may be a mesh. Each nearby triangle of the smaller one queries the larger.
void CollideConvexOrMesh(const CompoundQuery& query, const ChildShape& a, const ChildShape& b,
                         CompoundScratch& scratch) {
  if (scratch.boxes.Add(query, a, b, scratch.manifolds) || CollideWithSmoothMesh(query, a, b, scratch.manifolds))
    return;
  const double margin = query.colliders.margin;
  const bool a_first = MeshSizeSquared(a) <= MeshSizeSquared(b);
  Separation last{};
  ForEachConvexNear(a_first ? a : b, a_first ? b : a, margin, scratch.hits[2], [&](const ChildShape& first) {
    ForEachConvexNear(a_first ? b : a, first, margin, scratch.hits[3], [&](const ChildShape& second) {
      const ChildShape& of_a = a_first ? first : second;
      const ChildShape& of_b = a_first ? second : first;
      // The axis that separated the previous triangle often separates this one too.
      if (LengthSquared(last.normal) > 0 && GapAlong(of_a, of_b, last.normal) > margin) return;
      ChildPair pair = {query, {of_a, of_b}, {&a, &b}};
      last = CollideChildren(pair, scratch.manifolds);
    });
  });
}

[[gnu::flatten]] Separation CollideConvex(const CompoundQuery& query, ChildManifolds& manifolds) {
  const CollisionQuery& both = query.colliders;
  ChildPair pair = {query, {OnlyChildOf(both.a, both.axes_a, -both.offset), OnlyChildOf(both.b, both.axes_b, {})}};
  if (!query.PartsCollide(pair.children[0], pair.children[1])) return {};
  return CollideChildren(pair, manifolds);
}

bool HasCheapHull(const Collider& collider) {
  if (collider.compound == nullptr) return true;
  const std::vector<ChildShape>& children = collider.compound->children;
  return children.size() <= kMaxHullChildren &&
         std::ranges::none_of(children, [](const ChildShape& child) { return child.type == ChildType::kMesh; });
}

// The collider's farthest point along a unit direction, from its centre.
Vec3 HullSupport(const Collider& collider, const Mat3& axes, Vec3 direction) {
  const auto support = [](const ChildShape& child, Vec3 along) { return Support(child, along) + along * child.radius; };
  if (collider.compound == nullptr) return support(BoundsOf(collider, axes, {}), direction);
  const Vec3 local = TransposeTimes(axes, direction);
  Vec3 farthest{};
  double distance = -kInfiniteDistance;
  for (const ChildShape& child : collider.compound->children) {
    const Vec3 point = support(child, local);
    if (Dot(point, local) > distance) distance = Dot(farthest = point, local);
  }
  return axes * farthest;
}

// A good axis between the convex hulls of a concave pair, by a few steps of Gilbert's (1966) method. It lets the
// ContactUpdater skip the pair for as long as it is apart.
Separation SeparateHulls(const CompoundQuery& query) {
  const CollisionQuery& both = query.colliders;
  Separation best = {{}, -kInfiniteDistance};
  if (query.flat != 0 || !HasCheapHull(both.a) || !HasCheapHull(both.b)) return best;
  Vec3 axis = NormalizedOr(query.last_axis, NormalizedOr(both.offset, {0, 0, 1}));
  Vec3 nearest = both.offset;
  for (int iteration = 0; iteration < kHullIterations; ++iteration) {
    const Vec3 apart = both.offset + HullSupport(both.b, both.axes_b, -axis) - HullSupport(both.a, both.axes_a, axis);
    const double gap = Dot(apart, axis);
    if (gap > best.distance) best = {axis, gap};
    if (iteration == 0 && gap > 2 * both.margin) break;
    if (iteration == 0 && gap > 0) nearest = axis * (gap + both.margin);
    const Vec3 step = apart - nearest;
    nearest += step * std::clamp(-Dot(nearest, step) / std::max(LengthSquared(step), Square(kShiftedGap * both.size)),
                                 0.0, 1.0);
    axis = NormalizedOr(nearest, axis);
  }
  return best;
}

// Returns a small translation of b that opens all of the pair's contacts, found by Gauss-Seidel projection, or 0.
Vec3 SeparatingShift(std::span<const CachedContact> cached_contacts, double size) {
  if (cached_contacts.empty()) return {};
  const double target_gap = kShiftedGap * size;
  const double deepest = std::ranges::max(cached_contacts, {}, &CachedContact::depth).depth + target_gap;
  Vec3 shift{};
  for (int iteration = 0; iteration < kShiftIterations && deepest < kMaxDepthToShift * size; ++iteration) {
    bool open = true;
    for (const CachedContact& cached : cached_contacts) {
      const double deficit = cached.depth + target_gap - Dot(shift, cached.normal);
      if (deficit <= target_gap / 2) continue;
      shift += cached.normal * deficit;
      open = false;
    }
    if (open) break;
  }
  return ClampLength(shift, kMaxShiftPerDepth * std::max(deepest, 0.0));
}

// Concave pairs are shifted just clear of each other before testing, because penetration into a pit or saddle has no
// reliable normal. The gaps are corrected for the shift afterwards.
void CollideConcave(CompoundQuery query, CompoundScratch& scratch) {
  const Vec3 shift = SeparatingShift(query.cached_contacts, query.colliders.size);
  scratch.cached_contacts.assign(query.cached_contacts.begin(), query.cached_contacts.end());
  for (CachedContact& cached : scratch.cached_contacts) cached.depth -= Dot(shift, cached.normal);
  query.cached_contacts = scratch.cached_contacts;
  CollisionQuery& both = query.colliders;
  both.offset += shift;
  both.margin += Length(shift);

  const auto collide_with_b = [&](const ChildShape& a) {
    ForEachChildNear(both.b, both.axes_b, {}, a, both.margin, scratch.hits[1], [&](ChildShape&& b) {
      if (query.both_active && IsShell(a) && IsShell(b)) b.radius = std::max(b.radius, kShellGap * both.size);
      if (query.PartsCollide(a, b)) CollideConvexOrMesh(query, a, b, scratch);
    });
  };
  const ChildShape bounds_b = BoundsOf(both.b, both.axes_b, {});
  ForEachChildNear(both.a, both.axes_a, -both.offset, bounds_b, both.margin, scratch.hits[0], collide_with_b);
  scratch.boxes.Flush(query, scratch.manifolds);
  for (ChildManifold& manifold : scratch.manifolds.all) {
    const double shifted = Dot(shift, manifold.normal);
    manifold.features.advanced += shift;
    manifold.min_gap -= shifted;
    for (ManifoldPoint& point : scratch.manifolds.PointsOf(manifold)) point.gap -= shifted;
  }
}

}  // namespace

bool AreChildrenFartherThan(const CollisionQuery& query, double distance) {
  const auto count = [](const Collider& collider) {
    return collider.compound == nullptr ? 1 : collider.compound->children.size();
  };
  if (query.a.type == ColliderType::kPlane || std::max(count(query.a), count(query.b)) <= kMaxHullChildren)
    return false;
  thread_local std::vector<int> hits;
  if (count(query.a) > count(query.b)) {
    FindNear(query.a.compound->tree, query.axes_a, -query.offset, BoundsOf(query.b, query.axes_b, {}), distance, hits);
  } else {
    FindNear(query.b.compound->tree, query.axes_b, {}, BoundsOf(query.a, query.axes_a, -query.offset), distance, hits);
  }
  return hits.empty();
}

Separation CollideCompound(const CompoundQuery& query, std::vector<MergedManifold>& merged_manifolds) {
  thread_local CompoundScratch scratch;
  scratch.boxes.Clear();
  scratch.manifolds.all.clear();
  scratch.manifolds.points.clear();
  const CollisionQuery& colliders = query.colliders;
  TUMBLE_ASSERT(colliders.b.compound != nullptr);
  TUMBLE_ASSERT(query.witness == nullptr || (IsConvex(colliders.a) && IsConvex(colliders.b)));
  Separation separation{};
  if (colliders.a.type == ColliderType::kPlane) {
    separation = CollidePlane(colliders, scratch.manifolds);
  } else if (IsConvex(colliders.a) && IsConvex(colliders.b)) {
    separation = CollideConvex(query, scratch.manifolds);
  } else {
    if (query.cached_contacts.empty()) separation = SeparateHulls(query);
    if (separation.distance <= colliders.margin) CollideConcave(query, scratch);
    if (!scratch.manifolds.all.empty()) separation = {};
  }
  if (LengthSquared(separation.normal) == 0) separation.distance = -kInfiniteDistance;
  merged_manifolds.clear();
  if (!scratch.manifolds.all.empty()) MergeManifolds(query, scratch.manifolds, merged_manifolds);
  return separation;
}

}  // namespace tumble
