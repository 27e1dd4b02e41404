#include "client/io/gltf/import/shapes.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

#include "proto/common/try.h"
#include "solver/geometry/triangle_mesh.h"
#include "solver/math/assert.h"

namespace tumble::client {
namespace {

using MeshReader = std::function<absl::Status(Mesh&)>;

// Returns a reference to a named hull or mesh, so that the scene holds it once, however many nodes use it.
absl::StatusOr<v1::Part> SharedShape(ImportContext& context, const std::string& owner, bool hull,
                                     const MeshReader& read) {
  const std::string name = absl::StrCat(hull ? "hull of " : "", owner);
  v1::Part part;
  if (!context.has_volume.contains(name)) {
    Mesh mesh;
    TUMBLE_TRY(read(mesh));
    const auto at = [&](std::uint32_t index) { return ToVec3(mesh.points[index]); };
    std::erase_if(mesh.triangles, [&](const auto& t) { return !HasArea(at(t[0]), at(t[1]), at(t[2])); });
    if (hull ? mesh.points.empty() : mesh.triangles.empty()) return part;
    v1::Shape& shape = (*context.scene.mutable_shapes())[name];
    Doubles& points = *(hull ? shape.mutable_hull()->mutable_points() : shape.mutable_mesh()->mutable_points());
    for (const Vector& point : mesh.points) points.Add(point.begin(), point.end());
    for (std::size_t i = 0; !hull && i < mesh.triangles.size(); ++i) {
      shape.mutable_mesh()->mutable_triangles()->Add(mesh.triangles[i].begin(), mesh.triangles[i].end());
    }
    const bool in_range = std::ranges::all_of(points, [](double x) { return std::abs(x) <= kLongestLength; });
    context.has_volume[name] = hull || (in_range && MakeTriangleMesh(mesh).closed);
  }
  part.mutable_shape()->set_ref(name);
  return part;
}

// Picks the axis of a fitted capsule or cylinder. A capsule lies along the longest side. A cylinder has its round
// cross-section on the two sides that are nearest in length. Y wins a near tie.
int RoundAxis(Vec3 half, MeshFit fit) {
  const auto score = [&](int axis) {
    return fit == MeshFit::kCapsule ? half[axis] : -std::abs(half[(axis + 1) % 3] - half[(axis + 2) % 3]);
  };
  int best = 1;
  for (const int axis : {0, 2}) best = score(axis) > score(best) + 1e-3 * Largest(half) ? axis : best;
  return best;
}

// Fits a primitive to the points' bounding box. A round shape is fitted after the node's scale, so that it stays round.
v1::Part FitBounds(std::span<const Vector> points, Vec3 scales, MeshFit fit) {
  TUMBLE_ASSERT(!points.empty() && fit != MeshFit::kHull && fit != MeshFit::kMesh);
  Vec3 low = ToVec3(points[0]);
  Vec3 high = low;
  for (const Vector& point : points) std::tie(low, high) = std::pair(Min(low, ToVec3(point)), Max(high, ToVec3(point)));
  v1::Part part;
  v1::Shape& shape = *part.mutable_shape();
  if (fit == MeshFit::kBox) {
    Assign(shape.mutable_bounds()->mutable_min(), ListOf(low));
    Assign(shape.mutable_bounds()->mutable_max(), ListOf(high));
    return part;
  }
  const Vec3 half = Max(Scale(high - low, scales) / 2, Replicate(kMinHalfThickness));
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

bool HasVolume(const ImportContext& context, const v1::Part& part) {
  return !part.shape().has_ref() || context.has_volume.at(part.shape().ref());
}

}  // namespace

std::vector<int> MeshNodesUnder(const GltfSceneGraph& graph, int root, const std::function<bool(int)>& skip) {
  std::vector<int> nodes = {root};
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const std::vector<int> children = graph.NodeJson(nodes[i]).value("children", std::vector<int>());
    std::ranges::remove_copy_if(children, std::back_inserter(nodes), skip);
  }
  std::erase_if(nodes, [&](int node) { return !graph.NodeJson(node).contains("mesh"); });
  return nodes;
}

absl::StatusOr<v1::Part> FitMeshes(ImportContext& context, int root, std::span<const int> nodes, MeshFit fit) {
  const MeshReader read = [&](Mesh& mesh) {
    for (const int node : nodes) TUMBLE_TRY(AppendNodeMesh(context.graph, node, root, mesh));
    return absl::OkStatus();
  };
  if (fit == MeshFit::kHull || fit == MeshFit::kMesh) {
    const Json& own = context.graph.NodeJson(root);
    const bool plain = nodes.size() == 1 && nodes[0] == root && !own.contains("skin") && Member(own, "weights").empty();
    const std::string owner =
        plain ? absl::StrCat("mesh ", own["mesh"].get<int>()) : absl::StrCat(nodes.size(), " meshes of node ", root);
    return SharedShape(context, owner, fit == MeshFit::kHull, read);
  }
  Mesh mesh;
  TUMBLE_TRY(read(mesh));
  if (mesh.points.empty()) return v1::Part();
  return FitBounds(mesh.points, ColumnLengths(context.graph.Placement(root).linear), fit);
}

absl::StatusOr<v1::Part> ColliderShape(ImportContext& context, int node) {
  const Json& geometry = context.PhysicsOf(node)["collider"]["geometry"];
  const bool hull = geometry.value("convexHull", false);
  if (geometry.contains("shape")) return ImplicitShape(context.graph.document().json, geometry["shape"]);
  if (geometry.contains("node")) {
    const int root = geometry["node"];
    return FitMeshes(context, root, MeshNodesUnder(context.graph, root, [](int) { return false; }),
                     hull ? MeshFit::kHull : MeshFit::kMesh);
  }
  if (geometry.contains("mesh")) {
    const int mesh = geometry["mesh"];
    return SharedShape(context, absl::StrCat("mesh ", mesh), hull,
                       [&](Mesh& result) { return AppendMesh(context.graph, mesh, result); });
  }
  return absl::InvalidArgumentError(
      absl::StrCat("nodes[", node, "]: its collider's geometry has no shape, node or mesh"));
}

void SetBodyShape(const ImportContext& context, std::vector<v1::Part> parts, v1::Body& body) {
  if (parts.empty()) return SetPlaceholderShape(body);
  const bool solid = std::ranges::all_of(parts, [&](const v1::Part& part) { return HasVolume(context, part); });
  if (solid && body.kind() != v1::KIND_PASSIVE) body.set_density(kWaterDensity);
  if (parts.size() > 1 || !parts[0].matrix().empty()) {
    for (v1::Part& part : parts) *body.mutable_shape()->mutable_compound()->add_parts() = std::move(part);
    return;
  }
  const v1::Part& only = parts[0];
  *body.mutable_shape() = only.shape();
  if (only.has_friction()) body.set_friction(only.friction());
  if (only.has_static_friction()) body.set_static_friction(only.static_friction());
  body.set_bounce(only.bounce());
  body.set_friction_combine(only.friction_combine());
  body.set_bounce_combine(only.bounce_combine());
  *body.mutable_layers() = only.layers();
  *body.mutable_collides_with() = only.collides_with();
}

}  // namespace tumble::client
