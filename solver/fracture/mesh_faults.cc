#include "solver/fracture/mesh_faults.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tumble {
namespace {

constexpr double kRoundingShare = 2e-6;  // Of the mesh's diagonal. Less overlap comes from 32-bit points.

// The two points where a triangle's edges pass through a plane, if it reaches beyond `tolerance` on both sides.
std::optional<std::array<Vec3, 2>> ChordOf(const PolygonMesh& mesh, int face, const FacePlane& plane,
                                           double tolerance) {
  const std::span<const int> corners = mesh.CornersOf(face);
  Vec3 heights{};
  for (int i = 0; i < 3; ++i) heights[i] = plane.HeightOf(mesh.points[corners[i]]);
  if (Smallest(heights) > -tolerance || Largest(heights) < tolerance) return std::nullopt;
  std::array<Vec3, 2> chord{};
  for (int i = 0; i < 3; ++i) {
    const int next = (i + 1) % 3;
    if ((heights[i] < 0) == (heights[next] < 0)) continue;
    const Vec3 from = mesh.points[corners[i]];
    chord[heights[i] < 0 ? 0 : 1] =
        from + (mesh.points[corners[next]] - from) * (heights[i] / (heights[i] - heights[next]));
  }
  return chord;
}

// The interval overlap test of Möller (1997).
std::optional<Vec3> FindCrossingOf(const PolygonMesh& mesh, std::span<const FacePlane> planes, int a, int b,
                                   double tolerance) {
  auto on_a = ChordOf(mesh, a, planes[b], tolerance);
  auto on_b = on_a ? ChordOf(mesh, b, planes[a], tolerance) : std::nullopt;
  if (!on_a || !on_b) return std::nullopt;
  const Vec3 line = NormalizedOr(Cross(planes[a].normal, planes[b].normal), {});
  const auto along = [&](Vec3 point) { return Dot(point, line); };
  std::ranges::sort(*on_a, {}, along);
  std::ranges::sort(*on_b, {}, along);
  const Vec3 start = std::ranges::max((*on_a)[0], (*on_b)[0], {}, along);
  const Vec3 end = std::ranges::min((*on_a)[1], (*on_b)[1], {}, along);
  return along(end - start) > tolerance ? std::optional((start + end) / 2) : std::nullopt;
}

}  // namespace

std::optional<Vec3> FindOpenEdge(const PolygonMesh& mesh) {
  std::vector<std::tuple<int, int, int>> edges;  // The lower point, the higher point, and the direction.
  for (int face = 0; face < mesh.size(); ++face) {
    for (int last = mesh.CornersOf(face).back(); const int corner : mesh.CornersOf(face)) {
      edges.emplace_back(std::min(last, corner), std::max(last, corner), last < corner ? 1 : -1);
      last = corner;
    }
  }
  std::ranges::sort(edges);
  int balance = 0;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const auto [low, high, direction] = edges[i];
    balance += direction;
    const bool is_last = i + 1 == edges.size() || std::get<0>(edges[i + 1]) != low || std::get<1>(edges[i + 1]) != high;
    if (is_last && balance != 0) return (mesh.points[low] + mesh.points[high]) / 2;
  }
  return std::nullopt;
}

std::optional<Vec3> FindSelfIntersection(const PolygonMesh& mesh, const BoxTree& tree) {
  const auto [low, high] = ExtentsOf(mesh.points);
  const double tolerance = kRoundingShare * Length(high - low);
  std::vector<FacePlane> planes;
  for (int face = 0; face < mesh.size(); ++face) {
    const Vec3 area = mesh.AreaOf(face);
    const Extents box = mesh.ExtentsOf(face);
    const Vec3 normal = Length(area) > tolerance * Length(box.high - box.low) ? Normalized(area) : Vec3{};
    planes.push_back({normal, Dot(normal, mesh.points[mesh.CornersOf(face)[0]])});
  }
  std::vector<int> near;
  for (int face = 0; face < mesh.size(); ++face) {
    const Extents box = mesh.ExtentsOf(face);
    near.clear();
    tree.Query(RoundOutwards(box.low, box.high), near);
    std::erase_if(near, [face](int other) { return other <= face; });
    std::ranges::sort(near);
    for (const int other : near) {
      if (const std::optional<Vec3> point = FindCrossingOf(mesh, planes, face, other, tolerance)) return point;
    }
  }
  // Shells that are flush, or one inside another, overlap without crossing.
  for (int face = 0; face < mesh.size(); ++face) {
    if (LengthSquared(planes[face].normal) == 0) continue;
    const std::vector<Vec3> corners = mesh.PointsOf(face);
    const Vec3 point = corners[0] * 0.3119 + corners[1] * 0.3547 + corners[2] * 0.3334;
    const auto winding_at = [&](double depth) {
      return WindingNumber(mesh, tree, point - planes[face].normal * depth);
    };
    if (winding_at(tolerance) != 1 && winding_at(tolerance / 1000) != 1) return point;
  }
  return std::nullopt;
}

}  // namespace tumble
