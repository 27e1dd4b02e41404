#include "client/io/gltf/import/render_meshes.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "client/io/gltf/import/read_mesh.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

Look LookOf(const GltfDocument& document, const Json& primitive) {
  if (!primitive.contains("material")) return {"", {0.8, 0.8, 0.8}};
  const int index = primitive["material"];
  const Json& material = document.At("materials", index);
  const std::vector<double> color =
      Member(material, "pbrMetallicRoughness").value("baseColorFactor", std::vector<double>{1, 1, 1, 1});
  return {material.value("name", absl::StrCat("material ", index)),
          {color[0], color[1], color[2]},
          material.value("alphaMode", "") == "BLEND" || !Extension(material, "KHR_materials_transmission").empty(),
          index,
          {},
          Member(material, "doubleSided") == true};
}

// How many numbers an attribute has, or 0 for one that pieces do not keep.
int WidthOf(const GltfDocument& document, const std::string& name, int accessor) {
  if (name == "NORMAL") return 3;
  if (name == "TANGENT") return 4;
  if (name.starts_with("COLOR_")) return document.At("accessors", accessor)["type"] == "VEC3" ? 3 : 4;
  return name.starts_with("TEXCOORD_") ? 2 : 0;
}

absl::Status ReadAttributes(const GltfDocument& document, const Json& attributes, RenderMesh& mesh) {
  std::vector<std::vector<double>> columns;
  for (const auto& [name, accessor] : attributes.items()) {
    const int width = WidthOf(document, name, accessor);
    if (width == 0) continue;
    TUMBLE_TRY_ASSIGN(std::vector<double> numbers, ReadAccessor(document, accessor, width));
    if (numbers.size() != width * mesh.points.size()) {
      return absl::InvalidArgumentError(
          absl::StrCat("accessors[", accessor.get<int>(), "]: must have ", mesh.points.size(), " elements"));
    }
    mesh.attributes.push_back({name, width});
    columns.push_back(std::move(numbers));
  }
  for (std::size_t point = 0; point < mesh.points.size(); ++point) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto numbers = std::span(columns[i]).subspan(point * mesh.attributes[i].width, mesh.attributes[i].width);
      mesh.values.insert(mesh.values.end(), numbers.begin(), numbers.end());
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<RenderPrimitive>> ReadRenderMeshes(const GltfSceneGraph& graph, int node) {
  const GltfDocument& document = graph.document();
  TUMBLE_TRY_ASSIGN(const PosableMesh posable, ReadNodeMeshes(graph, node, {&node, 1}));
  const Mesh all = posable.AtStart(graph);  // It has the points of one primitive after another, and so the triangles.
  std::vector<RenderPrimitive> meshes;
  std::uint32_t first = 0;
  auto triangle = all.triangles.begin();
  for (const Json& primitive : document.At("meshes", graph.NodeJson(node)["mesh"])["primitives"]) {
    const Json& attributes = primitive["attributes"];
    if (!attributes.contains("POSITION")) continue;
    const std::uint32_t count = document.At("accessors", attributes["POSITION"])["count"];
    RenderMesh mesh;
    for (const Vector& point : std::span(all.points).subspan(first, count)) mesh.points.push_back(ToVec3(point));
    for (; triangle != all.triangles.end() && (*triangle)[0] < first + count; ++triangle) {
      for (const std::uint32_t corner : *triangle) mesh.corners.push_back(corner - first);
    }
    first += count;
    if (mesh.corners.empty()) continue;
    TUMBLE_TRY(ReadAttributes(document, attributes, mesh));
    meshes.push_back({LookOf(document, primitive), std::move(mesh), first - count});
  }
  return meshes;
}

}  // namespace tumble::client
