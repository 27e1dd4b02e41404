#include "solver/collision/child_pair.h"

#include <algorithm>
#include <cmath>

#include "solver/collision/advance.h"
#include "solver/collision/face.h"
#include "solver/collision/graze.h"
#include "solver/collision/inner_edges.h"

namespace tumble {
namespace {

// Fractions of the encounter's size.
constexpr double kUnforeseenDepth = 5e-3;  // What an overlap may have grown by, unseen by its contact.
constexpr double kCoplanar = 1e-3;

// Metres: the same for a sheet, which sinks by no less for being thin.
constexpr double kUnforeseenSinking = 5e-4;
constexpr double kMinLevel = 0.3;  // A steeper face is only touched at its edge.

// A surface has no inside, so only a former contact tells which side of it a slight overlap came from.
std::optional<Separation> FindKnownAxis(const ChildPair& pair) {
  const double unforeseen = std::max(kUnforeseenDepth * pair.size(), std::min(kUnforeseenSinking, pair.size()));
  std::optional<Separation> best;
  for (const CachedContact& cached : pair.query.cached_contacts) {
    const double deepest = 2 * std::max(cached.depth, 0.0) + unforeseen;
    const Separation along = SeparationAlong(pair.children[0], pair.children[1], cached.normal);
    if (along.distance < -deepest || (best && along.distance <= best->distance)) continue;
    const auto level_with = [&](const CachedPoint& cached_point) {
      const Vec3 offset = along.on_b - cached_point.arm_b;
      return std::abs(Dot(offset, cached.normal)) < deepest + 0.1 * Length(offset);
    };
    if (std::ranges::any_of(std::span(cached.cached_points).first(cached.count), level_with)) best = along;
  }
  return best;
}

Search FirstSearch(const ChildPair& pair) {
  if (pair.known_normal) return {*pair.known_normal, true, pair.margin(), pair.size()};
  if (pair.IsTriangle(0) || pair.IsTriangle(1)) return pair.SearchFromFace(pair.IsTriangle(0) ? 0 : 1);
  const Vec3 between = NormalizedOr(pair.children[1].origin - pair.children[0].origin, {0, 0, 1});
  return {NormalizedOr(pair.query.last_axis, between), false, pair.margin(), pair.size()};
}

// Leaves a where the two meet. The manifold has their nearest point, or none if they do not.
Manifold FindMeeting(ChildPair& pair) {
  ChildShape& a = pair.children[0];
  Search search = FirstSearch(pair);
  search.witness = pair.query.witness;
  const Vec3 start = a.origin;
  Vec3 offset{};
  const auto look = [&] {
    a.origin = start - offset;
    const Separation found = Separate(a, pair.children[1], search);
    search.guess = found.normal;
    search.trusted = true;
    return Manifold{
        found.normal, found.distance, found.distance <= pair.margin() ? 1 : 0, {{{found.on_b, found.distance}}}};
  };
  const double near = MeetingGap(pair.HasBallOrCapsule(), pair.size());
  Manifold nearest = look();
  pair.advanced = AdvanceToMeeting(offset, pair.approach, pair.query.rotation_travel, near, look, nearest);
  a.origin = start - pair.advanced;
  return nearest;
}

void AddPointsAround(const ChildPair& pair, const Separation& nearest, ChildManifolds& child_manifolds) {
  if (pair.children[0].type != ChildType::kSphere && pair.children[1].type != ChildType::kSphere) {
    const Face a(pair.children[0], nearest.normal);
    const Face b(pair.children[1], -nearest.normal);
    const bool on_b = b.level > a.level + 1e-9;
    if (std::max(a.level, b.level) > kMinLevel) {
      AddPointsOver(on_b ? b : a, on_b, on_b ? a : b, nearest.normal, pair.size(), {}, child_manifolds.points);
    } else if (a.count == 2 && b.count == 2) {
      AddPointsBetweenLines(a, b, nearest.normal, pair.size(), child_manifolds.points);
    }
  }
  bool has_deepest = false;
  for (ManifoldPoint& point : child_manifolds.NewPoints()) {
    point.gap = std::max(point.gap, nearest.distance);
    has_deepest = has_deepest || point.gap < nearest.distance + kSameDepth * pair.size();
  }
  if (!has_deepest) child_manifolds.points.push_back({nearest.on_b, nearest.distance});
}

// Whether a piece has sunk through a triangle, so that their nearest points face the wrong way.
bool HasCrossed(const ChildPair& pair, Vec3 normal) {
  const std::optional<Vec3>& known = pair.known_normal;
  return known && (pair.IsTriangle(0) || pair.IsTriangle(1)) && Dot(*known, normal) < 0 && pair.Gap(*known) < 0;
}

}  // namespace

// Pieces that lie in one plane go by the smaller body's centre.
Search ChildPair::SearchFromFace(int side) const {
  const Vec3 normal = TriangleNormal(children[side]);
  const auto from = [&](double way, bool trusted) { return Search{normal * SignOf(way), trusted, margin(), size()}; };
  if (known_normal && std::abs(Dot(*known_normal, normal)) > 0.5) return from(Dot(*known_normal, normal), true);
  const double above = Gap(normal);
  const double below = Gap(-normal);
  if (std::min(above, below) < -kCoplanar * size()) return from(above - below, false);
  const CollisionQuery& colliders = query.colliders;
  const Vec3 point = Support(children[side], normal);
  const bool a_smaller = Length(colliders.a.half) < Length(colliders.b.half);
  return from(Dot(normal, a_smaller ? point + colliders.offset + advanced : -point), true);
}

void ChildPair::Close(Vec3 normal, ChildManifolds& child_manifolds) const {
  for (ManifoldPoint& point : child_manifolds.NewPoints()) point.gap -= Dot(advanced, normal);
  const auto& [a, b] = children;
  child_manifolds.Close(normal, {advanced, {a.surface, b.surface}, {IsRound(a, normal), IsRound(b, normal)}}, margin());
}

Separation CollideChildren(ChildPair& pair, ChildManifolds& child_manifolds) {
  for (const int side : {0, 1}) {
    if (!pair.IsTriangle(side)) continue;
    const Vec3 normal = TriangleNormal(pair.children[side]);
    for (const Vec3 way : {normal, -normal}) {
      if (const double gap = pair.Gap(way); gap > pair.margin()) return {way, gap};
    }
  }
  if (pair.query.flat != 0) Extrude(pair.query.flat, pair.size(), pair.children[0], pair.children[1]);
  const std::optional<Separation> known = FindKnownAxis(pair);
  if (known) pair.known_normal = known->normal;
  const bool clear = known && known->distance >= 0;
  const Manifold features = FindMeeting(pair);
  if (clear && LengthSquared(pair.advanced) > 0)
    pair.known_normal.reset();  // They may meet on another side altogether.
  const Vec3 normal = features.normal;
  const Separation nearest = {normal, features.separation, features.points[0].arm_b};
  if (features.count > 0) {
    if (HasCrossed(pair, normal) || !pair.IsExposedTo(0, normal, kExactSine) ||
        !pair.IsExposedTo(1, normal, kExactSine)) {
      AddTouchesPastInnerEdge(pair, nearest, child_manifolds);
    } else if (!OnlyGrazes(pair, normal, nearest.on_b)) {
      AddPointsAround(pair, nearest, child_manifolds);
      pair.Close(normal, child_manifolds);
    }
  }
  return {normal, nearest.distance - Dot(pair.advanced, normal)};
}

}  // namespace tumble
