#include "client/io/gltf/document.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <limits>
#include <optional>
#include <utility>

#include "client/io/gltf/check.h"
#include "client/io/gltf/container.h"
#include "client/io/gltf/uri.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

struct Surroundings {
  std::filesystem::path folder;
  bool allow_outside;
  std::optional<std::string_view> binary_chunk;
};

absl::Status About(const char* list, std::size_t index, const absl::Status& status) {
  return absl::InvalidArgumentError(absl::StrCat(list, "[", index, "]: ", status.message()));
}

absl::StatusOr<std::string> ReadUri(const std::string& uri, const Surroundings& around) {
  if (IsDataUri(uri)) return DecodeDataUri(uri);
  TUMBLE_TRY_ASSIGN(const std::filesystem::path path, ResolveUri(uri, around.folder, around.allow_outside));
  return ReadRegularFile(path);
}

absl::StatusOr<std::string> ReadBuffer(const Json& buffer, bool first, const Surroundings& around) {
  std::string bytes;
  if (buffer.contains("uri")) {
    TUMBLE_TRY_ASSIGN(bytes, ReadUri(buffer["uri"], around));
  } else if (first && around.binary_chunk) {
    bytes = *around.binary_chunk;
  } else if (!first && buffer.contains("extensions")) {
    return bytes;  // Room that a decompressor would fill.
  } else {
    return absl::InvalidArgumentError("has neither a uri nor a binary chunk; the file may be cut short");
  }
  const std::size_t size = buffer["byteLength"];
  if (bytes.size() < size) {
    return absl::InvalidArgumentError(absl::StrCat("is cut short: it has ", bytes.size(), " of its ", size, " bytes"));
  }
  bytes.resize(size);
  return bytes;
}

absl::Status ReadBuffers(const Surroundings& around, GltfDocument& document) {
  for (std::size_t i = 0; i < Member(document.json, "buffers").size(); ++i) {
    Json& buffer = document.json["buffers"][i];
    absl::StatusOr<std::string> bytes = ReadBuffer(buffer, i == 0, around);
    if (!bytes.ok()) return About("buffers", i, bytes.status());
    document.buffers.push_back(*std::move(bytes));
    buffer.erase("uri");
  }
  const Json& views = Member(document.json, "bufferViews");
  for (std::size_t i = 0; i < views.size(); ++i) {
    const std::size_t end = views[i].value("byteOffset", std::size_t{0}) + views[i]["byteLength"].get<std::size_t>();
    if (end > document.json["buffers"][views[i]["buffer"].get<std::size_t>()]["byteLength"]) {
      return About("bufferViews", i, absl::InvalidArgumentError("runs past the end of its buffer"));
    }
  }
  return absl::OkStatus();
}

// A bake reads no image, so one that is missing or remote does not stop it.
absl::Status FindImages(const Surroundings& around, GltfDocument& document) {
  const Json& images = Member(document.json, "images");
  for (std::size_t i = 0; i < images.size(); ++i) {
    const std::string uri = images[i].value("uri", "");
    if (uri.empty() || IsDataUri(uri) || IsRemoteUri(uri)) continue;
    const absl::StatusOr<std::filesystem::path> path = ResolveUri(uri, around.folder, around.allow_outside);
    if (!path.ok()) return About("images", i, path.status());
    document.image_files[static_cast<int>(i)] = *path;
  }
  return absl::OkStatus();
}

// tinygltf is shown no buffer or image, and so opens no file.
absl::Status ReadModel(GltfDocument& document) {
  Json shown = {{"asset", {{"version", "2.0"}}}};
  for (const char* key : {"scene", "scenes", "nodes", "meshes", "skins", "animations", "accessors", "bufferViews"}) {
    if (document.json.contains(key)) shown[key] = document.json[key];
  }
  for (Json& mesh : shown.emplace("meshes", Json::array()).first.value()) {
    for (Json& primitive : mesh["primitives"]) primitive.erase("indices");  // It refuses those of a compressed mesh.
  }
  const std::string text = shown.dump();
  std::string error;
  std::string warning;
  if (text.size() > std::numeric_limits<unsigned>::max() ||
      !tinygltf::TinyGLTF().LoadASCIIFromString(&document.model, &error, &warning, text.data(), text.size(), "")) {
    return absl::InvalidArgumentError(absl::StrCat("is not valid glTF: ", absl::StripAsciiWhitespace(error)));
  }
  for (std::size_t m = 0; m < document.model.meshes.size(); ++m) {
    std::vector<tinygltf::Primitive>& primitives = document.model.meshes[m].primitives;
    for (std::size_t p = 0; p < primitives.size(); ++p) {
      primitives[p].indices = document.json["meshes"][m]["primitives"][p].value("indices", -1);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<GltfDocument> ReadGltfDocument(std::string_view content, const std::filesystem::path& folder,
                                              bool allow_outside_files) {
  TUMBLE_TRY_ASSIGN(const GltfParts parts, IsGlb(content) ? SplitGlb(content) : GltfParts{content});
  const Surroundings around = {folder.empty() ? "." : folder, allow_outside_files, parts.binary};
  GltfDocument document;
  TUMBLE_TRY_ASSIGN(document.json, ParseGltfText(parts.text));
  TUMBLE_TRY(CheckGltf(document.json));
  TUMBLE_TRY(ReadBuffers(around, document));
  TUMBLE_TRY(FindImages(around, document));
  TUMBLE_TRY(ReadModel(document));
  return document;
}

}  // namespace tumble::client
