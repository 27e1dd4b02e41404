#include "client/io/usd/export/usd_meshes.h"

#include "client/io/usd/export/usd_text.h"

namespace tumble::client {
namespace {

// The first `kept` of each `width` numbers.
std::string UsdElements(std::span<const float> numbers, std::size_t width, std::size_t kept) {
  std::string text = "[";
  for (std::size_t at = 0; at < numbers.size(); at += width) {
    if (at > 0) text += ", ";
    std::array<double, 4> element{};
    std::copy_n(&numbers[at], kept, element.begin());
    kept == 1 ? AppendUsdNumber<float>(element[0], text) : AppendUsdTuple<float>(std::span(element).first(kept), text);
  }
  return text + ']';
}

// How USD declares an attribute of glTF's. It is empty for one that is left out.
std::string DeclarationOf(const std::string& attribute) {
  if (attribute == "NORMAL") return "normal3f[] normals";
  if (attribute == "COLOR_0") return "color3f[] primvars:displayColor";
  const std::string set = attribute.substr(attribute.find('_') + 1);
  if (!attribute.starts_with("TEXCOORD_") || !std::ranges::all_of(set, absl::ascii_isdigit)) return "";
  return "texCoord2f[] primvars:st" + (set == "0" ? "" : set);
}

}  // namespace

void WriteMeshData(const UsdOutput& out, const RenderMesh& mesh, const Look* look, const Primvars& primvars) {
  UsdLayer& layer = out.layer;
  layer.Line(R"(uniform token subdivisionScheme = "none")");
  layer.Line("float3[] extent = ", UsdExtent(mesh.points, out.scale));
  layer.Line("point3f[] points = ", UsdVectors(mesh.points, out.scale));
  layer.Line("int[] faceVertexCounts = ", UsdIntegers(std::vector<int>(mesh.corners.size() / 3, 3)));
  layer.Line("int[] faceVertexIndices = ", UsdIntegers(mesh.corners));
  bool has_color = false;
  for (const auto& [name, width] : mesh.attributes) {
    const std::string declaration = primvars.contains(name) ? primvars.at(name) : DeclarationOf(name);
    if (declaration.empty()) continue;
    std::vector<float> values = mesh.ValuesOf(name);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (name.starts_with("TEXCOORD_") && i % 2 == 1) values[i] = 1 - values[i];  // glTF's v runs down, and USD's up.
      if (name == "COLOR_0" && i % width < 3 && look != nullptr)
        values[i] *= static_cast<float>(look->color[i % width]);
    }
    layer.Line(declaration, " = ", UsdElements(values, width, name == "COLOR_0" ? 3 : width),
               R"( (interpolation = "vertex"))");
    has_color = has_color || declaration.ends_with(":displayColor");
  }
  if (look == nullptr) return;
  if (!has_color) layer.Line("color3f[] primvars:displayColor = [", UsdTuple<float>(look->color), "]");
  if (look->is_double_sided) layer.Line("uniform bool doubleSided = 1");
}

void WritePointSamples(const UsdOutput& out, std::span<const int> samples,
                       const std::function<std::vector<Vec3>(int sample)>& points_at) {
  if (samples.empty()) return;
  std::vector<std::string> extents;
  out.layer.OpenSamples("point3f[] points");
  for (const int sample : samples) {
    const std::vector<Vec3> points = points_at(sample);
    out.layer.Sample(out.TimeCode(sample), UsdVectors(points, out.scale));
    extents.push_back(UsdExtent(points, out.scale));
  }
  out.layer.Close();
  out.layer.OpenSamples("float3[] extent");
  for (std::size_t i = 0; i < samples.size(); ++i) out.layer.Sample(out.TimeCode(samples[i]), extents[i]);
  out.layer.Close();
}

}  // namespace tumble::client
