#include "client/io/usd/export/usd_materials.h"

#include "client/io/gltf/scene_graph.h"
#include "client/io/usd/export/usd_preview_surface.h"
#include "client/io/usd/export/usd_text.h"

namespace tumble::client {
namespace {

// Describes one of Tumble's own looks as glTF would.
Json PlainMaterial(const Look& look) {
  const auto [red, green, blue] = look.color;
  return {{"alphaMode", look.is_see_through ? "BLEND" : "OPAQUE"},
          {"pbrMetallicRoughness",
           {{"baseColorFactor", {red, green, blue, 0.3}},
            {"metallicFactor", 0},
            {"roughnessFactor", look.is_see_through ? 0.05 : 0.7}}}};
}

}  // namespace

void UsdMaterials::Bind(const Look& look, const RenderMesh& mesh) {
  for (const auto& [purpose, path] : look.in_stage)
    out_.layer.Line("rel material:binding", purpose.empty() ? "" : ":", purpose, " = <", path, ">");
  if (!look.in_stage.empty()) return;
  const bool is_painted = std::ranges::count(mesh.attributes, "COLOR_0", &VertexAttribute::name) > 0;
  const std::string title = look.name.empty() ? "default" : look.name;
  const auto [entry, added] = bound_.try_emplace({title, look.in_source, is_painted});
  if (added) entry->second = {TakePrimName(title, names_), look};
  out_.layer.Line("rel material:binding = <", scope_, "/", entry->second.first, ">");
}

void UsdMaterials::Write() const {
  if (bound_.empty()) return;
  UsdLayer& layer = out_.layer;
  layer.Open("def Scope", scope_.substr(scope_.rfind('/') + 1));
  PreviewSurfaceWriter writer(out_);
  const GltfSceneGraph* source = out_.bake.input.source.get();
  if (source != nullptr && !source->document().shading.ok())
    out_.bake.warnings.push_back(
        absl::StrCat("the USD output has plain colours: ", source->document().shading.message()));
  for (const auto& [key, entry] : bound_) {
    const auto& [name, look] = entry;
    layer.Open("def Material", name, "displayName = " + UsdString(std::get<0>(key)));
    const bool is_own = source == nullptr || !look.in_source || !source->document().shading.ok();
    writer.Write(is_own ? PlainMaterial(look) : source->document().At("materials", *look.in_source), std::get<2>(key));
    layer.Close();
  }
  layer.Close();
}

}  // namespace tumble::client
