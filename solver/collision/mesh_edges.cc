#include "solver/collision/mesh_edges.h"

#include <algorithm>
#include <utility>

namespace tumble {

double SteepestRise(const ChildShape& mesh, int first, int second, Vec3 direction) {
  const TriangleMesh& geometry = *mesh.mesh;
  if (second != kNone && geometry.triangles_at[second].size() < geometry.triangles_at[first].size())
    std::swap(first, second);
  const auto way_to = [&](int point) { return mesh.linear * (geometry.points[point] - geometry.points[first]); };
  const Vec3 edge = second == kNone ? Vec3{} : Normalized(way_to(second));
  double steepest = 0;
  for (const int neighbour : geometry.triangles_at[first]) {
    const TriangleMesh::Triangle& corners = geometry.triangles[neighbour];
    if (second != kNone && std::ranges::count(corners, second) == 0) continue;
    for (const int point : corners) {
      if (point == first || point == second) continue;
      Vec3 way = way_to(point);
      way -= edge * Dot(way, edge);
      if (const double rise = Dot(way, direction); rise > 0) steepest = std::max(steepest, rise / Length(way));
    }
  }
  return steepest;
}

bool IsExposed(const ChildShape& mesh, const ChildShape& triangle, Vec3 direction, double sine) {
  if (LengthSquared(Cross(TriangleNormal(triangle), direction)) <= Square(sine)) return true;
  const TriangleMesh::Triangle& points = mesh.mesh->triangles[triangle.triangle];
  const int top = LargestAxis(TransposeTimes(triangle.linear, direction));
  for (const int other : {(top + 1) % 3, (top + 2) % 3}) {
    const Vec3 edge = triangle.linear[other] - triangle.linear[top];
    const bool level = Square(Dot(edge, direction)) <= Square(sine) * LengthSquared(edge);
    if (level) return SteepestRise(mesh, points[top], points[other], direction) <= sine;
  }
  return SteepestRise(mesh, points[top], kNone, direction) <= sine;
}

std::array<double, 3> RisesBeyond(const ChildShape& mesh, const ChildShape& triangle, Vec3 normal) {
  const auto& [a, b, c] = mesh.mesh->triangles[triangle.triangle];
  return {SteepestRise(mesh, a, b, normal), SteepestRise(mesh, b, c, normal), SteepestRise(mesh, c, a, normal)};
}

}  // namespace tumble
