#include "solver/collision/graze.h"

#include <algorithm>
#include <cmath>

namespace tumble {
namespace {

constexpr double kSlowestSlide = 1e-5;  // Sizes, until the next look.

// Whether test(normal from a to b, of any length) holds for a flat face of one side, at its corner that is nearest to
// `point`.
template <class Test>
bool AnyFaceAround(const ChildPair& pair, int side, Vec3 normal, Vec3 point, const Test& test) {
  const ChildShape& child = pair.children[side];
  const auto either_way = [&](Vec3 axis) { return test(axis) || test(-axis); };
  if (child.type == ChildType::kCylinder) return either_way(CapNormal(child));
  if (child.type == ChildType::kTriangle) {
    const int corner =
        std::ranges::min({0, 1, 2}, {}, [&](int i) { return LengthSquared(child.origin + child.linear[i] - point); });
    return std::ranges::any_of(
        child.mesh->triangles_at[child.mesh->triangles[child.triangle][corner]],
        [&](int triangle) { return either_way(TriangleNormal(TriangleOf(*pair.wholes[side], triangle))); });
  }
  if (child.type != ChildType::kPolytope) return false;
  const Vec3 towards = ChildPair::Outwards(side, normal) + NormalizedOr(point - child.origin, {}) * 0.1;
  const Mat3 map = NormalMap(child) * (side == 0 ? 1 : -1);
  return std::ranges::any_of(child.polytope->faces_at[child.polytope->Farthest(TransposeTimes(child.linear, towards))],
                             [&](int face) { return test(map * child.polytope->normals[face]); });
}

}  // namespace

[[gnu::flatten]] bool OnlyGrazes(const ChildPair& pair, Vec3 normal, Vec3 point) {
  const std::span<const CachedContact> cached_contacts = pair.query.cached_contacts;
  const auto pushes = [&](double cosine) {
    return std::ranges::any_of(
        cached_contacts, [&](const CachedContact& old) { return old.loaded && Dot(old.normal, normal) > cosine; });
  };
  const double closing = -Dot(pair.approach, normal);
  const double depth = kGrazeDepth * pair.size();
  const bool may_be_wall = !pair.HasBallOrCapsule() && !pushes(kSameContactCosine);
  const bool may_be_slope = closing > kSlowestSlide * pair.size() && !pushes(1 - 1e-6);
  if (!may_be_wall && !may_be_slope) return false;
  const auto grazes = [&](Vec3 way) {
    const bool slope =
        may_be_slope && Square(Dot(pair.approach, way)) < Square(kRoughSine * closing) * LengthSquared(way);
    const bool wall = may_be_wall && Square(Dot(way, normal)) < Square(kAcrossCosine) * LengthSquared(way);
    if (!slope && !wall) return false;
    const Vec3 axis = Normalized(way);
    if (slope) return Dot(pair.approach, axis) > -depth && std::abs(pair.Gap(axis)) < depth;
    return GrazeAlong(axis, normal, pair.approach, pair.size(), pair.Gap(axis));
  };
  return std::ranges::any_of(cached_contacts, grazes, &CachedContact::normal) ||
         AnyFaceAround(pair, 0, normal, point, grazes) || AnyFaceAround(pair, 1, normal, point, grazes);
}

}  // namespace tumble
