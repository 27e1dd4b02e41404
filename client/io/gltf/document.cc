#include "client/io/gltf/document.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <optional>
#include <system_error>
#include <utility>

#include "client/io/common/files.h"
#include "client/io/gltf/extensions.h"
#include "client/io/gltf/glb.h"
#include "proto/common/try.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

namespace fs = std::filesystem;

constexpr absl::string_view kFileScheme = "file:///";

std::string DecodePercents(absl::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 2 < text.size() && absl::ascii_isxdigit(text[i + 1]) &&
        absl::ascii_isxdigit(text[i + 2])) {
      decoded += absl::HexStringToBytes(text.substr(i + 1, 2));
      i += 2;
    } else {
      decoded += text[i] == '\\' ? '/' : text[i];  // Some Windows programs write backslashes.
    }
  }
  return decoded;
}

bool IsDataUri(const std::string& uri) { return absl::StartsWithIgnoreCase(uri, "data:"); }

bool IsRemoteUri(const std::string& uri) {
  const std::size_t slash = uri.find('/');
  const bool has_host = slash != std::string::npos && uri.compare(slash, 2, "//") == 0;
  return has_host && (slash == 0 || uri[slash - 1] == ':') && !absl::StartsWithIgnoreCase(uri, kFileScheme) &&
         !IsDataUri(uri);
}

absl::StatusOr<std::string> DecodeDataUri(const std::string& uri) {
  constexpr std::string_view kMark = ";base64,";
  const std::size_t mark = uri.find(kMark);
  std::string bytes;
  if (mark == std::string::npos || !absl::Base64Unescape(absl::string_view(uri).substr(mark + kMark.size()), &bytes)) {
    return absl::InvalidArgumentError("is not valid base64");
  }
  return bytes;
}

// Returns the file that a URI names, with symbolic links resolved. The file need not exist. Fails if it is outside
// `folder`, unless that is allowed. Nothing is ever downloaded.
absl::StatusOr<fs::path> ResolveUri(const std::string& uri, const fs::path& folder, bool allow_outside) {
  if (IsRemoteUri(uri)) {
    return absl::InvalidArgumentError(Quote(uri) +
                                      " is on the network, and Tumble never downloads files; use a local copy");
  }
  const std::size_t skip = absl::StartsWithIgnoreCase(uri, kFileScheme) ? kFileScheme.size() - 1 : 0;
  const std::string name = DecodePercents(absl::string_view(uri).substr(skip));
  std::error_code error;
  const fs::path root = fs::canonical(folder, error);
  fs::path path = error ? fs::path() : fs::weakly_canonical(root / name, error);
  if (error || name.find('\0') != std::string::npos) {
    return absl::InvalidArgumentError(Quote(uri) + " is not a valid path" + (error ? ": " + error.message() : ""));
  }
  if (!allow_outside && std::ranges::mismatch(root, path).in1 != root.end()) {
    return absl::InvalidArgumentError(
        Quote(uri) + " is outside this file's folder; if you trust the file, add --allow-outside-files");
  }
  return path;
}

// The places that a document's buffers and images can come from.
struct DataSources {
  fs::path folder;
  bool allow_outside;
  std::optional<std::string_view> binary_chunk;
};

absl::Status ErrorIn(const char* list, std::size_t index, const absl::Status& status) {
  return absl::InvalidArgumentError(absl::StrCat(list, "[", index, "]: ", status.message()));
}

absl::StatusOr<std::string> ReadUri(const std::string& uri, const DataSources& sources) {
  if (IsDataUri(uri)) return DecodeDataUri(uri);
  TUMBLE_TRY_ASSIGN(const fs::path path, ResolveUri(uri, sources.folder, sources.allow_outside));
  return ReadLinkedFile(path);
}

