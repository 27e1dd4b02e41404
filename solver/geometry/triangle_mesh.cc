#include "solver/geometry/triangle_mesh.h"

#include <algorithm>
#include <utility>

#include "solver/geometry/placement.h"

namespace tumble {
namespace {

using Triangle = TriangleMesh::Triangle;

// Exporters split a point wherever its normal or colour changes. Returns the points, and renumbers the triangles.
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

// Whether each edge is run along as often one way as the other.
bool IsWatertight(const std::vector<Triangle>& triangles) {
  std::vector<std::pair<int, int>> rising;
  std::vector<std::pair<int, int>> falling;
  for (const Triangle& triangle : triangles) {
    for (int i = 0; i < 3; ++i) {
      const int from = triangle[i];
      const int to = triangle[(i + 1) % 3];
      if (from < to) rising.emplace_back(from, to);
      if (from > to) falling.emplace_back(to, from);
    }
  }
  std::ranges::sort(rising);
  std::ranges::sort(falling);
  return rising == falling;
}

// A mesh whose shells are wound against each other can add up to a negative mass somewhere.
bool IsPositive(const Mat3& m) { return m[0].x > 0 && m[0].x * m[1].y > Square(m[0].y) && Determinant(m) > 0; }

// Follows a line from the point in an odd direction, which meets no edge but by chance.
bool Holds(const TriangleMesh& mesh, const std::vector<Triangle>& triangles, Vec3 point) {
  constexpr Vec3 kWay = {0.5377, 0.3188, 0.7806};
  int crossings = 0;
  for (const Triangle& triangle : triangles) {
    const Vec3 a = mesh.points[triangle[0]] - point;
    const Vec3 b = mesh.points[triangle[1]] - point;
    const Vec3 c = mesh.points[triangle[2]] - point;
    const Vec3 weights = {Dot(Cross(b, c), kWay), Dot(Cross(c, a), kWay), Dot(Cross(a, b), kWay)};
    const double total = weights.x + weights.y + weights.z;
    if (total == 0 || Smallest(weights / total) < (mesh.closed ? 0 : -1e-9)) continue;
    const double distance = Dot(a, Cross(b, c)) / total;
    if (!mesh.closed && std::abs(distance) < 1e-3 * Largest(mesh.half)) return true;
    crossings += distance > 0 ? 1 : 0;
  }
  return mesh.closed && crossings % 2 == 1;
}

void Weigh(const std::vector<Triangle>& triangles, TriangleMesh& mesh) {
  SurfaceSum sum;
  for (const auto& [a, b, c] : triangles) sum.Add(mesh.points[a], mesh.points[b], mesh.points[c]);
  mesh.spread = sum.Solid();
  mesh.thickness = 6 * mesh.spread.mass / sum.Shell().mass;  // Exact for a ball and a cube.
  mesh.closed =
      mesh.thickness > 1e-9 * Largest(mesh.half) && IsPositive(mesh.spread.variance) && IsWatertight(triangles);
  const Vec3 centroid = mesh.closed ? mesh.spread.centre : sum.Shell().centre;
  if (Holds(mesh, triangles, centroid)) mesh.middle = centroid;
}

void FindCreases(TriangleMesh& mesh) {
  constexpr double kGentleCosine = 0.995;
  for (const Triangle& triangle : mesh.triangles) {
    std::array<bool, 3>& creases = mesh.creases.emplace_back();
    for (int i = 0; i < 3; ++i) {
      int from = triangle[i];
      int to = triangle[(i + 1) % 3];
      if (mesh.triangles_at[to].size() < mesh.triangles_at[from].size()) std::swap(from, to);
      const auto normal_with = [&](int point) {
        return Normalized(Cross(mesh.points[to] - mesh.points[from], mesh.points[point] - mesh.points[from]));
      };
      creases[i] = std::ranges::none_of(mesh.triangles_at[from], [&](int index) {
        const auto& [a, b, c] = mesh.triangles[index];
        return (a == to || b == to || c == to) &&
               Dot(normal_with(triangle[(i + 2) % 3]), normal_with(a - from + b - to + c)) < -kGentleCosine;
      });
    }
  }
}

}  // namespace

TriangleMesh MakeTriangleMesh(const Mesh& mesh) {
  std::vector<Triangle> triangles;
  const std::vector<Vector> points = Weld(mesh, triangles);
  Vec3 low = ToVec3(points[0]);
  Vec3 high = low;
  for (const Vector& point : points) {
    low = Min(low, ToVec3(point));
    high = Max(high, ToVec3(point));
  }
  TriangleMesh made = {.origin = (low + high) / 2, .half = (high - low) / 2};
  for (const Vector& point : points) made.points.push_back(ToVec3(point) - made.origin);
  Weigh(triangles, made);

  std::vector<Aabb> boxes;
  std::vector<Lists::Entry> entries;
  for (const Triangle& triangle : triangles) {
    if (!HasArea(ToVec3(points[triangle[0]]), ToVec3(points[triangle[1]]), ToVec3(points[triangle[2]]))) continue;
    const Mat3 corners = {{made.points[triangle[0]], made.points[triangle[1]], made.points[triangle[2]]}};
    boxes.push_back(
        RoundOutwards(Min(corners[0], Min(corners[1], corners[2])), Max(corners[0], Max(corners[1], corners[2]))));
    for (const int point : triangle) entries.emplace_back(point, made.triangles.size());
    made.triangles.push_back(triangle);
  }
  made.triangles_at = Lists(static_cast<int>(points.size()), entries);
  FindCreases(made);
  made.tree.Update(boxes, {});
  return made;
}

}  // namespace tumble
