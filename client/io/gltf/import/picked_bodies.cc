// The bodies that --active and --passive pick.
#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>
#include <utility>

#include "client/io/gltf/import/draft.h"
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

// Every other mesh is of the kind that no flag names. What is animated or skinned is no rigid body unless it is named.
void PickTheRest(const Draft& draft, Choices& kinds) {
  const GltfStage& stage = draft.stage;
  const Choices named = kinds;
  for (const int node : stage.shown()) {
    const tinygltf::Node& source = stage.model().nodes[node];
    if (source.mesh < 0 || source.skin >= 0) continue;
    if (stage.FindUpwards(node, [&](int above) { return named.contains(above); }) != kNoNode) continue;
    kinds[node].value = draft.options.active.empty() && stage.MovesUntil(node) == 0 ? kPickedActive : kPickedPassive;
  }
}

absl::Status AddPicked(Draft& draft, int node, std::span<const int> meshes, bool active, MeshFit fit) {
  if (IsFlat(draft.stage.Placement(node).linear)) {
    draft.Warn(node, "has a scale of 0 at the start, and is left out");
    return absl::OkStatus();
  }
  TUMBLE_TRY_ASSIGN(v1::Part part, FitMeshes(draft, node, meshes, fit));
  if (!part.has_shape()) {
    draft.Warn(node, "has no triangles, and is left out");
    return absl::OkStatus();
  }
  v1::Body& body = draft.AddBody(node, active ? v1::KIND_ACTIVE : v1::KIND_PASSIVE);
  Assemble(draft, {std::move(part)}, body);
  *body.mutable_keys() = draft.AnimationOf(node);
  if (active && !body.keys().empty()) body.set_release_time(draft.stage.MovesUntil(node));
  return absl::OkStatus();
}

}  // namespace

absl::Status AddPickedBodies(Draft& draft) {
  const GltfOptions& options = draft.options;
  const NodeNames names(draft.stage, draft.stage.shown(), "node");
  Choices kinds;
  for (const std::string& name : options.active) TUMBLE_TRY(names.Choose("--active", name, kPickedActive, kinds));
  for (const std::string& name : options.passive) TUMBLE_TRY(names.Choose("--passive", name, kPickedPassive, kinds));
  TUMBLE_TRY_ASSIGN(Choices shapes, names.Read("--shape", options.shapes));
  for (const auto& [node, shape] : shapes) TUMBLE_TRY(ReadFit(shape.value).status());
  if (kinds.empty()) {
    return shapes.empty() ? absl::OkStatus() : absl::InvalidArgumentError("--shape needs --active or --passive");
  }
  if (draft.bodies.empty() && (options.active.empty() || options.passive.empty())) PickTheRest(draft, kinds);

  std::set<int> physical;
  for (const auto& [node, body] : draft.bodies) physical.insert(node);
  for (const auto& [node, kind] : kinds) {
    if (draft.stage.FindUpwards(node, [&](int above) { return physical.contains(above); }) != kNoNode) {
      draft.Warn(node, "has physics in the file, which --active and --passive do not change");
      continue;
    }
    const std::vector<int> meshes =
        MeshNodesUnder(draft.stage, node, [&](int below) { return kinds.contains(below) || physical.contains(below); });
    if (meshes.empty()) continue;
    const bool active = kind.value == kPickedActive;
    const auto shape = shapes.contains(node) || !active ? shapes.find(node) : shapes.find(kNoNode);
    const MeshFit usual = active ? MeshFit::kHull : MeshFit::kMesh;
    TUMBLE_TRY(AddPicked(draft, node, meshes, active, shape == shapes.end() ? usual : *ReadFit(shape->second.value)));
  }
  if (!draft.bodies.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError("none of the nodes that --active and --passive name has a mesh to collide as");
}

}  // namespace tumble::client