absl::StatusOr<std::string> ReadBuffer(const Json& buffer, bool is_first, const DataSources& sources) {
  std::string bytes;
  if (buffer.contains("uri")) {
    TUMBLE_TRY_ASSIGN(bytes, ReadUri(buffer["uri"], sources));
  } else if (is_first && sources.binary_chunk) {
    bytes = *sources.binary_chunk;
  } else if (!is_first && buffer.contains("extensions")) {
    return bytes;  // A placeholder for the views that meshopt has compressed.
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

absl::Status ReadBuffers(const DataSources& sources, GltfDocument& document) {
  for (std::size_t i = 0; i < Member(document.json, "buffers").size(); ++i) {
    Json& buffer = document.json["buffers"][i];
    absl::StatusOr<std::string> bytes = ReadBuffer(buffer, i == 0, sources);
    if (!bytes.ok()) return ErrorIn("buffers", i, bytes.status());
    document.buffers.push_back(*std::move(bytes));
    buffer.erase("uri");
  }
  const Json& views = Member(document.json, "bufferViews");
  for (std::size_t i = 0; i < views.size(); ++i) {
    const std::size_t end = views[i].value("byteOffset", std::size_t{0}) + views[i]["byteLength"].get<std::size_t>();
    if (end > document.json["buffers"][views[i]["buffer"].get<std::size_t>()]["byteLength"]) {
      return ErrorIn("bufferViews", i, absl::InvalidArgumentError("runs past the end of its buffer"));
    }
  }
  return absl::OkStatus();
}

// Images are only needed to write the file again, so one that is missing or remote is not an error.
absl::Status FindImages(const DataSources& sources, GltfDocument& document) {
  const Json& images = Member(document.json, "images");
  for (std::size_t i = 0; i < images.size(); ++i) {
    const std::string uri = images[i].value("uri", "");
    if (uri.empty() || IsDataUri(uri) || IsRemoteUri(uri)) continue;
    const absl::StatusOr<fs::path> path = ResolveUri(uri, sources.folder, sources.allow_outside);
    if (!path.ok()) return ErrorIn("images", i, path.status());
    document.image_files[static_cast<int>(i)] = *path;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ImageBytes(const GltfDocument& document, int index) {
  const Json& image = document.At("images", index);
  if (document.image_files.contains(index)) return ReadLinkedFile(document.image_files.at(index));
  if (IsDataUri(image.value("uri", ""))) return DecodeDataUri(image["uri"]);
  if (!image.contains("bufferView")) return absl::InvalidArgumentError("it is not a local file");
  TUMBLE_TRY_ASSIGN(const std::string_view bytes, ViewBytes(document, image["bufferView"]));
  return std::string(bytes);
}

const char* ImageType(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG")) return "png";
  if (bytes.starts_with("\xFF\xD8\xFF")) return "jpeg";
  if (bytes.starts_with("RIFF") && bytes.size() > 12 && bytes.substr(8, 4) == "WEBP") return "webp";
  return bytes.starts_with("\xABKTX 20") ? "ktx2" : nullptr;
}

absl::StatusOr<Json> ParseGltfText(std::string_view text) {
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    std::string_view cause = error.what();
    cause = cause.substr(cause.find("] ") + 2);          // Drops the name of the exception.
    cause = cause.substr(0, cause.find("; last read"));  // The rest quotes the input, and can be megabytes of binary.
    return absl::InvalidArgumentError("is not glTF, or is cut short or damaged: " + std::string(cause.substr(0, 200)));
  }
}

}  // namespace

absl::StatusOr<GltfDocument> ReadGltfDocument(std::string_view content, const fs::path& folder,
                                              bool allow_outside_files) {
  TUMBLE_TRY_ASSIGN(const GltfParts parts, IsGlb(content) ? SplitGlb(content) : GltfParts{content});
  const DataSources sources = {folder.empty() ? "." : folder, allow_outside_files, parts.binary};
  GltfDocument document;
  TUMBLE_TRY_ASSIGN(document.json, ParseGltfText(parts.text));
  TUMBLE_TRY(CheckGltf(document.json));
  TUMBLE_TRY(CheckRequiredExtensions(document.json));
  TUMBLE_TRY(ResolvePointers(document.json));
  document.shading = CheckShading(document.json);
  TUMBLE_TRY(ReadBuffers(sources, document));
  TUMBLE_TRY(FindImages(sources, document));
  Decompress(document);
  TUMBLE_TRY(ExpandInstances(document));
  return document;
}

absl::StatusOr<std::string_view> ViewBytes(const GltfDocument& document, int index) {
  if (const auto decoded = document.meshopt_views.find(index); decoded != document.meshopt_views.end()) {
    if (decoded->second.ok()) return *decoded->second;
    return ErrorIn("bufferViews", index, decoded->second.status());
  }
  const Json& view = document.At("bufferViews", index);
  const std::string_view buffer = document.buffers[view["buffer"].get<std::size_t>()];
  if (buffer.empty()) return ErrorIn("bufferViews", index, absl::InvalidArgumentError("its buffer has no data"));
  return buffer.substr(view.value("byteOffset", std::size_t{0}), view["byteLength"]);
}

absl::StatusOr<Image> ReadImage(const GltfDocument& document, int index) {
  TUMBLE_TRY_ASSIGN(std::string bytes, ImageBytes(document, index));
  if (const char* type = ImageType(bytes)) return Image{std::move(bytes), type};
  const auto file = document.image_files.find(index);
  return absl::InvalidArgumentError(
      (file == document.image_files.end() ? "it" : Quote(file->second.filename().string())) +
      " is not PNG, JPEG, WebP or KTX2");
}

absl::StatusOr<std::string> ReadLinkedFile(const fs::path& path) {
  std::error_code ignored;  // ReadWholeFile() reports a missing file.
  absl::StatusOr<std::string> bytes =
      fs::is_other(path, ignored) ? absl::InvalidArgumentError("is not a regular file") : ReadWholeFile(path);
  if (bytes.ok()) return bytes;
  return absl::InvalidArgumentError(absl::StrCat(Quote(path.filename().string()), " ", bytes.status().message()));
}

}  // namespace tumble::client
