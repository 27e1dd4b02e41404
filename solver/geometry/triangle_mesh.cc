#include "solver/geometry/triangle_mesh.h"

#include <algorithm>
#include <utility>

#include "solver/geometry/placement.h"

namespace tumble {
namespace {

using Triangle = TriangleMesh::Triangle;

// Merges equal points, which exporters split wherever a normal or colour changes. Returns the distinct points, and
// appends the renumbered triangles to `triangles`.
std::vector<Vector> Weld(const Mesh& mesh, std::vector<Triangle>& triangles) {
  std::vector<Vector> points;
  for (const auto& triangle : mesh.triangles) {
    for (const std::uint32_t point : triangle) points.push_back(mesh.points[point]);
  }
  std::ranges::sort(points);
  points.erase(std::ranges::unique(points).begin(), points.end());
  const auto number = [&](std::uint32_t point) {
    return static_cast<int>(std::ranges::lower_bound(points, mesh.points[point]) - points.begin());
  };
  for (const auto& [a, b, c] : mesh.triangles) triangles.push_back({number(a), number(b), number(c)});
  return points;
}

// Whether each edge is traversed equally often in both directions.
bool IsWatertight(const std::vector<Triangle>& triangles) {
  std::vector<std::pair<int, int>> forward;
  std::vector<std::pair<int, int>> backward;
  for (const Triangle& triangle : triangles) {
    for (int i = 0; i < 3; ++i) {
      const int from = triangle[i];
      const int to = triangle[(i + 1) % 3];
      if (from < to) forward.emplace_back(from, to);
      if (from > to) backward.emplace_back(to, from);
    }
  }
  std::ranges::sort(forward);
  std::ranges::sort(backward);
  return forward == backward;
}

// Sylvester's criterion. The covariance can fail it if some shells of a mesh are wound the opposite way to others.
bool IsPositiveDefinite(const Mat3& m) { return m[0].x > 0 && m[0].x * m[1].y > Square(m[0].y) && Determinant(m) > 0; }

// Whether the point is inside a closed mesh, or on an open one. Counts the crossings of a ray, whose arbitrary
// direction is unlikely to hit an edge.
bool ContainsPoint(const TriangleMesh& mesh, const std::vector<Triangle>& triangles, Vec3 point) {
  constexpr Vec3 kRay = {0.5377, 0.3188, 0.7806};
  int crossings = 0;
  for (const Triangle& triangle : triangles) {
    const Vec3 a = mesh.points[triangle[0]] - point;
    const Vec3 b = mesh.points[triangle[1]] - point;
    const Vec3 c = mesh.points[triangle[2]] - point;
    const Vec3 weights = {Dot(Cross(b, c), kRay), Dot(Cross(c, a), kRay), Dot(Cross(a, b), kRay)};
    const double total = weights.x + weights.y + weights.z;
    if (total == 0 || Smallest(weights / total) < (mesh.closed ? 0 : -1e-9)) continue;
    const double distance = Dot(a, Cross(b, c)) / total;
    if (!mesh.closed && std::abs(distance) < 1e-3 * Largest(mesh.half)) return true;
    crossings += distance > 0 ? 1 : 0;
  }
  return mesh.closed && crossings % 2 == 1;
}

void FindCreases(TriangleMesh& mesh) {
  constexpr double kSmoothCosine = 0.995;
  for (const Triangle& triangle : mesh.triangles) {
    std::array<bool, 3>& creases = mesh.creases.emplace_back();
    std::array<int, 3>& opposites = mesh.opposites.emplace_back();
    for (int i = 0; i < 3; ++i) {
      int from = triangle[i];
      int to = triangle[(i + 1) % 3];
      if (mesh.triangles_at[to].size() < mesh.triangles_at[from].size()) std::swap(from, to);
      const auto normal_with = [&](int point) {
        return Normalized(Cross(mesh.points[to] - mesh.points[from], mesh.points[point] - mesh.points[from]));
      };
      int others = 0;
      creases[i] = true;
      for (const int index : mesh.triangles_at[from]) {
        const auto& [a, b, c] = mesh.triangles[index];
        if ((a != to && b != to && c != to) || &mesh.triangles[index] == &triangle) continue;
        ++others;
        opposites[i] = a - from + b - to + c;
        creases[i] = creases[i] && Dot(normal_with(triangle[(i + 2) % 3]), normal_with(opposites[i])) >= -kSmoothCosine;
      }
      if (others != 1) opposites[i] = kNone;
    }
  }
}

}  // namespace

void SetMassProperties(const std::vector<Triangle>& triangles, TriangleMesh& mesh) {
  SurfaceSum sum;
  for (const auto& [a, b, c] : triangles) sum.Add(mesh.points[a], mesh.points[b], mesh.points[c]);
  mesh.distribution = sum.solid.ToDistribution();
  mesh.thickness = 6 * mesh.distribution.mass / sum.shell.measure;  // Exact for a sphere and a cube.
  mesh.closed = mesh.thickness > 1e-9 * Largest(mesh.half) && IsPositiveDefinite(mesh.distribution.covariance) &&
                IsWatertight(triangles);
  mesh.solid = mesh.closed && sum.solid.measure > 0;
  const Vec3 centroid = mesh.closed ? mesh.distribution.centre : sum.shell.ToDistribution().centre;
  if (ContainsPoint(mesh, triangles, centroid)) mesh.centroid = centroid;
}

// The winding number along a ray, so that shells which overlap, and cavities, are right too. The ray is moved aside by
// an arbitrary hair, which keeps it off the edges of a regular mesh.
bool IsInside(const TriangleMesh& mesh, Vec3 point) {
  TUMBLE_ASSERT(mesh.solid);
  if (Largest(Abs(point) - mesh.half) > 0) return false;
  point += Scale({0, 1.37e-9, 2.71e-9}, mesh.half);
  thread_local std::vector<int> hits;
  hits.clear();
  mesh.tree.Query(RoundOutwards(point, {mesh.half.x, point.y, point.z}), hits);
  double winding = 0;
  for (const int hit : hits) {
    const Vec3 a = mesh.points[mesh.triangles[hit][0]] - point;
    const Vec3 b = mesh.points[mesh.triangles[hit][1]] - point;
    const Vec3 c = mesh.points[mesh.triangles[hit][2]] - point;
    const Vec3 weights = {Cross(b, c).x, Cross(c, a).x, Cross(a, b).x};
    const double side = Smallest(weights) > 0 ? 1 : Largest(weights) < 0 ? -1 : 0;
    if (side * Dot(weights, {a.x, b.x, c.x}) > 0) winding += side;
  }
  return winding > 0;
}

TriangleMesh MakeTriangleMesh(const Mesh& mesh) {
  TUMBLE_ASSERT(!mesh.triangles.empty());
  std::vector<Triangle> triangles;
  const std::vector<Vector> points = Weld(mesh, triangles);
  Vec3 low = ToVec3(points[0]);
  Vec3 high = low;
  for (const Vector& point : points) {
    low = Min(low, ToVec3(point));
    high = Max(high, ToVec3(point));
  }
  TriangleMesh result = {.origin = (low + high) / 2, .half = (high - low) / 2};
  for (const Vector& point : points) result.points.push_back(ToVec3(point) - result.origin);
  SetMassProperties(triangles, result);

  std::vector<Aabb> boxes;
  std::vector<Lists::Entry> entries;
  for (const Triangle& triangle : triangles) {
    if (!HasArea(ToVec3(points[triangle[0]]), ToVec3(points[triangle[1]]), ToVec3(points[triangle[2]]))) {
      const auto [a, b, c] = triangle;
      if (a != b && b != c && c != a) result.degenerate.push_back(triangle);
      continue;
    }
    const Mat3 corners = {{result.points[triangle[0]], result.points[triangle[1]], result.points[triangle[2]]}};
    boxes.push_back(
        RoundOutwards(Min(corners[0], Min(corners[1], corners[2])), Max(corners[0], Max(corners[1], corners[2]))));
    for (const int point : triangle) entries.emplace_back(point, result.triangles.size());
    result.triangles.push_back(triangle);
  }
  result.triangles_at = Lists(static_cast<int>(points.size()), entries);
  FindCreases(result);
  result.tree.Update(boxes, {});
  return result;
}

}  // namespace tumble
