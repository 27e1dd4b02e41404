#include "client/io/common/scene_geometry.h"

#include <map>
#include <numbers>
#include <utility>
#include <variant>

#include "client/io/common/deformation.h"
#include "solver/geometry/facets.h"
#include "solver/geometry/flat_shape.h"
#include "solver/geometry/polytope.h"
#include "solver/rigs/skeleton.h"

namespace tumble::client {
namespace {

constexpr int kRoundSides = 24;
constexpr int kQuarter = kRoundSides / 4;
constexpr double kDefaultBoneLength = 0.05;  // Metres: the displayed size of a bone that has no length.

// Returns point number `step` of `steps` around the unit circle. It uses the solver's sine, so that the output is the
// same on every machine.
Vec3 CirclePoint(int step, int steps) {
  const double angle = std::remainder(2 * std::numbers::pi * step / steps, 2 * std::numbers::pi);
  const Vec3 direction = ToMatrix(FromRotationVector({0, 0, angle}))[0];
  const auto cleaned = [](double x) { return std::abs(x) < 1e-12 ? 0 : x; };
  return {cleaned(direction.x), cleaned(direction.y), 0};
}

struct Ring {
  double radius;
  double height;
};

// Revolves a profile about Z. The rings run from bottom to top, and a repeated ring makes a sharp edge.
DisplayMesh Revolve(const std::vector<Ring>& rings, int sides) {
  DisplayMesh mesh;
  mesh.smooth = sides == kRoundSides;
  std::vector<int> firsts;
  for (const auto& [radius, height] : rings) {
    firsts.push_back(static_cast<int>(mesh.points.size()));
    for (int side = 0; side < (radius > 0 ? sides : 1); ++side) {
      mesh.points.push_back(CirclePoint(side, sides) * radius + Vec3{0, 0, height});
    }
  }
  const auto at = [&](std::size_t ring, int side) {
    return firsts[ring] + (rings[ring].radius > 0 ? side % sides : 0);
  };
  for (std::size_t ring = 1; ring < rings.size(); ++ring) {
    if (rings[ring].radius == rings[ring - 1].radius && rings[ring].height == rings[ring - 1].height) continue;
    for (int side = 0; side < sides; ++side) {
      mesh.AddPolygon(std::array{at(ring - 1, side), at(ring - 1, side + 1), at(ring, side + 1), at(ring, side)});
    }
  }
  return mesh;
}

// Finds the faces again from the corners. The polytope's own face outlines can omit corners of round faces, which would
// leave gaps.
DisplayMesh PolytopeMesh(const Polytope& polytope, const Affine& space) {
  DisplayMesh mesh;
  std::vector<Vec3> grid;
  for (const Vec3& corner : polytope.corners) {
    grid.push_back(corner * kGrid);
    mesh.points.push_back(space * corner);
  }
  for (const Facet& facet : FindFacets(grid)) mesh.AddPolygon(facet);
  return mesh;
}

// The cube and the cylinder extend from -1 to 1. Round shapes lie along Z.
DisplayMesh CubeMesh() { return PolytopeMesh(UnitCube(), {}); }

DisplayMesh CylinderMesh() { return Revolve({{0, -1}, {1, -1}, {1, -1}, {1, 1}, {1, 1}, {0, 1}}, kRoundSides); }

// The radius is 1. A `half_height` of 0 gives a sphere.
DisplayMesh CapsuleMesh(double half_height) {
  std::vector<Ring> rings;
  for (int step = -kQuarter; step <= kQuarter; ++step) {
    const Vec3 direction = CirclePoint(step, kRoundSides);
    if (step < 0 || (step == 0 && half_height > 0)) rings.push_back({direction.x, direction.y - half_height});
    if (step >= 0) rings.push_back({direction.x, direction.y + half_height});
  }
  return Revolve(rings, kRoundSides);
}

// An octahedral bone from the origin to Z = 1.
DisplayMesh BoneMesh() { return Revolve({{0, 0}, {0.12, 0.15}, {0, 1}}, 4); }

DisplayMesh HullMesh(std::span<const Vector> points) {
  std::vector<Vec3> cloud;
  for (const Vector& point : points) cloud.push_back(ToVec3(point));
  const Polytope polytope = MakePolytope(cloud);
  return PolytopeMesh(polytope, {Thickened(polytope.linear, polytope.rank), polytope.origin});
}

DisplayMesh ToDisplayMesh(const Mesh& source, double time) {
  DisplayMesh mesh = {.keys = source.keys};
  for (const Vector& point : source.points) mesh.points.push_back(ToVec3(point));
  if (!source.keys.empty()) mesh.points = DeformedPoints(source.keys, time);
  for (const auto& triangle : source.triangles)
    mesh.corners.insert(mesh.corners.end(), triangle.begin(), triangle.end());
  return mesh;
}

class GeometryBuilder {
 public:
  GeometryBuilder(const Scene& scene, double time) : scene_(scene), time_(time) {}

