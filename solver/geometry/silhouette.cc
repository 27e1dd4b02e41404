#include "solver/geometry/silhouette.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "solver/math/quat.h"

namespace tumble {
namespace {

constexpr double kEdge = std::numbers::sqrt2 / 2;
constexpr double kCorner = std::numbers::inv_sqrt3;

// Through the faces, edges and corners of a cube.
constexpr std::array<Vec3, 13> kDirections = {{{1, 0, 0},
                                               {0, 1, 0},
                                               {0, 0, 1},
                                               {kEdge, kEdge, 0},
                                               {kEdge, -kEdge, 0},
                                               {kEdge, 0, kEdge},
                                               {kEdge, 0, -kEdge},
                                               {0, kEdge, kEdge},
                                               {0, kEdge, -kEdge},
                                               {kCorner, kCorner, kCorner},
                                               {kCorner, kCorner, -kCorner},
                                               {kCorner, -kCorner, kCorner},
                                               {kCorner, -kCorner, -kCorner}}};

}  // namespace

Silhouette::Silhouette(const Collider& collider, const Mat3& axes) : axes_(axes) {
  const Vec3& half = collider.half;
  box_ = Vec3{half.y * half.z, half.x * half.z, half.x * half.y} * 4;
  if (collider.compound != nullptr) {
    for (const ChildShape& child : collider.compound->children) AddChild(child);
  } else if (collider.type == ColliderType::kSphere) {
    round_ = std::numbers::pi * Square(half.x);
  } else {
    for (int i = 0; i < 3; ++i) faces_[i] = kUnitMatrix[i] * box_[i];
  }
}

// `area` is the face's normal times its area.
void Silhouette::AddFace(Vec3 area) {
  const auto* const nearest =
      std::ranges::max_element(kDirections, {}, [&](Vec3 of) { return std::abs(Dot(of, area)); });
  faces_[nearest - kDirections.begin()] += area * (SignOf(Dot(*nearest, area)) / 2);
}

// The side of the unit cylinder under a linear map, as eight faces.
void Silhouette::AddTube(const Mat3& linear) {
  for (const int i : {0, 1, 3, 4}) AddFace(Cofactors(linear) * kDirections[i] * std::numbers::pi);
}

void Silhouette::AddChild(const ChildShape& child) {
  const Mat3& linear = child.linear;
  const auto add_triangle = [&](Vec3 a, Vec3 b, Vec3 c, double sides) {
    AddFace(Cross(linear * (b - a), linear * (c - a)) * (sides / 2));
  };
  if (IsSphereOrCapsule(child)) {
    round_ += std::numbers::pi * Square(child.radius);
    if (child.type == ChildType::kSphere || LengthSquared(linear[2]) == 0) return;
    const Mat3 across = ToMatrix(ShortestArc({0, 0, 1}, Normalized(linear[2])));
    AddTube({{across[0] * child.radius, across[1] * child.radius, linear[2]}});
  } else if (child.type == ChildType::kCylinder) {
    AddTube(linear);
    AddFace(Cross(linear[0], linear[1]) * (2 * std::numbers::pi));
  } else if (child.type == ChildType::kEllipsoid) {
    for (const Vec3& direction : kDirections) AddFace(Cofactors(linear) * direction * (4 * std::numbers::pi / kBins));
    AddTube({{linear[0], linear[1], linear[2] * child.half_length}});
  } else if (child.type == ChildType::kPolytope) {
    const Polytope& hull = *child.polytope;
    for (int face = 0; face < std::ssize(hull.normals); ++face) {
      const std::span<const int> outline = hull.outlines[face];
      for (std::size_t i = 2; i < outline.size(); ++i)
        add_triangle(hull.corners[outline[0]], hull.corners[outline[i - 1]], hull.corners[outline[i]], 1);
    }
  } else {
    const TriangleMesh& mesh = *child.mesh;
    for (const auto& [a, b, c] : mesh.triangles)
      add_triangle(mesh.points[a], mesh.points[b], mesh.points[c], mesh.closed ? 1 : 2);
  }
}

double Silhouette::AreaAlong(Vec3 direction, std::span<const Vec3> hidden_faces) const {
  const Vec3 local = TransposeTimes(axes_, direction);
  double area = round_;
  for (const Vec3& face : faces_) area += std::abs(Dot(face, local));
  for (const Vec3& face : hidden_faces) area -= std::abs(Dot(face, direction)) / 2;
  return std::clamp(area, 0.0, Dot(box_, Abs(local)));
}

}  // namespace tumble
