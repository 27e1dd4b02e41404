#include "solver/collision/manifold.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

// Fractions of CollisionQuery::size.
constexpr double kMatchDistance = 0.05;  // How far a candidate may be from the cached point that it matches.
// How much deeper a new point must be to replace a cached one. Each swap moves a load, and so jolts the body. Swaps
// within the normal compression of a contact would keep a column rocking for ever.
constexpr double kReplaceDepth = 1e-3;
// At any depth, a point replaces one if that multiplies the area by this much. The area cannot grow for ever.
constexpr double kReplaceArea = 1.2;

// Like std::ranges::max with a projection, but scores each candidate only once.
template <class Score>
const ManifoldPoint& Best(std::span<const ManifoldPoint> candidates, const Score& score) {
  const ManifoldPoint* best = candidates.data();
  double best_score = score(*best);
  for (const ManifoldPoint& candidate : candidates.subspan(1)) {
    if (const double candidate_score = score(candidate); candidate_score > best_score) {
      best = &candidate;
      best_score = candidate_score;
    }
  }
  return *best;
}

using Corners = std::array<const ManifoldPoint*, kMaxContactPoints>;

// Twice the area of a quadrilateral whose corners are in any order, projected along the normal.
double AreaWithin(const Corners& corners, Vec3 normal) {
  const auto by_diagonals = [&](int a, int b, int c) {
    return std::abs(Dot(Cross(corners[a]->arm_b - corners[0]->arm_b, corners[b]->arm_b - corners[c]->arm_b), normal));
  };
  return std::max({by_diagonals(1, 2, 3), by_diagonals(2, 1, 3), by_diagonals(3, 1, 2)});
}

// Whether b's centre is over the quadrilateral, so that b could rest on it. If not, all corners lie to one side of it.
bool SurroundsCentre(const Corners& corners, Vec3 normal) {
  return std::ranges::all_of(corners, [&](const ManifoldPoint* from) {
    return std::ranges::any_of(corners,
                               [&](const ManifoldPoint* to) { return Dot(Cross(from->arm_b, to->arm_b), normal) > 0; });
  });
}

// A body tips off corners that do not surround its centre, and then rocks between them and one that was left out. If
// `extra` in place of one of them would surround it, this makes the swap that leaves the largest area.
bool SwapToSurround(const ManifoldPoint& extra, Vec3 normal, Corners& corners) {
  const Corners before = corners;
  double largest = 0;
  for (int i = 0; i < kMaxContactPoints; ++i) {
    Corners swapped = before;
    swapped[i] = &extra;
    const double area = AreaWithin(swapped, normal);
    if (area <= largest || !SurroundsCentre(swapped, normal)) continue;
    largest = area;
    corners = swapped;
  }
  return largest > 0;
}

}  // namespace

bool KeepCachedPoints(std::span<const ManifoldPoint> candidates, std::span<const CachedPoint> cached_points,
                      double size, Manifold& manifold) {
  TUMBLE_ASSERT(!candidates.empty() && manifold.count == 0);
  if (cached_points.size() != kMaxContactPoints) return false;
  Corners kept{};
  double min_gap = kInfiniteDistance;
  for (int i = 0; i < kMaxContactPoints; ++i) {
    const auto nearness = [&](const ManifoldPoint& p) { return -LengthSquared(p.arm_b - cached_points[i].arm_b); };
    const ManifoldPoint* point = &Best(candidates, nearness);
    if (-nearness(*point) > Square(kMatchDistance * size) || std::ranges::count(kept, point) > 0) return false;
    kept[i] = point;
    min_gap = std::min(min_gap, point->gap);
  }
  const ManifoldPoint& deepest = Best(candidates, [](const ManifoldPoint& p) { return -p.gap; });
  if (deepest.gap < min_gap &&
      (SurroundsCentre(kept, manifold.normal) || !SwapToSurround(deepest, manifold.normal, kept))) {
    // A rocking body sinks at a corner that was left out. To add that corner, replace an unloaded point if there is
    // one, and keep the largest area.
    const auto cost = [&](int i) {
      Corners others = kept;
      others[i] = &deepest;
      return std::pair(cached_points[i].loaded, -AreaWithin(others, manifold.normal));
    };
    const auto area_without = [&](int i) { return -cost(i).second; };
    const auto widens = [&](int i) { return area_without(i) > kReplaceArea * AreaWithin(kept, manifold.normal); };
    const int cheapest = std::ranges::min({0, 1, 2, 3}, {}, cost);
    const int replaced = widens(cheapest) ? cheapest : std::ranges::max({0, 1, 2, 3}, {}, area_without);
    Corners wider = kept;
    wider[replaced] = &deepest;
    if (widens(replaced) && (SurroundsCentre(wider, manifold.normal) || !SurroundsCentre(kept, manifold.normal))) {
      kept = wider;
    } else if (deepest.gap < min_gap - kReplaceDepth * size) {
      kept[cheapest] = &deepest;
    }
  }
  for (const ManifoldPoint* point : kept) manifold.points[manifold.count++] = *point;
  return true;
}

void ReduceManifold(std::span<const ManifoldPoint> candidates, const CollisionQuery& query, Manifold& manifold) {
  TUMBLE_ASSERT(!candidates.empty() && manifold.count == 0);
  if (candidates.size() <= kMaxContactPoints) {
    std::ranges::copy(candidates, manifold.points.begin());
    manifold.count = static_cast<int>(candidates.size());
    return;
  }
  if (KeepCachedPoints(candidates, query.cached_points, query.size, manifold)) return;

  // Points on a flat face tie in depth. A slight bias in an arbitrary direction breaks the tie the same way each time.
  const Vec3 tangent = Perpendicular(manifold.normal);
  const Vec3 bias = tangent * 1.6e-3 + Cross(manifold.normal, tangent) * 1.2e-3;
  const ManifoldPoint& first = Best(candidates, [&](const ManifoldPoint& p) { return -p.gap - Dot(p.arm_b, bias); });
  const ManifoldPoint& second =
      Best(candidates, [&](const ManifoldPoint& p) { return LengthSquared(p.arm_b - first.arm_b); });
  manifold.points[0] = first;
  manifold.points[1] = second;
  manifold.count = 2;

  const Vec3 across = Cross(manifold.normal, second.arm_b - first.arm_b);
  for (const double side : {1.0, -1.0}) {
    const auto area = [&](const ManifoldPoint& p) { return side * Dot(p.arm_b - first.arm_b, across); };
    const ManifoldPoint& widest = Best(candidates, area);
    if (area(widest) > 1e-6 * Square(query.size)) manifold.points[manifold.count++] = widest;
  }
}

}  // namespace tumble