  SceneGeometry Run(std::span<const FracturedBody> fractured) && {
    std::vector<bool> is_piece(scene_.bodies.size());
    for (const FracturedBody& body : fractured) std::fill_n(is_piece.begin() + body.first, body.size(), true);
    for (const Body& body : scene_.bodies) {
      geometry_.bodies.push_back({body.kind == Kind::kPassive ? Role::kPassive : Role::kActive});
      body_linear_ = Linear(body.keys.empty() ? body.matrix : body.keys[0].matrix);
      if (!is_piece[geometry_.bodies.size() - 1]) Draw(body.shape, {});
    }
    for (const Rig& rig : scene_.rigs) DrawBones(rig);
    return std::move(geometry_);
  }

 private:
  enum class Primitive : std::uint8_t { kCube, kCylinder, kBone };
  // A number is a capsule's half height. Points are those of a hull, and only a mesh that deforms is known by its
  // address. So copies share a mesh, whether or not the scene names their shape.
  using Points = std::vector<Vector>;
  using MeshId = std::variant<Primitive, double, Points, std::pair<Points, decltype(Mesh::triangles)>, const Mesh*>;

  // Adds an instance of the mesh with this id to the current body. Calls `make` the first time that the id is seen.
  template <class Make>
  void AddInstance(const MeshId& id, const Affine& placement, const Make& make) {
    const auto [known, added] = mesh_indices_.try_emplace(id, static_cast<int>(geometry_.meshes.size()));
    if (added) geometry_.meshes.push_back(make());
    if (geometry_.meshes[known->second].corners.empty()) return;
    geometry_.bodies.back().instances.push_back({known->second, placement});
  }

  void Draw(const Shape& shape, const Affine& at) {
    std::visit([&](const auto& kind) { this->DrawKind(kind, at); }, shape);
  }

  void DrawKind(const Box& box, const Affine& at) {
    AddInstance(Primitive::kCube, at * Affine{Diagonal(ToVec3(box.half))}, CubeMesh);
  }
  void DrawKind(const Sphere& sphere, const Affine& at) { DrawKind(Capsule{sphere.radius}, at); }
  void DrawKind(const Capsule& capsule, const Affine& at) {
    const double half_height = capsule.half_height / capsule.radius;
    AddInstance(half_height, at * Affine{kUnitMatrix * capsule.radius}, [=] { return CapsuleMesh(half_height); });
  }
  void DrawKind(const Cylinder& cylinder, const Affine& at) {
    AddInstance(Primitive::kCylinder, at * Affine{Diagonal({cylinder.radius, cylinder.radius, cylinder.half_height})},
                CylinderMesh);
  }
  void DrawKind(const Bounds& bounds, const Affine& at) {
    const Vec3 scales = ColumnLengths(body_linear_ * at.linear);
    Vec3 half = Max(Scale(ToVec3(bounds.max) - ToVec3(bounds.min), scales) / 2, Replicate(kMinHalfThickness));
    if (bounds.fit == Fit::kSphere) half = Replicate(Largest(half));
    const Affine fitted = at * Affine{Diagonal({half.x / scales.x, half.y / scales.y, half.z / scales.z}),
                                      (ToVec3(bounds.min) + ToVec3(bounds.max)) / 2};
    if (bounds.fit == Fit::kSphere) return DrawKind(Sphere{1}, fitted);
    DrawKind(Box{{1, 1, 1}}, fitted);
  }
  void DrawKind(const Hull& hull, const Affine& at) {
    AddInstance(hull.points, at, [&] { return HullMesh(hull.points); });
  }
  void DrawKind(const PointMasses& cloud, const Affine& at) {
    AddInstance(cloud.points, at, [&] { return HullMesh(cloud.points); });
  }
  void DrawKind(const Mesh& mesh, const Affine& at) {
    const MeshId id = mesh.keys.empty() ? MeshId(std::pair(mesh.points, mesh.triangles)) : MeshId(&mesh);
    AddInstance(id, at, [&] { return ToDisplayMesh(mesh, time_); });
  }
  void DrawKind(const Compound& compound, const Affine& at) {
    for (const Part& part : compound.parts) Draw(part.shape, at * ToAffine(part.matrix));
  }
  void DrawKind(const Ref& ref, const Affine& at) { Draw(scene_.shapes.at(ref.name), at); }

