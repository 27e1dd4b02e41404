#include "solver/collision/ghost_collision.h"

#include <algorithm>
#include <utility>

#include "solver/collision/face.h"

namespace tumble {
namespace {

// Fractions of CollisionQuery::size.
constexpr double kBehind = 1e-3;    // A point that is this much deeper than the overlap is behind the triangle.
constexpr double kMinSlide = 1e-5;  // A pair that closes by less before its next test is not sliding into a slope.

// Whether test(axis) holds for any flat face of one child around its corner that is nearest to `point`. The axis is the
// face's normal, directed from a to b and not normalised.
template <class Test>
bool AnyFaceAround(const ChildPair& pair, int side, Vec3 normal, Vec3 point, const Test& test) {
  const ChildShape& child = pair.children[side];
  const auto either_sign = [&](Vec3 axis) { return test(axis) || test(-axis); };
  if (child.type == ChildType::kCylinder) return either_sign(CapNormal(child));
  if (child.type == ChildType::kTriangle) {
    const int corner =
        std::ranges::min({0, 1, 2}, {}, [&](int i) { return LengthSquared(child.origin + child.linear[i] - point); });
    return std::ranges::any_of(
        child.mesh->triangles_at[child.mesh->triangles[child.triangle][corner]],
        [&](int triangle) { return either_sign(TriangleNormal(TriangleOf(*pair.meshes[side], triangle))); });
  }
  if (child.type != ChildType::kPolytope) return false;
  const Vec3 towards = ChildPair::Outwards(side, normal) + NormalizedOr(point - child.origin, {}) * 0.1;
  const Mat3 map = NormalMap(child) * (side == 0 ? 1 : -1);
  return std::ranges::any_of(child.polytope->faces_at[child.polytope->Farthest(TransposeTimes(child.linear, towards))],
                             [&](int face) { return test(map * child.polytope->normals[face]); });
}

// The smallest plausible gap, given how far the children overlap. A deeper point is merely behind the triangle.
double MinPlausibleGap(const ChildPair& pair, const Separation& nearest, Vec3 normal) {
  const double overlap = std::min({nearest.distance, pair.known_normal ? pair.Gap(*pair.known_normal) : 0.0, 0.0});
  return 2 * overlap - kBehind * pair.size() + std::max(Dot(pair.advanced, normal), 0.0);
}

// Adds a manifold for the points that are over the triangle's face, or are about to slide onto it out of a valley.
void AddFaceManifold(const ChildPair& pair, int side, const Separation& nearest, ChildManifolds& manifolds) {
  Vec3 normal = pair.SearchFromFace(side).guess;
  if (!pair.known_normal && Dot(normal, nearest.normal) < -0.5 && nearest.distance > -kBehind * pair.size())
    normal = -normal;
  if (Dot(ChildPair::Outwards(side, normal), OutwardNormal(pair.children[side])) < 0) return;
  if (!IsExposed(pair, 1 - side, normal, kRoughSine)) return;
  const Vec3 outwards = ChildPair::Outwards(side, normal);
  Overhangs overhangs{};
  if (const double gap = pair.Gap(normal); gap > 0) {
    const TriangleMesh::Triangle& points = pair.children[side].mesh->triangles[pair.children[side].triangle];
    for (int i = 0; i < 3; ++i) {
      const double rise = SteepestRise(*pair.meshes[side], points[i], points[(i + 1) % 3], outwards);
      overhangs[i] = rise > kExactSine && gap > nearest.distance * rise / 2 ? pair.margin() : 0;
    }
  }
  ClipToFace(Face(pair.children[side], outwards), side == 1, Face(pair.children[1 - side], -outwards), normal,
             pair.size(), pair.MaxGap(normal), overhangs, manifolds.points);
  if (manifolds.NewPoints().empty()) return;
  const double min_gap = MinPlausibleGap(pair, nearest, normal);
  const bool is_ghost = IsGhostCollision(pair, normal, nearest.on_b);
  manifolds.DropNewPoints([&](const ManifoldPoint& point) { return is_ghost || point.gap < min_gap; });
  pair.Commit(normal, manifolds);
}

// A crease of a triangle as a segment, extended by the margin past the mesh point `from`. A child that is not a
// triangle is its own ridge, with no `from` or `to`.
struct Ridge {
  ChildShape child;
  int from = kNone;
  int to = kNone;
};

// Visits the ridges at the corner of one side's child that is nearest to the other child.
template <class Visit>
void ForEachRidge(const ChildPair& pair, int side, Vec3 normal, const Visit& visit) {
  const ChildShape& child = pair.children[side];
  if (!pair.IsTriangle(side)) return visit(Ridge{child});
  const TriangleMesh::Triangle& points = child.mesh->triangles[child.triangle];
  const int top = LargestAxis(TransposeTimes(child.linear, ChildPair::Outwards(side, normal)));
  for (const int other : {(top + 1) % 3, (top + 2) % 3}) {
    if (!child.mesh->creases[child.triangle][other == (top + 1) % 3 ? top : other]) continue;
    const Vec3 edge = child.linear[top] - child.linear[other];
    const Vec3 half = edge * ((1 + pair.margin() / Length(edge)) / 2);
    const ChildShape line = {.type = ChildType::kCapsule,
                             .linear = {{Vec3{}, Vec3{}, half}},
                             .origin = child.origin + child.linear[other] + half,
                             .radius = child.radius};
    visit(Ridge{line, points[top], points[other]});
  }
}

// Adds a manifold for an edge that is about to slide out of a saddle onto a ridge, as between the links of a chain.
void AddRidgeManifold(const ChildPair& pair, const std::array<const Ridge*, 2>& ridges, const Separation& nearest,
                      ChildManifolds& manifolds) {
  const Search search = {pair.known_normal.value_or(nearest.normal), true, pair.margin(), pair.size()};
  const Separation found = Separate(ridges[0]->child, ridges[1]->child, search);
  if (found.distance > pair.margin()) return;
  double rise = 0;
  for (const int side : {0, 1}) {
    const auto& [line, from, to] = *ridges[side];
    if (from == kNone) continue;
    const Vec3 outwards = ChildPair::Outwards(side, found.normal);
    const bool across = std::abs(Dot(Normalized(line.linear[2]), outwards)) <= kExactSine;
    if (!across || SteepestRise(*pair.meshes[side], from, to, outwards) > kExactSine) return;
    rise = std::max(rise, SteepestRise(*pair.meshes[side], from, kNone, outwards));
  }
  if (rise < kRoughSine ||
      found.distance < std::max(nearest.distance, 0.0) * rise / 2 + MinPlausibleGap(pair, nearest, found.normal))
    return;
  if (IsGhostCollision(pair, found.normal, found.on_b)) return;
  manifolds.points.push_back({found.on_b, found.distance});
  pair.Commit(found.normal, manifolds);
}

}  // namespace

double SteepestRise(const ChildShape& mesh, int first, int second, Vec3 direction) {
  TUMBLE_ASSERT(mesh.type == ChildType::kMesh && first != second);
  const TriangleMesh& geometry = *mesh.mesh;
  if (second != kNone && geometry.triangles_at[second].size() < geometry.triangles_at[first].size())
    std::swap(first, second);
  const auto offset_to = [&](int point) { return mesh.linear * (geometry.points[point] - geometry.points[first]); };
  const Vec3 edge = second == kNone ? Vec3{} : Normalized(offset_to(second));
  double steepest = 0;
  for (const int neighbour : geometry.triangles_at[first]) {
    const TriangleMesh::Triangle& corners = geometry.triangles[neighbour];
    if (second != kNone && std::ranges::count(corners, second) == 0) continue;
    for (const int point : corners) {
      if (point == first || point == second) continue;
      Vec3 offset = offset_to(point);
      offset -= edge * Dot(offset, edge);
      if (const double rise = Dot(offset, direction); rise > 0) steepest = std::max(steepest, rise / Length(offset));
    }
  }
  return steepest;
}

bool IsExposed(const ChildPair& pair, int side, Vec3 normal, double sine) {
  if (!pair.IsTriangle(side)) return true;
  TUMBLE_ASSERT(pair.meshes[side] != nullptr && pair.meshes[side]->mesh == pair.children[side].mesh);
  const ChildShape& triangle = pair.children[side];
  const Vec3 direction = ChildPair::Outwards(side, normal);
  const Vec3 face = TriangleNormal(triangle);
  if (Dot(face, direction) * triangle.facing < -sine) return false;  // A solid mesh is never touched from within.
  if (LengthSquared(Cross(face, direction)) <= Square(sine)) return true;
  const TriangleMesh::Triangle& points = triangle.mesh->triangles[triangle.triangle];
  const int top = LargestAxis(TransposeTimes(triangle.linear, direction));
  for (const int other : {(top + 1) % 3, (top + 2) % 3}) {
    const Vec3 edge = triangle.linear[other] - triangle.linear[top];
    const bool level = Square(Dot(edge, direction)) <= Square(sine) * LengthSquared(edge);
    if (level) return SteepestRise(*pair.meshes[side], points[top], points[other], direction) <= sine;
  }
  return SteepestRise(*pair.meshes[side], points[top], kNone, direction) <= sine;
}

[[gnu::flatten]] bool IsGhostCollision(const ChildPair& pair, Vec3 normal, Vec3 point) {
  const std::span<const CachedContact> cached_contacts = pair.query.cached_contacts;
  const auto is_loaded = [&](double cosine) {
    return std::ranges::any_of(
        cached_contacts, [&](const CachedContact& old) { return old.loaded && Dot(old.normal, normal) > cosine; });
  };
  const double closing = -Dot(pair.approach, normal);
  const double depth = kMaxSeamHeight * pair.size();
  const bool may_be_wall = !pair.HasSphereOrCapsule() && !is_loaded(kSameContactCosine);
  const bool may_be_slope = closing > kMinSlide * pair.size() && !is_loaded(1 - 1e-6);
  if (!may_be_wall && !may_be_slope) return false;
  const auto is_flush_along = [&](Vec3 direction) {
    const double squared = LengthSquared(direction);
    const bool slope = may_be_slope && Square(Dot(pair.approach, direction)) < Square(kRoughSine * closing) * squared;
    const bool wall = may_be_wall && Square(Dot(direction, normal)) < Square(kPerpendicularCosine) * squared;
    if (!slope && !wall) return false;
    const Vec3 axis = Normalized(direction);
    if (slope) return Dot(pair.approach, axis) > -depth && std::abs(pair.Gap(axis)) < depth;
    return IsGhostAlong(axis, normal, pair.approach, pair.size(), pair.Gap(axis));
  };
  return std::ranges::any_of(cached_contacts, is_flush_along, &CachedContact::normal) ||
         AnyFaceAround(pair, 0, normal, point, is_flush_along) || AnyFaceAround(pair, 1, normal, point, is_flush_along);
}

void CorrectInternalEdge(const ChildPair& pair, const Separation& nearest, ChildManifolds& manifolds) {
  for (const int side : {0, 1}) {
    if (pair.IsTriangle(side)) AddFaceManifold(pair, side, nearest, manifolds);
  }
  ForEachRidge(pair, 0, nearest.normal, [&](const Ridge& a) {
    ForEachRidge(pair, 1, nearest.normal,
                 [&](const Ridge& b) { AddRidgeManifold(pair, {&a, &b}, nearest, manifolds); });
  });
}

}  // namespace tumble
