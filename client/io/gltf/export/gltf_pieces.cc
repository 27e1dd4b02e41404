#include "client/io/gltf/export/gltf_pieces.h"

#include <algorithm>
#include <array>
#include <utility>

namespace tumble::client {
namespace {

constexpr double kGlassOpacity = 0.3;

}  // namespace

int GltfPieces::MaterialOf(const Look& look) {
  if (look.in_source) return *look.in_source;
  const auto [known, added] = materials_.try_emplace(look.name);
  if (!added) return known->second;
  const auto [red, green, blue] = look.color;
  Json material = {{"name", look.name},
                   {"pbrMetallicRoughness",
                    {{"baseColorFactor", {red, green, blue, look.is_see_through ? kGlassOpacity : 1}},
                     {"metallicFactor", 0},
                     {"roughnessFactor", look.is_see_through ? 0.05 : 0.9}}}};
  if (look.is_see_through) material["alphaMode"] = "BLEND";
  return known->second = file_.Add("materials", std::move(material));
}

void GltfPieces::AddPrimitive(const FracturedBody::Surface& surface, int piece, Json& primitives) {
  using enum GltfBuilder::Use;
  const RenderMesh& mesh = surface.of_piece[piece];
  if (mesh.corners.empty()) return;
  Json attributes = {{"POSITION", file_.AddFloats(ToFloats(mesh.points), 3, kVertices, true)}};
  constexpr std::array kUseByWidth = {kVertexPairs, kVertices, kVertexQuads};
  for (const auto& [name, width] : mesh.attributes) {
    if (!name.starts_with('_'))
      attributes[name] = file_.AddFloats(mesh.ValuesOf(name), width, kUseByWidth[width - 2], false);
  }
  primitives.push_back({{"attributes", std::move(attributes)}, {"indices", file_.AddIndices(mesh.corners)}});
  if (!surface.look.name.empty() || surface.look.in_source) primitives.back()["material"] = MaterialOf(surface.look);
}

void GltfPieces::AddMeshes(const FracturedBody& body, int first_node) {
  const auto is_see_through = [](const FracturedBody::Surface& surface) { return surface.look.is_see_through; };
  const std::vector<int> first_cracked = std::ranges::any_of(body.outside, is_see_through)
                                             ? body.FirstCrackedSamples(bake_.recording, bake_.outcome)
                                             : std::vector<int>(body.size());
  for (int piece = 0; piece < body.size(); ++piece) {
    const int cracked = first_cracked[piece];
    const int node = first_node + piece;
    const std::string name = file_.json["nodes"][node]["name"];
    Json primitives;
    Json hidden;
    for (const FracturedBody::Surface& surface : body.outside) AddPrimitive(surface, piece, primitives);
    AddPrimitive(body.inside, piece, cracked > 0 ? hidden : primitives);
    if (!primitives.empty())
      file_.json["nodes"][node]["mesh"] =
          file_.AddFinished("meshes", {{"name", name}, {"primitives", std::move(primitives)}});
    if (hidden.empty()) continue;
    const int mesh = file_.AddFinished("meshes", {{"name", name + " inside"}, {"primitives", std::move(hidden)}});
    const int child = file_.Add("nodes", {{"name", name + " inside"}, {"mesh", mesh}, {"scale", {0, 0, 0}}});
    file_.json["nodes"][node]["children"].push_back(child);
    if (cracked < bake_.recording.sample_count()) clip_.Reveal(child, cracked);
  }
}

}  // namespace tumble::client
