#include "solver/fracture/polygon_mesh.h"

#include <algorithm>
#include <numbers>

#include "solver/geometry/facets.h"
#include "solver/math/quat.h"

namespace tumble {
namespace {

using std::numbers::pi;

Vec3 PointOnCircle(int step, int steps) {
  return ToMatrix(FromRotationVector({0, 0, 2 * pi * (2 * step > steps ? step - steps : step) / steps}))[0];
}

// Revolves a profile about Z, from bottom to top. Each of its points has a radius in x and a height in z. The rings are
// then widened until the facets hold `volume`.
PolygonMesh Revolved(std::span<const Vec3> profile, int sides, double volume) {
  PolygonMesh mesh;
  for (const Vec3& ring : profile) {
    for (int side = 0; side < sides; ++side)
      mesh.points.push_back(PointOnCircle(side, sides) * ring.x + Vec3{0, 0, ring.z});
  }
  std::vector<int> cap = IndicesBelow(sides);
  std::ranges::reverse(cap);
  mesh.AddFace(cap);
  for (int& corner : cap) corner = static_cast<int>(mesh.points.size()) - 1 - corner;
  mesh.AddFace(cap);
  for (int first = 0; first + sides < std::ssize(mesh.points); first += sides) {
    for (int side = 0; side < sides; ++side) {
      const int next = first + (side + 1) % sides;
      mesh.AddFace(std::array{first + side, next, next + sides, first + side + sides});
    }
  }
  const double widening = std::sqrt(volume / mesh.Integrate({}).solid.measure);
  for (Vec3& point : mesh.points) point = {point.x * widening, point.y * widening, point.z};
  return mesh;
}

// Of radius 1. Its poles are small flat faces, at the height of the true surface.
PolygonMesh CapsuleSurface(double half_length, int sides) {
  std::vector<Vec3> profile;
  for (int step = 1 - sides / 2; step < sides / 2; step += 2) {
    const Vec3 direction = PointOnCircle(std::abs(step), 2 * sides);
    const double height = std::abs(step) == sides / 2 - 1 ? 1 : direction.y;
    profile.push_back({direction.x, 0, SignOf(step) * (height + half_length)});
  }
  return Revolved(profile, sides, pi * (4.0 / 3 + 2 * half_length));
}

PolygonMesh HullSurface(const Polytope& hull) {
  PolygonMesh mesh = {.points = hull.corners};
  std::size_t corners = 0;
  for (int face = 0; face < std::ssize(hull.normals); ++face) corners += hull.outlines[face].size();
  // By Euler's formula, no corner is missing from the outlines. Otherwise they would leave gaps.
  if (hull.corners.size() + hull.normals.size() == 2 + corners / 2 && corners % 2 == 0) {
    for (int face = 0; face < std::ssize(hull.normals); ++face) mesh.AddFace(hull.outlines[face]);
    return mesh;
  }
  std::vector<Vec3> grid = hull.corners;
  for (Vec3& corner : grid) corner = corner * kGrid;
  for (const Facet& facet : FindFacets(grid)) mesh.AddFace(facet);
  return mesh;
}

PolygonMesh MeshSurface(const TriangleMesh& triangles) {
  PolygonMesh mesh = {.points = triangles.points};
  for (const TriangleMesh::Triangle& triangle : triangles.triangles) mesh.AddFace(triangle);
  for (const TriangleMesh::Triangle& triangle : triangles.degenerate) mesh.AddFace(triangle);
  return mesh;
}

}  // namespace

std::vector<Vec3> PolygonMesh::PointsOf(int face) const {
  std::vector<Vec3> polygon;
  polygon.reserve(2 * CornersOf(face).size());
  for (const int corner : CornersOf(face)) polygon.push_back(points[corner]);
  return polygon;
}

Vec3 PolygonMesh::AreaOf(int face) const {
  const std::span<const int> outline = CornersOf(face);
  Vec3 area{};
  for (std::size_t i = 2; i < outline.size(); ++i)
    area += Cross(points[outline[i - 1]] - points[outline[0]], points[outline[i]] - points[outline[0]]);
  return area / 2;
}

Extents PolygonMesh::ExtentsOf(int face) const {
  Extents extents = {Replicate(kInfiniteDistance), Replicate(-kInfiniteDistance)};
  for (const int corner : CornersOf(face))
    extents = {Min(extents.low, points[corner]), Max(extents.high, points[corner])};
  return extents;
}

BoxTree PolygonMesh::MakeTree() const {
  std::vector<Aabb> boxes;
  boxes.reserve(size());
  for (int face = 0; face < size(); ++face) {
    const auto [low, high] = ExtentsOf(face);
    boxes.push_back(RoundOutwards(low, high));
  }
  BoxTree tree;
  tree.Update(boxes, {});
  return tree;
}

SurfaceSum PolygonMesh::Integrate(Vec3 origin) const {
  SurfaceSum sum;
  for (int face = 0; face < size(); ++face) {
    const std::span<const int> outline = CornersOf(face);
    for (std::size_t i = 2; i < outline.size(); ++i)
      sum.Add(points[outline[0]] - origin, points[outline[i - 1]] - origin, points[outline[i]] - origin);
  }
  return sum;
}

PolygonMesh SurfaceOf(const ChildShape& child, int sides) {
  TUMBLE_ASSERT(sides % 4 == 0 && child.type != ChildType::kTriangle);
  PolygonMesh mesh;
  Mat3 linear = child.linear;
  if (IsSphereOrCapsule(child)) {
    const double half_length = child.type == ChildType::kCapsule ? Length(linear[2]) : 0;
    mesh = CapsuleSurface(half_length / child.radius, sides);
    linear = ToMatrix(ShortestArc({0, 0, 1}, half_length > 0 ? linear[2] / half_length : Vec3{0, 0, 1})) * child.radius;
  } else if (child.type == ChildType::kEllipsoid) {
    mesh = CapsuleSurface(child.half_length, sides);
  } else if (child.type == ChildType::kCylinder) {
    mesh = Revolved(std::array{Vec3{1, 0, -1}, Vec3{1, 0, 1}}, sides, 2 * pi);
  } else {
    mesh = child.type == ChildType::kMesh ? MeshSurface(*child.mesh) : HullSurface(*child.polytope);
  }
  for (Vec3& point : mesh.points) point = child.origin + linear * point;
  const bool inside_out = child.type == ChildType::kMesh && child.mesh->closed && !child.mesh->solid;
  if (inside_out == (Determinant(linear) < 0)) return mesh;
  for (int start = 0; const int end : mesh.ends)
    std::reverse(mesh.corners.begin() + std::exchange(start, end), mesh.corners.begin() + end);
  return mesh;
}

Extents ExtentsOf(std::span<const Vec3> points) {
  Extents extents = {points[0], points[0]};
  for (const Vec3& point : points) extents = {Min(extents.low, point), Max(extents.high, point)};
  return extents;
}

Vec3 AreaOf(std::span<const Vec3> polygon) {
  Vec3 area{};
  for (std::size_t i = 2; i < polygon.size(); ++i) area += Cross(polygon[i - 1] - polygon[0], polygon[i] - polygon[0]);
  return area / 2;
}

bool ClipPolygon(std::vector<Vec3>& polygon, const FacePlane& plane) {
  if (polygon.empty()) return false;
  thread_local std::vector<Vec3> kept;
  kept.clear();
  Vec3 last = polygon.back();
  double last_height = plane.HeightOf(last);
  for (const Vec3& point : polygon) {
    const double height = plane.HeightOf(point);
    if (height * last_height < 0) kept.push_back(last + (point - last) * (last_height / (last_height - height)));
    if (height <= 0) kept.push_back(point);
    last = point;
    last_height = height;
  }
  if (kept.size() < 3) kept.clear();
  polygon = kept;
  return !polygon.empty();
}

std::vector<Crossing> FindCrossings(const PolygonMesh& mesh, const BoxTree& tree, int axis, Vec3 through) {
  Aabb line = RoundOutwards(through, through);
  line.low[axis] = -Aabb::kFar / 2;
  line.high[axis] = Aabb::kFar / 2;
  thread_local std::vector<int> faces;
  faces.clear();
  tree.Query(line, faces);
  std::vector<Crossing> crossings;
  for (const int face : faces) {
    const std::span<const int> outline = mesh.CornersOf(face);
    for (std::size_t i = 2; i < outline.size(); ++i) {
      const Vec3 a = mesh.points[outline[0]] - through;
      const Vec3 b = mesh.points[outline[i - 1]] - through;
      const Vec3 c = mesh.points[outline[i]] - through;
      const Vec3 weights = {Cross(b, c)[axis], Cross(c, a)[axis], Cross(a, b)[axis]};
      if (Smallest(weights) <= 0 && Largest(weights) >= 0) continue;
      const double offset = Dot(weights, {a[axis], b[axis], c[axis]}) / (weights.x + weights.y + weights.z);
      crossings.push_back({through[axis] + offset, weights.x < 0 ? 1 : -1});
    }
  }
  std::ranges::sort(crossings, {}, [](const Crossing& crossing) { return std::pair(crossing.at, crossing.winding); });
  return crossings;
}

int WindingNumber(const PolygonMesh& mesh, const BoxTree& tree, Vec3 point) {
  const double size = Length(mesh.points.back() - mesh.points[0]) + Length(point - mesh.points[0]);
  int winding = 0;
  for (const Crossing& crossing : FindCrossings(mesh, tree, 0, point + Vec3{0, 1.37e-11, 2.71e-11} * size))
    winding += crossing.at < point.x ? crossing.winding : 0;
  return winding;
}

}  // namespace tumble
