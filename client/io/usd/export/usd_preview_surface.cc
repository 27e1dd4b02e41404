#include "client/io/usd/export/usd_preview_surface.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "client/io/gltf/scene_graph.h"
#include "client/io/usd/export/usd_text.h"
#include "proto/common/checksum.h"

namespace tumble::client {
namespace {

// The values of a glTF sampler's `wrapS` and `wrapT`.
constexpr int kClampToEdge = 33071;
constexpr int kMirroredRepeat = 33648;

const char* WrapMode(const Json& sampler, const char* axis) {
  const int mode = sampler.value(axis, 0);
  return mode == kClampToEdge ? "clamp" : mode == kMirroredRepeat ? "mirror" : "repeat";
}

std::string Float(double value) { return UsdNumber<float>(value); }

}  // namespace

void PreviewSurfaceWriter::Write(const Json& material, bool is_painted) {
  const Json& pbr = Member(material, "pbrMetallicRoughness");
  const std::string mode = material.value("alphaMode", "OPAQUE");
  Rgba base = pbr.value("baseColorFactor", Rgba{1, 1, 1, 1});
  const double transmission = Extension(material, "KHR_materials_transmission").value("transmissionFactor", 0.0);
  base[3] = (mode == "OPAQUE" ? 1 : base[3]) * (1 - transmission);
  const std::string color = Texture("baseColor", Member(pbr, "baseColorTexture"), true, base);
  if (color.empty() && is_painted) {
    inputs_.push_back("color3f inputs:diffuseColor.connect = <" + Reader("displayColor", "float3", "displayColor") +
                      ">");
  } else {
    Input("color3f inputs:diffuseColor", color, "rgb", UsdTuple<float>(std::span(base).first(3)));
  }
  Input("float inputs:opacity", mode == "OPAQUE" ? "" : color, "a", Float(base[3]));
  if (mode == "MASK") Input("float inputs:opacityThreshold", "", "", Float(material.value("alphaCutoff", 0.5)));

  const double roughness = pbr.value("roughnessFactor", 1.0);
  const double metallic = pbr.value("metallicFactor", 1.0);
  const std::string both =
      Texture("metallicRoughness", Member(pbr, "metallicRoughnessTexture"), false, {1, roughness, metallic, 1});
  Input("float inputs:roughness", both, "g", Float(roughness));
  Input("float inputs:metallic", both, "b", Float(metallic));

  const Vec3 glow = ToVec3(material.value("emissiveFactor", Vector{})) *
                    Extension(material, "KHR_materials_emissive_strength").value("emissiveStrength", 1.0);
  Input("color3f inputs:emissiveColor",
        Texture("emissive", Member(material, "emissiveTexture"), true, {glow.x, glow.y, glow.z, 1}), "rgb",
        LengthSquared(glow) > 0 ? UsdTuple<float>(ListOf(glow)) : "");
  Input("normal3f inputs:normal",
        Texture("normal", Member(material, "normalTexture"), false, {2, 2, 2, 1}, {-1, -1, -1, 0}), "rgb", "");
  const Json& occlusion = Member(material, "occlusionTexture");
  const double strength = occlusion.value("strength", 1.0);
  Input("float inputs:occlusion", Texture("occlusion", occlusion, false, {strength, 1, 1, 1}, {1 - strength, 0, 0, 0}),
        "r", "");
  for (const auto& [input, extension, member] :
       {std::array{"ior", "KHR_materials_ior", "ior"},
        {"clearcoat", "KHR_materials_clearcoat", "clearcoatFactor"},
        {"clearcoatRoughness", "KHR_materials_clearcoat", "clearcoatRoughnessFactor"}}) {
    const Json& values = Extension(material, extension);
    if (values.contains(member)) Input(absl::StrCat("float inputs:", input), "", "", Float(values[member]));
  }

  layer_.Line("token outputs:surface.connect = <", layer_.path(), "/Shader.outputs:surface>");
  layer_.Open("def Shader", "Shader");
  layer_.Line(R"(uniform token info:id = "UsdPreviewSurface")");
  for (const std::string& input : std::exchange(inputs_, {})) layer_.Line(input);
  layer_.Line("token outputs:surface");
  layer_.Close();
}

void PreviewSurfaceWriter::Input(const std::string& declaration, const std::string& texture, const char* output,
                                 const std::string& value) {
  if (!value.empty()) inputs_.push_back(declaration + " = " + value);
  if (!texture.empty()) inputs_.push_back(absl::StrCat(declaration, ".connect = <", texture, ".outputs:", output, ">"));
}

std::string PreviewSurfaceWriter::Texture(const std::string& name, const Json& info, bool is_color, const Rgba& scale,
                                          const Rgba& bias) {
  if (info.empty()) return "";
  const GltfDocument& document = out_.bake.input.source->document();
  const Json& texture = document.At("textures", info["index"]);
  if (!texture.contains("source")) {
    out_.bake.warnings.push_back(absl::StrCat("textures[", info["index"].get<int>(),
                                              "] has no PNG or JPEG image, and is left out of the USD output"));
    return "";
  }
  const std::string& asset = ImageAsset(texture["source"]);
  if (asset.empty()) return "";
  const Json& sampler =
      texture.contains("sampler") ? document.At("samplers", texture["sampler"]) : Member(texture, "sampler");
  const std::string coordinates = Coordinates(name, info);
  layer_.Open("def Shader", name);
  layer_.Line(R"(uniform token info:id = "UsdUVTexture")");
  layer_.Line("asset inputs:file = ", UsdAsset(asset));
  layer_.Line("float2 inputs:st.connect = <", coordinates, ">");
  layer_.Line("token inputs:sourceColorSpace = ", is_color ? R"("sRGB")" : R"("raw")");
  for (const char* axis : {"wrapS", "wrapT"})
    layer_.Line("token inputs:", axis, " = ", UsdString(WrapMode(sampler, axis)));
  layer_.Line("float4 inputs:scale = ", UsdTuple<float>(scale));
  layer_.Line("float4 inputs:bias = ", UsdTuple<float>(bias));
  for (const char* channel : {"r", "g", "b", "a"}) layer_.Line("float outputs:", channel);
  layer_.Line("float3 outputs:rgb");
  layer_.Close();
  return layer_.path() + "/" + name;
}

std::string PreviewSurfaceWriter::Coordinates(const std::string& name, const Json& info) {
  const Json& transform = Extension(info, "KHR_texture_transform");
  const int set = transform.value("texCoord", info.value("texCoord", 0));
  std::string reader = Reader(name + "Coordinates", "float2", set == 0 ? "st" : absl::StrCat("st", set));
  if (transform.empty()) return reader;
  // glTF's v runs down from the top, and USD's runs up, so the transform is about another corner.
  const auto [u, v] = transform.value("offset", std::array{0.0, 0.0});
  const std::array scale = transform.value("scale", std::array{1.0, 1.0});
  const double angle = transform.value("rotation", 0.0);
  layer_.Open("def Shader", name + "Transform");
  layer_.Line(R"(uniform token info:id = "UsdTransform2d")");
  layer_.Line("float2 inputs:in.connect = <", reader, ">");
  layer_.Line("float2 inputs:scale = ", UsdTuple<float>(scale));
  layer_.Line("float inputs:rotation = ", Float(angle * 180 / std::numbers::pi));
  layer_.Line("float2 inputs:translation = ",
              UsdTuple<float>(std::array{u + std::sin(angle) * scale[1], 1 - v - std::cos(angle) * scale[1]}));
  layer_.Line("float2 outputs:result");
  layer_.Close();
  return absl::StrCat(layer_.path(), "/", name, "Transform.outputs:result");
}

std::string PreviewSurfaceWriter::Reader(const std::string& name, const std::string& type, const std::string& primvar) {
  layer_.Open("def Shader", name);
  layer_.Line("uniform token info:id = ", UsdString("UsdPrimvarReader_" + type));
  layer_.Line("string inputs:varname = ", UsdString(primvar));
  layer_.Line(type, " outputs:result");
  layer_.Close();
  return absl::StrCat(layer_.path(), "/", name, ".outputs:result");
}

// An image is named after a hash of its bytes. So saving one never changes what an earlier layer shows.
const std::string& PreviewSurfaceWriter::ImageAsset(int index) {
  const auto [known, added] = images_.try_emplace(index);
  if (!added) return known->second;
  const absl::StatusOr<Image> image = ReadImage(out_.bake.input.source->document(), index);
  if (!image.ok()) {
    out_.bake.warnings.push_back(
        absl::StrCat("images[", index, "] is left out of the USD output: ", image.status().message()));
    return known->second;
  }
  Checksum hash;
  hash.Add(std::as_bytes(std::span(image->bytes)));
  const std::string name = absl::StrCat("textures/", hash.Hex(), ".", image->type);
  const std::filesystem::path path = out_.path.parent_path() / name;
  std::error_code ignored;  // Writing the file reports a folder that is missing.
  std::filesystem::create_directory(path.parent_path(), ignored);
  layer_.Fail(WriteWholeFile(path, image->bytes));
  return known->second = "./" + name;
}

}  // namespace tumble::client
