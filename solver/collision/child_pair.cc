#include "solver/collision/child_pair.h"

#include <algorithm>

#include "solver/collision/face.h"
#include "solver/collision/ghost_collision.h"
#include "solver/collision/narrow_phase.h"

namespace tumble {
namespace {

// How much deeper than a cached contact predicts two children may overlap, and still belong to that contact.
constexpr double kExtraDepth = 5e-3;     // A fraction of CollisionQuery::size.
constexpr double kMinExtraDepth = 5e-4;  // Metres. A thin sheet sinks as far as a thick body does.

constexpr double kCoplanar = 1e-3;         // A fraction of the size. Shapes this near to one plane have no clear side.
constexpr double kCrossedCosine = 0.99;    // Capsules at a smaller cosine to each other do not lie side by side.
constexpr double kMinFaceAlignment = 0.3;  // A face at a smaller cosine to the normal touches only with its edge.

// Returns the separation along the cached normal that best fits these children, if any does. A triangle has no inside,
// so only an earlier contact shows which side a slight overlap came from.
std::optional<Separation> FindKnownAxis(const ChildPair& pair) {
  const double extra_depth = std::max(kExtraDepth * pair.size(), std::min(kMinExtraDepth, pair.size()));
  std::optional<Separation> best;
  for (const CachedContact& cached : pair.query.cached_contacts) {
    const double deepest = 2 * std::max(cached.depth, 0.0) + extra_depth;
    const Separation along = SeparationAlong(pair.children[0], pair.children[1], cached.normal);
    if (along.distance < -deepest || (best && along.distance <= best->distance)) continue;
    // Keys have pushed one child right through the other, and well clear of it.
    if (along.distance < -pair.size() && pair.Gap(-cached.normal) > pair.size()) continue;
    const auto coplanar_with = [&](const CachedPoint& cached_point) {
      const Vec3 offset = along.on_b - cached_point.arm_b;
      return std::abs(Dot(offset, cached.normal)) < deepest + 0.1 * Length(offset);
    };
    if (std::ranges::any_of(std::span(cached.cached_points).first(cached.count), coplanar_with)) best = along;
  }
  return best;
}

Search InitialSearch(const ChildPair& pair) {
  if (pair.known_normal) return {*pair.known_normal, true, pair.margin(), pair.size()};
  if (pair.IsTriangle(0) || pair.IsTriangle(1)) return pair.SearchFromFace(pair.IsTriangle(0) ? 0 : 1);
  const Vec3 between = NormalizedOr(pair.children[1].origin - pair.children[0].origin, {0, 0, 1});
  return {NormalizedOr(pair.query.last_axis, between), false, pair.margin(), pair.size()};
}

// Moves a's child to the time of impact. The manifold holds the closest point, or no point if the children miss.
Manifold AdvanceToImpact(ChildPair& pair, Search search) {
  ChildShape& a = pair.children[0];
  search.witness = pair.query.witness;
  const Vec3 start = a.origin;
  Vec3 offset{};
  const auto collide = [&] {
    a.origin = start - offset;
    const Separation found = Separate(a, pair.children[1], search);
    search.guess = found.normal;
    search.trusted = true;
    return Manifold{
        found.normal, found.distance, found.distance <= pair.margin() ? 1 : 0, {{{found.on_b, found.distance}}}};
  };
  const double tolerance = ImpactTolerance(pair.HasSphereOrCapsule(), pair.size());
  Manifold nearest = collide();
  pair.advanced = AdvanceConservatively(offset, pair.approach, pair.query.rotation_travel, tolerance, collide, nearest);
  a.origin = start - pair.advanced;
  return nearest;
}

// Expands the closest point into a full manifold, by clipping the children's supporting faces against each other.
void AddClippedPoints(const ChildPair& pair, const Separation& nearest, ChildManifolds& manifolds) {
  if (pair.children[0].type != ChildType::kSphere && pair.children[1].type != ChildType::kSphere) {
    const Face a(pair.children[0], nearest.normal);
    const Face b(pair.children[1], -nearest.normal);
    const bool on_b = b.alignment > a.alignment + 1e-9;
    if (std::max(a.alignment, b.alignment) > kMinFaceAlignment) {
      ClipToFace(on_b ? b : a, on_b, on_b ? a : b, nearest.normal, pair.size(), pair.MaxGap(nearest.normal), {},
                 manifolds.points);
    } else if (a.count == 2 && b.count == 2) {
      ClipParallelSegments(a, b, nearest.normal, pair.size(), manifolds.points);
    }
  }
  bool has_deepest = false;
  for (ManifoldPoint& point : manifolds.NewPoints()) {
    point.gap = std::max(point.gap, nearest.distance);
    has_deepest = has_deepest || point.gap < nearest.distance + kSameDepth * pair.size();
  }
  if (!has_deepest) manifolds.points.push_back({nearest.on_b, nearest.distance});
}

// Whether a child has sunk through a triangle, so that the closest points give a reversed normal.
bool HasCrossed(const ChildPair& pair, Vec3 normal) {
  const std::optional<Vec3>& known = pair.known_normal;
  return known && (pair.IsTriangle(0) || pair.IsTriangle(1)) && Dot(*known, normal) < 0 && pair.Gap(*known) < 0;
}

// Whether a child that is `depth` behind a solid mesh's triangle may have been pressed through it.
bool MayHaveCrossed(const ChildPair& pair, int side, double depth) {
  const Vec3 normal = ChildPair::Outwards(side, OutwardNormal(pair.children[side]));
  return std::ranges::any_of(pair.query.cached_contacts, [&](const CachedContact& cached) {
    return Dot(cached.normal, normal) > 0 && depth < 2 * cached.depth;
  });
}

// Whether two whole spheres or capsules can only touch at their nearest points: their axes are not parallel, and have
// not been pressed near each other.
bool TouchAtOnePoint(const ChildPair& pair) {
  const auto& [a, b] = pair.children;
  if (!IsSphereOrCapsule(a) || !IsSphereOrCapsule(b) || pair.query.witness == nullptr || pair.query.flat != 0)
    return false;
  const auto is_deep = [&](const CachedContact& cached) { return cached.depth > std::min(a.radius, b.radius) / 2; };
  if (std::ranges::any_of(pair.query.cached_contacts, is_deep)) return false;
  return a.type == ChildType::kSphere || b.type == ChildType::kSphere ||
         Square(Dot(a.linear[2], b.linear[2])) <
             Square(kCrossedCosine) * LengthSquared(a.linear[2]) * LengthSquared(b.linear[2]);
}

Separation CollideAtOnePoint(ChildPair& pair, ChildManifolds& manifolds) {
  const Manifold impact = AdvanceToImpact(pair, {{0, 0, 1}, false, pair.margin(), pair.size()});
  if (impact.count > 0) {
    manifolds.points.push_back(impact.points[0]);
    pair.Commit(impact.normal, manifolds);
  }
  return {impact.normal, impact.separation - Dot(pair.advanced, impact.normal)};
}

}  // namespace

// If the children are coplanar, the centre of the smaller body decides the side.
Search ChildPair::SearchFromFace(int side) const {
  TUMBLE_ASSERT(IsTriangle(side));
  const Vec3 normal = TriangleNormal(children[side]);
  const auto from = [&](double sign, bool trusted) { return Search{normal * SignOf(sign), trusted, margin(), size()}; };
  if (known_normal && std::abs(Dot(*known_normal, normal)) > 0.5) return from(Dot(*known_normal, normal), true);
  const double above = Gap(normal);
  const double below = Gap(-normal);
  if (std::min(above, below) < -kCoplanar * size()) return from(above - below, false);
  if (children[side].facing != 0 && std::max(above, below) <= 0)
    return from(Dot(normal, Outwards(side, OutwardNormal(children[side]))), true);
  const CollisionQuery& colliders = query.colliders;
  const Vec3 point = Support(children[side], normal);
  const bool a_smaller = Length(colliders.a.half) < Length(colliders.b.half);
  return from(Dot(normal, a_smaller ? point + colliders.offset + advanced : -point), true);
}

void ChildPair::Commit(Vec3 normal, ChildManifolds& manifolds) const {
  for (ManifoldPoint& point : manifolds.NewPoints()) point.gap -= Dot(advanced, normal);
  const auto& [a, b] = children;
  manifolds.Commit(normal, {advanced, {a.surface, b.surface}, {IsRound(a, normal), IsRound(b, normal)}}, margin());
}

Separation CollideChildren(ChildPair& pair, ChildManifolds& manifolds) {
  TUMBLE_ASSERT(manifolds.NewPoints().empty());
  if (TouchAtOnePoint(pair)) return CollideAtOnePoint(pair, manifolds);
  for (const int side : {0, 1}) {
    if (!pair.IsTriangle(side)) continue;
    const Vec3 normal = TriangleNormal(pair.children[side]);
    for (const Vec3 axis : {normal, -normal}) {
      const double gap = pair.Gap(axis);
      const bool is_behind = gap > 0 && Dot(ChildPair::Outwards(side, axis), normal) * pair.children[side].facing < 0;
      if (gap > pair.margin() || (is_behind && !MayHaveCrossed(pair, side, gap))) return {axis, gap};
    }
  }
  if (pair.query.flat != 0) Extrude(pair.query.flat, pair.size(), pair.children[0], pair.children[1]);
  const std::optional<Separation> known = FindKnownAxis(pair);
  if (known) pair.known_normal = known->normal;
  const bool clear = known && known->distance >= 0;
  const Manifold impact = AdvanceToImpact(pair, InitialSearch(pair));
  if (clear && LengthSquared(pair.advanced) > 0) pair.known_normal.reset();  // The impact may be on another side.
  const Vec3 normal = impact.normal;
  const Separation nearest = {normal, impact.separation, impact.points[0].arm_b};
  if (impact.count > 0) {
    if (HasCrossed(pair, normal) || !IsExposed(pair, 0, normal, kExactSine) ||
        !IsExposed(pair, 1, normal, kExactSine)) {
      CorrectInternalEdge(pair, nearest, manifolds);
    } else if (!IsGhostCollision(pair, normal, nearest.on_b)) {
      AddClippedPoints(pair, nearest, manifolds);
      pair.Commit(normal, manifolds);
    }
  }
  return {normal, nearest.distance - Dot(pair.advanced, normal)};
}

}  // namespace tumble