  void DrawBones(const Rig& rig) {
    const double time = scene_.settings.from_time;
    RigidPose pose;
    Skeleton(rig, time).Pose(time, pose);
    for (std::size_t bone = 0; bone < rig.bones.size(); ++bone) {
      const Vec3 along = pose.points[2 * bone + 1] - pose.points[2 * bone];
      const double length = Length(along) > kMinHalfThickness ? Length(along) : kDefaultBoneLength;
      const Mat3 axes = ToMatrix(ShortestArc({0, 0, 1}, NormalizedOr(along, {0, 0, 1})));
      geometry_.bodies.push_back({Role::kBone});
      AddInstance(Primitive::kBone, {Inverse(Linear(pose.matrices[bone])) * axes * length}, BoneMesh);
    }
  }

  const Scene& scene_;
  double time_;
  SceneGeometry geometry_;
  std::map<MeshId, int> mesh_indices_;
  Mat3 body_linear_ = kUnitMatrix;
};

}  // namespace

void DisplayMesh::AddPolygon(std::span<const int> outline) {
  for (std::size_t i = 2; i < outline.size(); ++i) {
    if (outline[0] == outline[i - 1] || outline[i - 1] == outline[i]) continue;
    for (const int corner : {outline[0], outline[i - 1], outline[i]}) corners.push_back(corner);
  }
}

void DisplayMesh::Add(const DisplayMesh& other, const Affine& placement) {
  const auto first = static_cast<std::uint32_t>(points.size());
  const bool mirrored = IsMirrored(placement.linear);
  for (const Vec3& point : other.points) points.push_back(placement * point);
  for (std::size_t i = 0; i < other.corners.size(); i += 3) {
    for (const int corner : {0, 1, 2}) corners.push_back(first + other.corners[i + (mirrored ? 2 - corner : corner)]);
  }
}

std::vector<Vec3> DisplayMesh::Normals() const {
  std::vector<Vec3> normals(points.size());
  for (std::size_t i = 0; i < corners.size(); i += 3) {
    for (const int corner : {0, 1, 2}) {
      const auto point = [&](int step) { return points[corners[i + (corner + step) % 3]]; };
      // Each face is weighted by the sine of its angle at the corner, so that long edges count no more than short ones.
      normals[corners[i + corner]] +=
          Cross(NormalizedOr(point(1) - point(0), {}), NormalizedOr(point(2) - point(0), {}));
    }
  }
  for (Vec3& normal : normals) normal = NormalizedOr(normal, {0, 0, 1});
  return normals;
}

std::vector<double> BodyGeometry::Key() const {
  std::vector<double> key = {static_cast<double>(role)};
  for (const auto& [mesh, placement] : instances) {
    key.push_back(mesh);
    for (const double number : MatrixOf(placement)) key.push_back(number);
  }
  return key;
}

std::pair<Vec3, Vec3> BoundsOf(std::span<const Vec3> points) {
  std::pair bounds(points[0], points[0]);
  for (const Vec3& point : points) bounds = {Min(bounds.first, point), Max(bounds.second, point)};
  return bounds;
}

SceneGeometry BuildGeometry(const Scene& scene, double time, std::span<const FracturedBody> fractured) {
  return GeometryBuilder(scene, time).Run(fractured);
}

}  // namespace tumble::client
