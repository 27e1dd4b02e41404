#include "client/io/usd/usd_pieces.h"

#include <set>

#include "client/io/usd/usd_text.h"

namespace tumble::client {
namespace {

std::pair<std::string, std::optional<int>> UsdKeyOf(const Look& look) {
  return {look.name.empty() ? "default" : look.name, look.in_source};
}

std::string UsdTuples(std::span<const float> numbers, std::size_t width) {
  std::vector<std::string> tuples;
  for (std::size_t at = 0; at < numbers.size(); at += width)
    tuples.push_back(UsdTuple<float>(std::vector<double>(&numbers[at], &numbers[at] + width)));
  return "[" + absl::StrJoin(tuples, ", ") + "]";
}

}  // namespace

UsdPieces::UsdPieces(const FinishedBake& bake, std::span<const std::string> siblings) : bake_(bake) {
  while (std::ranges::find(siblings, scope_) != siblings.end()) scope_ += '_';
  for (const FracturedBody& body : bake.input.fractured) {
    cracked_.push_back(body.FirstCrackedSamples(bake.recording, bake.outcome));
    for (const FracturedBody::Surface& surface : body.outside) looks_[UsdKeyOf(surface.look)].second = &surface.look;
    looks_[UsdKeyOf(body.inside.look)].second = &body.inside.look;
  }
  std::vector<std::string> names;
  names.reserve(looks_.size());
  std::set<std::string> taken;
  for (const auto& entry : looks_) {
    std::string& name = names.emplace_back(entry.first.first);
    while (!taken.insert(name).second) name += '_';
  }
  names = PrimNames(names);
  for (std::size_t i = 0; auto& entry : looks_) entry.second.first = names[i++];
}

std::string UsdPieces::Materials() const {
  if (looks_.empty()) return "";
  std::string text = absl::StrCat("    def Scope \"", scope_, "\"\n    {\n");
  for (const auto& [key, entry] : looks_) {
    const auto& [name, look] = entry;
    absl::StrAppendFormat(&text, R"(        def Material "%s" (displayName = %s)
        {
            token outputs:surface.connect = </Bake/%s/%s/Shader.outputs:surface>
            def Shader "Shader"
            {
                uniform token info:id = "UsdPreviewSurface"
                color3f inputs:diffuseColor = %s
                float inputs:opacity = %s
                token outputs:surface
            }
        }
)",
                          name, UsdString(key.first), scope_, name, UsdTuple<float>(look->color),
                          look->is_see_through ? "0.3" : "1");
  }
  return text + "    }\n";
}

std::string UsdPieces::MeshText(const FracturedBody::Surface& surface, int piece, const std::string& name,
                                const std::string& more) const {
  const RenderMesh& mesh = surface.of_piece[piece];
  if (mesh.corners.empty()) return "";
  std::string text = absl::StrFormat(
      R"(        def Mesh "%s" (prepend apiSchemas = ["MaterialBindingAPI"])
        {
            rel material:binding = </Bake/%s/%s>
            color3f[] primvars:displayColor = [%s]
            uniform token subdivisionScheme = "none"
            float3[] extent = %s
            point3f[] points = %s
            int[] faceVertexCounts = [%s]
            int[] faceVertexIndices = [%s]
)",
      name, scope_, looks_.at(UsdKeyOf(surface.look)).first, UsdTuple<float>(surface.look.color),
      UsdExtent(mesh.points), UsdVectors(mesh.points),
      absl::StrJoin(std::vector<int>(mesh.corners.size() / 3, 3), ", "), absl::StrJoin(mesh.corners, ", "));
  for (const auto& [attribute, width] : mesh.attributes) {
    std::vector<float> values = mesh.ValuesOf(attribute);
    if (attribute == "NORMAL") absl::StrAppend(&text, "            normal3f[] normals = ", UsdTuples(values, 3), "\n");
    if (!attribute.starts_with("TEXCOORD_")) continue;
    for (std::size_t v = 1; v < values.size(); v += 2) values[v] = 1 - values[v];  // glTF's v runs down, and USD's up.
    const std::string set = attribute.substr(attribute.find('_') + 1);
    if (!std::ranges::all_of(set, absl::ascii_isdigit)) continue;
    absl::StrAppend(&text, "            texCoord2f[] primvars:st", set == "0" ? "" : set, " = ", UsdTuples(values, 2),
                    " (interpolation = \"vertex\")\n");
  }
  return absl::StrCat(text, more, "        }\n");
}

std::string UsdPieces::MeshesOf(int body) const {
  const std::vector<FracturedBody>& all = bake_.input.fractured;
  const auto after = std::ranges::upper_bound(all, body, {}, &FracturedBody::first);
  if (after == all.begin() || body >= (after - 1)->first + (after - 1)->size()) return "";
  const FracturedBody& whole = *(after - 1);
  std::string text;
  for (std::size_t i = 0; i < whole.outside.size(); ++i)
    text += MeshText(whole.outside[i], body - whole.first, i == 0 ? "outside" : absl::StrCat("outside", i), "");
  const int cracked = cracked_[after - 1 - all.begin()][body - whole.first];
  const int first = bake_.outcome.info.first_frame;
  std::string visibility;
  if (cracked == bake_.recording.sample_count()) {
    visibility = "            token visibility = \"invisible\"\n";
  } else if (cracked > 0) {
    visibility = absl::StrCat("            token visibility.timeSamples = {", first, ": \"invisible\", ",
                              UsdNumber(bake_.FrameAt(cracked)), ": \"inherited\"}\n");
  }
  return text + MeshText(whole.inside, body - whole.first, "inside", visibility);
}

}  // namespace tumble::client
