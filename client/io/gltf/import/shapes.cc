#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

#include "client/io/gltf/import/implicit_shapes.h"
#include "client/io/gltf/import/shapes.h"
#include "client/io/gltf/triangles.h"
#include "proto/common/try.h"
#include "solver/geometry/triangle_mesh.h"

namespace tumble::client {
namespace {

using TriangleSource = std::function<absl::Status(Triangles&)>;

// Without the triangles that have no area.
Mesh SolidPartOf(const Triangles& triangles) {
  Mesh mesh;
  for (const Vec3& point : triangles.points) mesh.points.push_back({point.x, point.y, point.z});
  for (std::size_t i = 0; i < triangles.corners.size(); i += 3) {
    const auto* corners = &triangles.corners[i];
    if (HasArea(triangles.points[corners[0]], triangles.points[corners[1]], triangles.points[corners[2]])) {
      mesh.triangles.push_back({corners[0], corners[1], corners[2]});
    }
  }
  return mesh;
}

// A hull or a mesh is sent once, however many nodes use it.
absl::StatusOr<v1::Part> SharedShape(Draft& draft, const std::string& owner, bool hull, const TriangleSource& read) {
  const std::string name = absl::StrCat(hull ? "hull of " : "", owner);
  v1::Part part;
  if (!draft.has_volume.contains(name)) {
    Triangles triangles;
    TUMBLE_TRY(read(triangles));
    const Mesh mesh = SolidPartOf(triangles);
    if (hull ? mesh.points.empty() : mesh.triangles.empty()) return part;
    v1::Shape& shape = (*draft.scene.mutable_shapes())[name];
    Doubles& points = *(hull ? shape.mutable_hull()->mutable_points() : shape.mutable_mesh()->mutable_points());
    for (const Vector& point : mesh.points) points.Add(point.begin(), point.end());
    for (std::size_t i = 0; !hull && i < mesh.triangles.size(); ++i) {
      shape.mutable_mesh()->mutable_triangles()->Add(mesh.triangles[i].begin(), mesh.triangles[i].end());
    }
    const bool in_range = std::ranges::all_of(points, [](double x) { return std::abs(x) <= kLongestLength; });
    draft.has_volume[name] = hull || (in_range && MakeTriangleMesh(mesh).closed);
  }
  part.mutable_shape()->set_ref(name);
  return part;
}

// A capsule lies along the longest side, and a cylinder across the two that are most alike.
int RoundAxis(Vec3 half, MeshFit fit) {
  const auto merit = [&](int axis) {
    return fit == MeshFit::kCapsule ? half[axis] : -std::abs(half[(axis + 1) % 3] - half[(axis + 2) % 3]);
  };
  int best = 1;
  for (const int axis : {0, 2}) best = merit(axis) > merit(best) + 1e-3 * Largest(half) ? axis : best;
  return best;
}

// A round shape is fitted after scaling, so that it is not stretched.
v1::Part FitBounds(std::span<const Vec3> points, Vec3 scales, MeshFit fit) {
  Vec3 low = points[0];
  Vec3 high = low;
  for (const Vec3& point : points) std::tie(low, high) = std::pair(Min(low, point), Max(high, point));
  v1::Part part;
  v1::Shape& shape = *part.mutable_shape();
  if (fit == MeshFit::kBox) {
    Assign(shape.mutable_bounds()->mutable_min(), ListOf(low));
    Assign(shape.mutable_bounds()->mutable_max(), ListOf(high));
    return part;
  }
  const Vec3 half = Max(Scale(high - low, scales) / 2, Replicate(kThinnestHalf));
  const int axis = RoundAxis(half, fit);
  const double radius = std::max(half[(axis + 1) % 3], half[(axis + 2) % 3]);
  if (fit == MeshFit::kSphere) {
    shape.mutable_sphere()->set_radius(Largest(half));
  } else if (fit == MeshFit::kCapsule) {
    shape.mutable_capsule()->set_radius(radius);
    shape.mutable_capsule()->set_half_height(std::max(half[axis] - radius, 0.0));
  } else {
    shape.mutable_cylinder()->set_radius(radius);
    shape.mutable_cylinder()->set_half_height(half[axis]);
  }
  Assign(part.mutable_matrix(), MatrixOf({Inverse(Diagonal(scales)) * ZAlong(axis), (low + high) / 2}));
  return part;
}

bool HasVolume(const Draft& draft, const v1::Part& part) {
  return !part.shape().has_ref() || draft.has_volume.at(part.shape().ref());
}

}  // namespace

std::vector<int> MeshNodesUnder(const GltfStage& stage, int root, const std::function<bool(int)>& skip) {
  std::vector<int> nodes = {root};
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const std::vector<int>& children = stage.model().nodes[nodes[i]].children;
    std::ranges::remove_copy_if(children, std::back_inserter(nodes), skip);
  }
  std::erase_if(nodes, [&](int node) { return stage.model().nodes[node].mesh < 0; });
  return nodes;
}

