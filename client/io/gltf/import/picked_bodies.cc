// Makes bodies from the nodes that --active and --passive pick.
#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>
#include <utility>

#include "client/io/gltf/import/context.h"
#include "client/io/gltf/import/node_names.h"
#include "client/io/gltf/import/shapes.h"
#include "proto/common/try.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr const char* kPickedActive = "active";
constexpr const char* kPickedPassive = "passive";

absl::StatusOr<MeshFit> ReadFit(const std::string& word) {
  constexpr std::array kWords = {"box", "sphere", "capsule", "cylinder", "hull", "mesh"};
  const auto* const found = std::ranges::find(kWords, absl::AsciiStrToLower(word));
  if (found != kWords.end()) return static_cast<MeshFit>(found - kWords.begin());
  return absl::InvalidArgumentError("--shape: " + Quote(word) + " is not box, sphere, capsule, cylinder, hull or mesh");
}

// A --shape without a name applies only to active bodies that stay whole. The others need their true surface.
MeshFit ChooseFit(const Choices& shapes, int node, bool is_active_and_whole) {
  if (shapes.contains(node)) return *ReadFit(shapes.at(node).value);
  if (!is_active_and_whole) return MeshFit::kMesh;
  return shapes.contains(kNoNode) ? *ReadFit(shapes.at(kNoNode).value) : MeshFit::kHull;
}

// When only one of the two flags is given, the meshes that it does not name get the other kind. As exceptions, an
// animated mesh is passive, and a skinned mesh is left out.
void PickTheRest(ImportContext& context, Choices& kinds) {
  const GltfSceneGraph& graph = context.graph;
  const Choices named = kinds;
  for (const int node : graph.scene_nodes()) {
    if (!graph.NodeJson(node).contains("mesh")) continue;
    if (graph.FindUpwards(node, [&](int above) { return named.contains(above); }) != kNoNode) continue;
    if (graph.NodeJson(node).contains("skin")) {
      if (!context.options.SetsBones())
        context.Warn(node, "is skinned, so it collides only if you name it with --passive");
      continue;
    }
    const bool animated = graph.MovesUntil(node) > 0 || graph.MorphsUntil(node) > 0;
    kinds[node].value = context.options.active.empty() && !context.options.passive.empty() && !animated
                            ? kPickedActive
                            : kPickedPassive;
  }
}

absl::Status AddPicked(ImportContext& context, int node, std::span<const int> meshes, bool active, MeshFit fit) {
  if (IsDegenerate(context.graph.Placement(node).linear)) {
    context.Warn(node, "has a scale of 0 at the start, and is left out");
    return absl::OkStatus();
  }
  const v1::Kind kind = active ? v1::KIND_ACTIVE : v1::KIND_PASSIVE;
  TUMBLE_TRY_ASSIGN(v1::Part part, FitMeshes(context, node, meshes, fit, kind));
  if (!part.has_shape()) {
    context.Warn(node, "has no triangles, and is left out");
    return absl::OkStatus();
  }
  v1::Body& body = context.AddBody(node, kind);
  SetBodyShape(context, {std::move(part)}, body);
  *body.mutable_keys() = context.AnimationOf(node);
  if (active && !body.keys().empty()) body.set_release_time(context.graph.MovesUntil(node));
  return absl::OkStatus();
}

}  // namespace

absl::Status AddPickedBodies(ImportContext& context) {
  const ImportOptions& options = context.options;
  const NodeNames names(context.graph, context.graph.scene_nodes(), "node");
  Choices kinds;
  for (const std::string& name : options.active) TUMBLE_TRY(names.Choose("--active", name, kPickedActive, kinds));
  for (const std::string& name : options.passive) TUMBLE_TRY(names.Choose("--passive", name, kPickedPassive, kinds));
  TUMBLE_TRY_ASSIGN(Choices shapes, names.Read("--shape", options.shapes));
  for (const auto& [node, shape] : shapes) TUMBLE_TRY(ReadFit(shape.value).status());
  for (const auto& fracture : context.fractures) {
    if (!context.bodies.contains(fracture.first)) kinds.try_emplace(fracture.first, Choice{kPickedActive});
  }
  if (kinds.empty()) {
    return shapes.empty() ? absl::OkStatus() : absl::InvalidArgumentError("--shape needs --active or --passive");
  }
  if (context.bodies.empty() && (options.active.empty() || options.passive.empty())) PickTheRest(context, kinds);

  std::set<int> with_physics;
  for (const auto& [node, body] : context.bodies) with_physics.insert(node);
  for (const auto& [node, kind] : kinds) {
    if (context.graph.FindUpwards(node, [&](int above) { return with_physics.contains(above); }) != kNoNode) {
      context.Warn(node, "already has physics in the file, so --active and --passive do not affect it");
      continue;
    }
    const std::vector<int> meshes = MeshNodesUnder(
        context.graph, node, [&](int below) { return kinds.contains(below) || with_physics.contains(below); });
    if (meshes.empty()) continue;
    const bool active = kind.value == kPickedActive;
    TUMBLE_TRY(
        AddPicked(context, node, meshes, active, ChooseFit(shapes, node, active && !context.fractures.contains(node))));
  }
  if (!context.bodies.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError("none of the nodes that --active and --passive name has a mesh");
}

}  // namespace tumble::client
