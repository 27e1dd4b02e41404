#include "client/io/preview/source_meshes.h"

#include <absl/strings/str_cat.h>

#include <map>
#include <set>
#include <utility>

#include "client/io/gltf/baked_nodes.h"
#include "client/io/gltf/import/render_meshes.h"
#include "client/io/usd/stage.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

constexpr std::size_t kMaxShownTriangles = 5'000'000;  // Counting each copy.

class SourceMeshReader {
 public:
  explicit SourceMeshReader(const FinishedBake& bake) : bake_(bake) {
    result_.of_body.resize(bake.outcome.info.ids.size());
  }

  SourceMeshes Run() && {
    if (bake_.input.source) ReadGltf(*bake_.input.source);
    if (bake_.input.stage) ReadStage(*bake_.input.stage);
    if (triangles_ <= kMaxShownTriangles) return std::move(result_);
    bake_.warnings.push_back(
        absl::StrCat("the preview shows collision shapes, because the file's own meshes have over ", kMaxShownTriangles,
                     " triangles"));
    return {.of_body = std::vector<std::vector<MeshInstance>>(result_.of_body.size())};
  }

 private:
  void AddInstance(int body, int mesh, const Affine& placement) {
    triangles_ += result_.meshes[mesh].corners.size() / 3;
    result_.of_body[body].push_back({mesh, placement});
  }

  absl::Status AddNode(const GltfSceneGraph& graph, int node, int body, const Affine& placement) {
    const Json& own = graph.NodeJson(node);
    const std::string key = own["mesh"].dump() + Member(own, "weights").dump();
    if (!gltf_meshes_.contains(key)) {
      TUMBLE_TRY_ASSIGN(std::vector<RenderPrimitive> primitives, ReadRenderMeshes(graph, node));
      for (RenderPrimitive& primitive : primitives) {
        gltf_meshes_[key].push_back(static_cast<int>(result_.meshes.size()));
        result_.meshes.push_back(std::move(primitive.mesh));
      }
    }
    for (const int mesh : gltf_meshes_[key]) AddInstance(body, mesh, placement);
    return absl::OkStatus();
  }

  // A body keeps its collision shape if one of its meshes moves within it, or cannot be read.
  void ReadGltf(const GltfSceneGraph& graph) {
    const BakedNodes baked(bake_);
    std::set<int> cut;
    for (const FracturedBody& body : bake_.input.fractured) cut.insert(body.nodes.begin(), body.nodes.end());
    std::set<int> as_shapes;
    for (const int node : graph.scene_nodes()) {
      const int root = baked.BakedAncestor(node);
      if (!graph.NodeJson(node).contains("mesh") || root == kNoNode || cut.contains(node)) continue;
      if (triangles_ > kMaxShownTriangles) return;
      const int body = baked.bodies().at(root);
      const bool is_rigid =
          !graph.NodeJson(node).contains("skin") && graph.MorphsUntil(node) == 0 && graph.MovesUntil(node, root) == 0;
      if (!is_rigid || !AddNode(graph, node, body, graph.Placement(node, 0, root)).ok()) as_shapes.insert(body);
    }
    for (const int body : as_shapes) result_.of_body[body].clear();
  }

  void ReadStage(const UsdStage& stage) {
    result_.meshes = stage.shown;
    for (int body = 0; const std::string& id : bake_.outcome.info.ids) {
      if (const UsdStage::Body* found = stage.Find(id); found != nullptr && found->shown)
        AddInstance(body, *found->shown, {});
      ++body;
    }
  }

  const FinishedBake& bake_;
  SourceMeshes result_;
  std::size_t triangles_ = 0;
  std::map<std::string, std::vector<int>> gltf_meshes_;  // Indices into the result's meshes, by mesh and weights.
};

}  // namespace

SourceMeshes ReadSourceMeshes(const FinishedBake& bake) { return SourceMeshReader(bake).Run(); }

}  // namespace tumble::client
