#include "solver/collision/triangle_culling.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/collision/triangle_culling.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "solver/math/gather-inl.h"
#include "solver/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {
namespace {

// The axes are the triangle's normal, and that normal tilted outwards over an edge by the angles that have these
// tangents.
constexpr std::array kTilts = {0.3, 0.9, 3.0};

// The lanes whose triangle may be near. Positions are relative to the point inside the hull.
HWY_INLINE LaneMask MayBeNear(const std::array<Vec3Lanes, 3>& points, std::span<const Vec3> corners, Vec3 inside,
                              double margin) {
  Vec3Lanes normal = Cross(points[1] - points[0], points[2] - points[0]);
  normal = normal * (Splat(1) / Length(normal));
  // Only the edge that the hull is farthest beyond is tried.
  Vec3Lanes outwards = ZeroVector();
  Lanes beyond = Splat(-kInfiniteDistance);
  for (int i = 0; i < 3; ++i) {
    Vec3Lanes across = Cross(points[(i + 1) % 3] - points[i], normal);
    across = across * (Splat(1) / Length(across));
    const Lanes distance = hn::Neg(Dot(points[i], across));
    outwards = Select(distance > beyond, across, outwards);
    beyond = hn::Max(beyond, distance);
  }
  const Lanes signed_height = hn::Neg(Dot(points[0], normal));
  normal = normal * SignOf(signed_height);
  Lanes lowest = Splat(kInfiniteDistance);
  std::array<Lanes, kTilts.size()> tilted = {lowest, lowest, lowest};
  for (const Vec3& corner : corners) {
    const Vec3Lanes offset = SplatVector(tumble::operator-(corner, inside));
    const Lanes height = Dot(offset, normal);
    const Lanes out = Dot(offset, outwards);
    lowest = hn::Min(lowest, height);
    for (std::size_t i = 0; i < kTilts.size(); ++i) tilted[i] = hn::Min(tilted[i], Fma(out, Splat(kTilts[i]), height));
  }
  const Lanes height = hn::Abs(signed_height);
  LaneMask apart = lowest + height > Splat(margin);
  for (std::size_t i = 0; i < kTilts.size(); ++i) {
    const Lanes gap = tilted[i] + Fma(beyond, Splat(kTilts[i]), height);
    apart = hn::Or(apart, gap > Splat(margin * std::sqrt(1 + Square(kTilts[i]))));
  }
  return hn::Not(apart);
}

HWY_FLATTEN void CullInLanes(const ChildShape& mesh, std::span<const Vec3> corners, Vec3 inside, double margin,
                             std::vector<int>& triangles) {
  const Mat3Lanes linear = {{SplatVector(mesh.linear[0]), SplatVector(mesh.linear[1]), SplatVector(mesh.linear[2])}};
  const Vec3Lanes origin = SplatVector(tumble::operator-(mesh.origin, inside));
  std::size_t kept = 0;
  for (std::size_t first = 0; first < triangles.size(); first += kWidth) {
    const std::span<const int> left = std::span(triangles).subspan(first);
    const std::array<int, kWidth> indices = FillLanes(left);
    std::array<Vec3Lanes, 3> points;
    for (int i = 0; i < 3; ++i) {
      const auto point_of = [&](int lane) { return &mesh.mesh->points[mesh.mesh->triangles[indices[lane]][i]]; };
      points[i] = origin + linear * GatherFrom<Vec3Of>(point_of);
    }
    const LaneMask near = hn::And(MayBeNear(points, corners, inside, margin),
                                  hn::FirstN(Tag(), std::min<std::size_t>(left.size(), kWidth)));
    for (unsigned lanes = BitsOf(near); lanes != 0; lanes &= lanes - 1)
      triangles[kept++] = indices[std::countr_zero(lanes)];
  }
  triangles.resize(kept);
}

}  // namespace
}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tumble {

HWY_EXPORT(CullInLanes);

void CullTriangles(const ChildShape& mesh, std::span<const Vec3> corners, Vec3 inside, double margin,
                   std::vector<int>& triangles) {
  HWY_DYNAMIC_DISPATCH(CullInLanes)(mesh, corners, inside, margin, triangles);
}

}  // namespace tumble
#endif
