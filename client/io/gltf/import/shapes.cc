#include "client/io/gltf/import/shapes.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

#include "client/io/gltf/import/mesh_keys.h"
#include "client/io/gltf/import/read_mesh.h"
#include "proto/common/try.h"
#include "solver/geometry/triangle_mesh.h"
#include "solver/math/assert.h"

namespace tumble::client {
namespace {

using MeshReader = std::function<absl::StatusOr<Mesh>()>;

bool LacksArea(const Mesh& mesh, const std::array<std::uint32_t, 3>& triangle) {
  const auto corner = [&](int i) { return ToVec3(mesh.points[triangle[i]]); };
  return !HasArea(corner(0), corner(1), corner(2));
}

void AssignMesh(v1::Mesh* message, const Mesh& mesh) {
  AssignPoints(message->mutable_points(), mesh.points);
  for (const auto& triangle : mesh.triangles) message->mutable_triangles()->Add(triangle.begin(), triangle.end());
}

// Returns a reference to a named hull or mesh, so that the scene holds it once, however many nodes use it.
absl::StatusOr<v1::Part> SharedShape(ImportContext& context, const std::string& owner, bool hull,
                                     const MeshReader& read) {
  const std::string name = absl::StrCat(hull ? "hull of " : "", owner);
  v1::Part part;
  if (!context.has_volume.contains(name)) {
    TUMBLE_TRY_ASSIGN(Mesh mesh, read());
    std::erase_if(mesh.triangles, [&](const auto& triangle) { return LacksArea(mesh, triangle); });
    if (hull ? mesh.points.empty() : mesh.triangles.empty()) return part;
    v1::Shape& shape = (*context.scene.mutable_shapes())[name];
    if (hull) {
      AssignPoints(shape.mutable_hull()->mutable_points(), mesh.points);
    } else {
      AssignMesh(shape.mutable_mesh(), mesh);
    }
    const bool in_range =
        std::ranges::all_of(shape.mesh().points(), [](double x) { return std::abs(x) <= kLongestLength; });
    context.has_volume[name] = hull || (in_range && MakeTriangleMesh(mesh).closed);
  }
  part.mutable_shape()->set_ref(name);
  return part;
}

// Returns a reference to a named mesh with keys. It keeps triangles that have no area at first, since they may open.
absl::StatusOr<v1::Part> DeformingShape(ImportContext& context, const std::string& owner, PosableMesh posable) {
  const std::string name = "deforming " + owner;
  v1::Part part;
  if (!context.has_volume.contains(name)) {
    posable.Weld();
    const Mesh start = posable.AtStart(context.graph);
    if (std::ranges::all_of(start.triangles, [&](const auto& triangle) { return LacksArea(start, triangle); }))
      return part;
    v1::Mesh& mesh = *(*context.scene.mutable_shapes())[name].mutable_mesh();
    AssignMesh(&mesh, start);
    TUMBLE_TRY(AddMeshKeys(context, posable, mesh));
    context.has_volume[name] = false;  // A passive body needs no mass.
  }
  part.mutable_shape()->set_ref(name);
  return part;
}

// A quick test, which saves reading a mesh again for each of the nodes that share it.
bool MayDeform(const GltfSceneGraph& graph, int root, std::span<const int> nodes) {
  return std::ranges::any_of(nodes, [&](int node) {
    return graph.NodeJson(node).contains("skin") || graph.MorphsUntil(node) > 0 || graph.MovesUntil(node, root) > 0;
  });
}

// Names the meshes of `nodes`. Nodes that show one mesh unchanged get the same name.
std::string OwnerName(const GltfSceneGraph& graph, int root, std::span<const int> nodes) {
  const Json& own = graph.NodeJson(root);
  const bool plain = nodes.size() == 1 && nodes[0] == root && !own.contains("skin") && Member(own, "weights").empty() &&
                     graph.WeightCurves(root).empty();
  return plain ? absl::StrCat("mesh ", own["mesh"].get<int>()) : absl::StrCat(nodes.size(), " meshes of node ", root);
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

absl::StatusOr<v1::Part> FitMeshes(ImportContext& context, int root, std::span<const int> nodes, MeshFit fit,
                                   v1::Kind kind) {
  const GltfSceneGraph& graph = context.graph;
  const std::string owner = OwnerName(graph, root, nodes);
  if (MayDeform(graph, root, nodes)) {
    TUMBLE_TRY_ASSIGN(PosableMesh posable, ReadNodeMeshes(graph, root, nodes));
    if (Deforms(context, posable)) {
      if (kind == v1::KIND_PASSIVE && fit == MeshFit::kMesh) return DeformingShape(context, owner, std::move(posable));
      context.Warn(root, kind == v1::KIND_PASSIVE
                             ? "deforms, but only a mesh shape can, so it collides as it is at the start"
                             : "deforms, but an active body cannot, so it collides as it is at the start");
    }
  }
  const MeshReader read = [&]() -> absl::StatusOr<Mesh> {
    TUMBLE_TRY_ASSIGN(const PosableMesh posable, ReadNodeMeshes(graph, root, nodes));
    return posable.AtStart(graph);
  };
  if (fit == MeshFit::kHull || fit == MeshFit::kMesh) return SharedShape(context, owner, fit == MeshFit::kHull, read);
  TUMBLE_TRY_ASSIGN(const Mesh mesh, read());
  if (mesh.points.empty()) return v1::Part();
  return FitBounds(mesh.points, ColumnLengths(graph.Placement(root).linear), fit);
}

absl::StatusOr<v1::Part> ColliderShape(ImportContext& context, int node, v1::Kind kind) {
  const Json& geometry = context.PhysicsOf(node)["collider"]["geometry"];
  const bool hull = geometry.value("convexHull", false);
  const MeshFit fit = hull ? MeshFit::kHull : MeshFit::kMesh;
  if (geometry.contains("shape")) return ImplicitShape(context.graph, node, geometry["shape"]);
  if (geometry.contains("node")) {
    const int root = geometry["node"];
    return FitMeshes(context, root, MeshNodesUnder(context.graph, root, [](int) { return false; }), fit, kind);
  }
  if (geometry.contains("mesh")) {
    const int mesh = geometry["mesh"];
    // A node that collides as the mesh that it shows lends that mesh its skin and its weights.
    if (Member(context.graph.NodeJson(node), "mesh") == mesh) return FitMeshes(context, node, {&node, 1}, fit, kind);
    return SharedShape(context, absl::StrCat("mesh ", mesh), hull, [&] { return ReadMesh(context.graph, mesh); });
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
