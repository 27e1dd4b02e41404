#include "solver/collision/manifold.h"

#include <algorithm>

namespace tumble {
namespace {

template <class Score>
const ManifoldPoint& Best(std::span<const ManifoldPoint> candidates, const Score& score) {
  const ManifoldPoint* best = candidates.data();
  double best_score = score(*best);
  for (const ManifoldPoint& candidate : candidates.subspan(1)) {
    const double candidate_score = score(candidate);
    if (candidate_score > best_score) {
      best = &candidate;
      best_score = candidate_score;
    }
  }
  return *best;
}

}  // namespace

void KeepBestPoints(std::span<const ManifoldPoint> candidates, double size, Manifold& manifold) {
  if (candidates.size() <= kMaxContactPoints) {
    std::ranges::copy(candidates, manifold.points.begin());
    manifold.count = static_cast<int>(candidates.size());
    return;
  }
  // Level points tie in depth. A slight slope in an odd direction picks the same one each time.
  const Vec3 tangent = Perpendicular(manifold.normal);
  const Vec3 slope = tangent * 1.6e-3 + Cross(manifold.normal, tangent) * 1.2e-3;
  const ManifoldPoint& first = Best(candidates, [&](const ManifoldPoint& p) { return -p.gap - Dot(p.arm_b, slope); });
  const ManifoldPoint& second =
      Best(candidates, [&](const ManifoldPoint& p) { return LengthSquared(p.arm_b - first.arm_b); });
  manifold.points[0] = first;
  manifold.points[1] = second;
  manifold.count = 2;

  const Vec3 across = Cross(manifold.normal, second.arm_b - first.arm_b);
  for (const double side : {1.0, -1.0}) {
    const auto area = [&](const ManifoldPoint& p) { return side * Dot(p.arm_b - first.arm_b, across); };
    const ManifoldPoint& widest = Best(candidates, area);
    if (area(widest) > 1e-6 * size * size) manifold.points[manifold.count++] = widest;
  }
}

}  // namespace tumble
