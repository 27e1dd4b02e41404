#include "client/io/pieces.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "client/io/common/scene_geometry.h"
#include "client/io/gltf/import/render_meshes.h"
#include "client/io/gltf/import/shapes.h"
#include "client/io/usd/stage.h"
#include "proto/common/field_error.h"
#include "proto/common/try.h"
#include "solver/fracture/expand.h"
#include "solver/scene/presets.h"

namespace tumble::client {
namespace {

// The outside and the inside of a body.
std::array<Look, 2> LooksOf(std::optional<Preset> material) {
  if (!material) return {{{"active", StyleOf(Role::kActive).color}, {"inside", {0.75, 0.7, 0.62}}}};
  switch (*material) {
    case Preset::kBrick:
      return {{{"brick", {0.4, 0.12, 0.06}}, {"brick inside", {0.55, 0.45, 0.38}}}};
    case Preset::kGlass:
      return {{{"glass", {0.7, 0.88, 0.92}, true}, {"glass inside", {0.3, 0.65, 0.6}}}};
    case Preset::kWood:
      return {{{"wood", {0.33, 0.18, 0.08}}, {"wood inside", {0.75, 0.55, 0.3}}}};
    case Preset::kConcrete:
      break;
  }
  return {{{"concrete", {0.4, 0.4, 0.39}}, {"concrete inside", {0.62, 0.58, 0.5}}}};
}

absl::Status AddSourceMeshes(const GltfSceneGraph& graph, int root, const std::set<int>& body_nodes, const CutBody& cut,
                             FracturedBody& body) {
  body.nodes = MeshNodesUnder(graph, root, [&](int node) { return body_nodes.contains(node); });
  for (const int node : body.nodes) {
    TUMBLE_TRY_ASSIGN(const std::vector<RenderPrimitive> primitives, ReadRenderMeshes(graph, node));
    const Affine placement = Affine{cut.stretch} * graph.Placement(node, 0, root);
    for (const RenderPrimitive& primitive : primitives)
      body.outside.push_back({primitive.look, CutRenderMesh(cut, primitive.mesh.Placed(placement))});
  }
  return absl::OkStatus();
}

// Returns the look for the body's own shape, which is drawn if the stage has no mesh for it.
Look AddStageMeshes(const UsdStage::Body& source, const CutBody& cut, const Look& otherwise, FracturedBody& body) {
  for (const auto& [look, mesh, primvars] : source.meshes) {
    if (!mesh.corners.empty()) body.outside.push_back({look, CutRenderMesh(cut, mesh.Placed({cut.stretch})), primvars});
  }
  return source.meshes.empty() ? otherwise : source.meshes[0].look;
}

// All round parts make one surface, and all others a second.
void AddOwnShape(const CutBody& cut, const Look& look, FracturedBody& body) {
  for (const bool round : {false, true}) {
    RenderMesh all;
    for (const StockPart& part : cut.stock.parts) {
      if (part.is_round != round) continue;
      const RenderMesh mesh = RenderMeshOf(part);
      for (const std::uint32_t corner : mesh.corners) all.corners.push_back(all.points.size() + corner);
      all.points.insert(all.points.end(), mesh.points.begin(), mesh.points.end());
      all.values.insert(all.values.end(), mesh.values.begin(), mesh.values.end());
      all.attributes = mesh.attributes;
    }
    if (!all.corners.empty()) body.outside.push_back({look, CutRenderMesh(cut, all)});
  }
}

}  // namespace

absl::Status CutPieces(BakeInput& input, const std::stop_token& stop) {
  if (!NeedsExpansion(input.scene)) return absl::OkStatus();
  const std::vector<int> nodes = input.source ? input.source->NodesOf(input.scene) : std::vector<int>();
  const std::set<int> body_nodes(nodes.begin(), nodes.end());
  const std::vector<std::optional<Preset>> materials = MaterialsOf(input.scene);
  absl::Status status;
  const auto add = [&](int index, int first, const CutBody& cut) {
    auto [outside, inside] = LooksOf(materials[index]);
    FracturedBody& body = input.fractured.emplace_back(
        FracturedBody{.id = input.scene.bodies[index].id, .first = first, .inside = {inside}});
    if (input.source && nodes[index] != kNoNode)
      status.Update(AddSourceMeshes(*input.source, nodes[index], body_nodes, cut, body));
    if (const UsdStage::Body* source = input.stage ? input.stage->Find(body.id) : nullptr)
      outside = AddStageMeshes(*source, cut, outside, body);
    if (body.outside.empty()) AddOwnShape(cut, outside, body);
    for (const Piece& piece : cut.pieces) {
      body.inside.of_piece.push_back(InnerFacesOf(piece, cut.stock.tolerance));
      body.centres.push_back(piece.centre);
    }
  };
  Result<Scene> expanded = ExpandValid(input.scene, stop, add);
  TUMBLE_TRY(ToAbslStatus(expanded.status()));
  input.scene = *std::move(expanded);
  return status;
}

}  // namespace tumble::client
