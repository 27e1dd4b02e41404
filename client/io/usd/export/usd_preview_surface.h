#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "client/io/gltf/document.h"
#include "client/io/usd/export/usd_output.h"

namespace tumble::client {

// Writes glTF materials as UsdPreviewSurface networks. Their images are saved in a folder beside the layer.
class PreviewSurfaceWriter {
 public:
  explicit PreviewSurfaceWriter(const UsdOutput& out) : out_(out), layer_(out.layer) {}

  // Fills the current prim, which is a Material. A painted mesh has its colour in displayColor.
  void Write(const Json& material, bool is_painted);

 private:
  using Rgba = std::array<double, 4>;

  // Writes the shaders of a glTF textureInfo. Returns the path of the one that reads the image, or an empty string if
  // there is no image.
  std::string Texture(const std::string& name, const Json& info, bool is_color, const Rgba& scale,
                      const Rgba& bias = {});

  // Each returns the path of the new shader's result.
  std::string Coordinates(const std::string& name, const Json& info);
  std::string Reader(const std::string& name, const std::string& type, const std::string& primvar);

  // Adds an input of the surface: one output of a texture if there is one, or else a value.
  void Input(const std::string& declaration, const std::string& texture, const char* output, const std::string& value);

  // The asset path of an image, or an empty string if it cannot be saved.
  const std::string& ImageAsset(int index);

  const UsdOutput& out_;
  UsdLayer& layer_;
  std::vector<std::string> inputs_;
  std::map<int, std::string> images_;
};

}  // namespace tumble::client
