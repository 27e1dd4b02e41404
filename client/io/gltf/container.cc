#include "client/io/gltf/container.h"

#include <absl/strings/str_cat.h>

#include <cstdint>
#include <cstring>
#include <limits>

namespace tumble::client {
namespace {

constexpr std::size_t kGlbHeader = 12;
constexpr std::size_t kChunkHeader = 8;
constexpr std::string_view kTextChunk = "JSON";
constexpr std::string_view kBinaryChunk("BIN\0", 4);
constexpr int kDeepestJson = 100;  // Copying and writing JSON recurse.

std::size_t WordAt(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  std::memcpy(&word, &bytes[offset], sizeof(word));
  return word;
}

std::string Word(std::size_t value) {
  const auto word = static_cast<std::uint32_t>(value);
  return {reinterpret_cast<const char*>(&word), sizeof(word)};
}

bool NestsTooDeep(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size() && depth <= kDeepestJson; ++i) {
    if (text[i] == '"') in_string = !in_string;
    if (in_string && text[i] == '\\') ++i;
    if (in_string) continue;
    if (text[i] == '[' || text[i] == '{') ++depth;
    if ((text[i] == ']' || text[i] == '}') && depth > 0) --depth;
  }
  return depth > kDeepestJson;
}

}  // namespace

bool IsGlb(std::string_view bytes) { return bytes.starts_with("glTF"); }

absl::StatusOr<GltfParts> SplitGlb(std::string_view bytes) {
  if (bytes.size() < kGlbHeader + kChunkHeader) return absl::InvalidArgumentError("is cut short inside its header");
  if (WordAt(bytes, 4) != 2) {
    return absl::InvalidArgumentError(absl::StrCat("is GLB version ", WordAt(bytes, 4), "; export it as glTF 2.0"));
  }
  if (WordAt(bytes, 8) > bytes.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("is cut short: it has ", bytes.size(), " of its ", WordAt(bytes, 8), " bytes"));
  }
  GltfParts parts;
  bytes = bytes.substr(0, WordAt(bytes, 8));
  for (std::size_t at = kGlbHeader; at + kChunkHeader <= bytes.size();) {
    const std::size_t size = WordAt(bytes, at);
    const std::string_view type = bytes.substr(at + 4, 4);
    const std::string_view data = bytes.substr(at + kChunkHeader, size);
    if (data.size() < size) return absl::InvalidArgumentError("is damaged: a chunk runs past the end of the file");
    if (at == kGlbHeader && type == kTextChunk) parts.text = data;
    if (type == kBinaryChunk && !parts.binary) parts.binary = data;
    at += kChunkHeader + size;
  }
  if (parts.text.empty()) return absl::InvalidArgumentError("is damaged: its first chunk is not JSON");
  return parts;
}

absl::StatusOr<Json> ParseGltfText(std::string_view text) {
  if (NestsTooDeep(text)) {
    return absl::InvalidArgumentError(absl::StrCat("has lists or objects more than ", kDeepestJson, " deep"));
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    std::string_view cause = error.what();
    cause = cause.substr(cause.find("] ") + 2);
    cause = cause.substr(0, cause.find("; last read"));  // That may be megabytes, of any bytes.
    return absl::InvalidArgumentError(
        absl::StrCat("is not glTF, or is cut short or damaged: ", std::string(cause.substr(0, 200))));
  }
}

absl::StatusOr<std::string> GlbOpening(std::string text, std::size_t binary_size) {
  text.resize((text.size() + 3) / 4 * 4, ' ');
  const std::size_t size = kGlbHeader + kChunkHeader + text.size() + (binary_size > 0 ? kChunkHeader + binary_size : 0);
  if (size > std::numeric_limits<std::uint32_t>::max()) {
    return absl::OutOfRangeError("a .glb file holds at most 4 GiB; write fewer frames, or .usda");
  }
  std::string opening = "glTF" + Word(2) + Word(size) + Word(text.size());
  opening.append(kTextChunk).append(text);
  if (binary_size > 0) opening.append(Word(binary_size)).append(kBinaryChunk);
  return opening;
}

}  // namespace tumble::client
