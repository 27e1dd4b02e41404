#include "solver/collision/merge_manifolds.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

namespace tumble {
namespace {

// Fractions of the encounter's size.
constexpr double kBearing = 1e-4;     // Points this near the lowest may all bear load.
constexpr double kRockingGap = 4e-3;  // A flat face's foothold that has lifted by less may soon come down again.
constexpr double kSamePoint = 4e-3;
constexpr double kRestingMargin = 0.01;

constexpr double kFastBearing = 0.1;  // What a share of any more margin adds to kBearing.

// Ever wider groups are tried, until there are few enough.
struct Grouping {
  double cosine;
  std::size_t most;
};
constexpr std::array<Grouping, 5> kGroupings = {
    {{0.99999, 8}, {0.9994, 8}, {0.99, 16}, {0.94, 24}, {0.7, std::numeric_limits<std::size_t>::max()}}};

struct PatchWorkspace {
  std::vector<int> leaders;  // The first touch of each group.
  std::vector<int> groups;   // Of each touch.
  std::vector<ManifoldPoint> points;
  std::vector<std::tuple<double, int, int>> matches;  // Misfit, patch, former.
  std::vector<bool> matched;                          // Of each former.
};

bool Group(const std::vector<ChildManifold>& child_manifolds, const Grouping& grouping, PatchWorkspace& room) {
  room.leaders.clear();
  room.groups.clear();
  for (const ChildManifold& child_manifold : child_manifolds) {
    const auto leader = std::ranges::find_if(room.leaders, [&](int other) {
      return Dot(child_manifolds[other].normal, child_manifold.normal) > grouping.cosine &&
             child_manifolds[other].features.surfaces == child_manifold.features.surfaces;
    });
    room.groups.push_back(static_cast<int>(leader - room.leaders.begin()));
    if (leader == room.leaders.end()) room.leaders.push_back(static_cast<int>(room.groups.size()) - 1);
    if (room.leaders.size() > grouping.most) return false;
  }
  return true;
}

// By normal, and between equal normals by place. Each patch has its deepest point so far.
void MatchFormers(const CompoundQuery& query, std::span<MergedManifold> merged_manifolds, PatchWorkspace& room) {
  room.matches.clear();
  for (int merged = 0; merged < std::ssize(merged_manifolds); ++merged) {
    const Manifold& manifold = merged_manifolds[merged].manifold;
    for (int cached = 0; cached < std::ssize(query.cached_contacts); ++cached) {
      const CachedContact& old = query.cached_contacts[cached];
      const double cosine = Dot(old.normal, manifold.normal);
      const double distance = Length(old.cached_points[0].arm_b - manifold.points[0].arm_b);
      const double misfit = 1 - cosine + 1e-6 * distance / (distance + query.colliders.size);
      if (cosine > kSameContactCosine) room.matches.emplace_back(misfit, merged, cached);
    }
  }
  std::ranges::sort(room.matches);
  room.matched.assign(query.cached_contacts.size(), false);
  for (const auto& [misfit, merged, cached] : room.matches) {
    if (merged_manifolds[merged].cached != kNone || room.matched[cached]) continue;
    merged_manifolds[merged].cached = cached;
    room.matched[cached] = true;
  }
}

// How far a point lies outside the one, two or three points so far, seen along the normal.
double SquaredDistanceOutside(const Manifold& manifold, Vec3 point) {
  const auto flat = [&](int i) { return Cross(manifold.points[i].arm_b - point, manifold.normal); };
  if (manifold.count == 1) return LengthSquared(flat(0));
  double least = std::numeric_limits<double>::infinity();
  int leftwards = 0;
  for (int i = 0; i < (manifold.count == 2 ? 1 : 3); ++i) {
    const Vec3 from = flat(i);
    const Vec3 edge = flat((i + 1) % 3) - from;
    least = std::min(least, LengthSquared(from + edge * std::clamp(-Dot(from, edge) / LengthSquared(edge), 0.0, 1.0)));
    leftwards += Dot(Cross(from, edge), manifold.normal) > 0 ? 1 : 0;
  }
  return manifold.count == 3 && leftwards % 3 == 0 ? 0 : least;
}

// Whether the points' gaps lie in one plane, as where two flat faces meet. The manifold's first three span it.
bool IsFlat(std::span<const ManifoldPoint> points, const Manifold& manifold, double tolerance) {
  const Vec3 normal = manifold.normal;
  const auto raised = [&](const ManifoldPoint& p) { return p.arm_b + normal * (p.gap - Dot(p.arm_b, normal)); };
  const Vec3 origin = raised(manifold.points[0]);
  const Vec3 up = Cross(raised(manifold.points[1]) - origin, raised(manifold.points[2]) - origin);
  const double most = tolerance * std::abs(Dot(up, normal));
  return std::ranges::all_of(points,
                             [&](const ManifoldPoint& p) { return std::abs(Dot(raised(p) - origin, up)) < most; });
}

// After the deepest, each next point is the one that the least tipping would bring down, or else the farthest.
void ChoosePoints(std::span<const ManifoldPoint> points, const CollisionQuery& query,
                  std::span<const CachedPoint> cached_points, Manifold& manifold) {
  const double level = std::max(manifold.separation, 0.0);
  const double haste = std::max(query.margin - kRestingMargin * query.size, 0.0);
  const double bearing = kBearing * query.size + kFastBearing * haste;
  manifold.count = 0;
  if (points.size() > kMaxContactPoints && KeepCachedPoints(points, cached_points, query.size, manifold)) {
    const double lift = std::ranges::max(manifold.points, {}, &ManifoldPoint::gap).gap - level;
    if (lift < bearing) return;
    if (lift < kRockingGap * query.size && IsFlat(points, manifold, kBearing * query.size)) return;
  }
  // Level points tie in depth. A slight slope in an odd direction picks one on the outside.
  const Vec3 tangent = Perpendicular(manifold.normal);
  const Vec3 slope = tangent * 8e-7 + Cross(manifold.normal, tangent) * 6e-7;
  manifold.points[0] =
      std::ranges::min(points, {}, [&](const ManifoldPoint& p) { return p.gap + Dot(p.arm_b, slope); });
  for (manifold.count = 1; manifold.count < std::min<int>(kMaxContactPoints, std::ssize(points)); ++manifold.count) {
    double best = 0;
    const ManifoldPoint* chosen = nullptr;
    for (const ManifoldPoint& point : points) {
      const double squared = SquaredDistanceOutside(manifold, point.arm_b);
      const double lever = squared / Square(std::max(point.gap - level, 0.0) + bearing);
      const bool better = squared >= Square(kSamePoint * query.size) && lever > best;
      best = better ? lever : best;
      chosen = better ? &point : chosen;
    }
    if (chosen == nullptr) return;
    manifold.points[manifold.count] = *chosen;
  }
}

void FillPatch(const CompoundQuery& query, std::span<const ManifoldPoint> points, MergedManifold& merged) {
  const CachedContact* cached = merged.cached == kNone ? nullptr : &query.cached_contacts[merged.cached];
  std::span<const CachedPoint> cached_points;
  if (cached != nullptr && cached->loaded) cached_points = std::span(cached->cached_points).first(cached->count);
  ChoosePoints(points, query.colliders, cached_points, merged.manifold);
}

}  // namespace

void MergeManifolds(const CompoundQuery& query, ChildManifolds& child_manifolds,
                    std::vector<MergedManifold>& merged_manifolds) {
  if (child_manifolds.all.size() == 1 && query.cached_contacts.size() <= 1) {
    const ChildManifold& child_manifold = child_manifolds.all[0];
    const bool continues = !query.cached_contacts.empty() &&
                           Dot(query.cached_contacts[0].normal, child_manifold.normal) > kSameContactCosine;
    MergedManifold& merged = merged_manifolds.emplace_back(MergedManifold{
        {child_manifold.normal, child_manifold.min_gap}, child_manifold.features, continues ? 0 : kNone});
    return FillPatch(query, child_manifolds.PointsOf(child_manifold), merged);
  }
  thread_local PatchWorkspace room;
  std::ranges::sort(child_manifolds.all, {}, [](const ChildManifold& child_manifold) {
    return std::pair(child_manifold.min_gap, child_manifold.begin);
  });
  for (const Grouping& grouping : kGroupings) {
    if (Group(child_manifolds.all, grouping, room)) break;
  }
  for (const int leader : room.leaders) {
    const ChildManifold& child_manifold = child_manifolds.all[leader];
    const ManifoldPoint deepest = std::ranges::min(child_manifolds.PointsOf(child_manifold), {}, &ManifoldPoint::gap);
    merged_manifolds.push_back(
        {{child_manifold.normal, child_manifold.min_gap, 1, {deepest}}, child_manifold.features, kNone});
  }
  MatchFormers(query, merged_manifolds, room);

  for (int group = 0; group < std::ssize(merged_manifolds); ++group) {
    room.points.clear();
    for (std::size_t child_manifold = 0; child_manifold < child_manifolds.all.size(); ++child_manifold) {
      if (room.groups[child_manifold] != group) continue;
      const auto points = child_manifolds.PointsOf(child_manifolds.all[child_manifold]);
      room.points.insert(room.points.end(), points.begin(), points.end());
    }
    FillPatch(query, room.points, merged_manifolds[group]);
  }
}

}  // namespace tumble