absl::StatusOr<v1::Part> FitMeshes(Draft& draft, int root, std::span<const int> nodes, MeshFit fit) {
  const TriangleSource read = [&](Triangles& triangles) {
    for (const int node : nodes) TUMBLE_TRY(AddNodeMesh(draft.stage, node, root, triangles));
    return absl::OkStatus();
  };
  if (fit == MeshFit::kHull || fit == MeshFit::kMesh) {
    const tinygltf::Node& own = draft.stage.model().nodes[root];
    const bool plain = nodes.size() == 1 && nodes[0] == root && own.skin < 0 && own.weights.empty();
    const std::string owner =
        plain ? absl::StrCat("mesh ", own.mesh) : absl::StrCat(nodes.size(), " meshes of node ", root);
    return SharedShape(draft, owner, fit == MeshFit::kHull, read);
  }
  Triangles triangles;
  TUMBLE_TRY(read(triangles));
  if (triangles.points.empty()) return v1::Part();
  return FitBounds(triangles.points, ColumnLengths(draft.stage.Placement(root).linear), fit);
}

absl::StatusOr<v1::Part> ColliderShape(Draft& draft, int node) {
  const Json& geometry = draft.PhysicsOf(node)["collider"]["geometry"];
  const bool hull = geometry.value("convexHull", false);
  if (geometry.contains("shape")) return ImplicitShape(draft.stage.document().json, geometry["shape"]);
  if (geometry.contains("node")) {
    const int root = geometry["node"];
    return FitMeshes(draft, root, MeshNodesUnder(draft.stage, root, [](int) { return false; }),
                     hull ? MeshFit::kHull : MeshFit::kMesh);
  }
  if (geometry.contains("mesh")) {
    const int mesh = geometry["mesh"];
    return SharedShape(draft, absl::StrCat("mesh ", mesh), hull,
                       [&](Triangles& triangles) { return AddMesh(draft.stage, mesh, triangles); });
  }
  return absl::InvalidArgumentError(absl::StrCat("nodes[", node, "]: its collider's geometry has no shape or node"));
}

void Assemble(const Draft& draft, std::vector<v1::Part> parts, v1::Body& body) {
  if (parts.empty()) return MakeGhost(body);
  const bool solid = std::ranges::all_of(parts, [&](const v1::Part& part) { return HasVolume(draft, part); });
  if (solid && body.kind() != v1::KIND_PASSIVE) body.set_density(kWaterDensity);
  if (parts.size() > 1 || !parts[0].matrix().empty()) {
    for (v1::Part& part : parts) *body.mutable_shape()->mutable_compound()->add_parts() = std::move(part);
    return;
  }
  const v1::Part& only = parts[0];
  *body.mutable_shape() = only.shape();
  if (only.has_friction()) body.set_friction(only.friction());
  body.set_bounce(only.bounce());
  body.set_friction_combine(only.friction_combine());
  body.set_bounce_combine(only.bounce_combine());
  *body.mutable_layers() = only.layers();
  *body.mutable_collides_with() = only.collides_with();
}

}  // namespace tumble::client
