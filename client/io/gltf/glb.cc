#include "client/io/gltf/glb.h"

#include <absl/strings/str_cat.h>

#include <cstdint>
#include <cstring>
#include <limits>

#include "solver/math/assert.h"

namespace tumble::client {
namespace {

constexpr std::size_t kGlbHeaderBytes = 12;
constexpr std::size_t kChunkHeaderBytes = 8;
constexpr std::string_view kTextChunk = "JSON";
constexpr std::string_view kBinaryChunk("BIN\0", 4);

std::size_t ReadUint32(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  std::memcpy(&word, &bytes[offset], sizeof(word));
  return word;
}

std::string EncodeUint32(std::size_t value) {
  const auto word = static_cast<std::uint32_t>(value);
  return {reinterpret_cast<const char*>(&word), sizeof(word)};
}

}  // namespace

bool IsGlb(std::string_view bytes) { return bytes.starts_with("glTF"); }

absl::StatusOr<GltfParts> SplitGlb(std::string_view bytes) {
  if (bytes.size() < kGlbHeaderBytes + kChunkHeaderBytes)
    return absl::InvalidArgumentError("is cut short inside its header");
  if (ReadUint32(bytes, 4) != 2) {
    return absl::InvalidArgumentError(absl::StrCat("is GLB version ", ReadUint32(bytes, 4), "; export it as glTF 2.0"));
  }
  if (ReadUint32(bytes, 8) > bytes.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("is cut short: it has ", bytes.size(), " of its ", ReadUint32(bytes, 8), " bytes"));
  }
  GltfParts parts;
  bytes = bytes.substr(0, ReadUint32(bytes, 8));
  for (std::size_t at = kGlbHeaderBytes; at + kChunkHeaderBytes <= bytes.size();) {
    const std::size_t size = ReadUint32(bytes, at);
    const std::string_view type = bytes.substr(at + 4, 4);
    const std::string_view data = bytes.substr(at + kChunkHeaderBytes, size);
    if (data.size() < size) return absl::InvalidArgumentError("is damaged: a chunk runs past the end of the file");
    if (at == kGlbHeaderBytes && type == kTextChunk) parts.text = data;
    if (type == kBinaryChunk && !parts.binary) parts.binary = data;
    at += kChunkHeaderBytes + size;
  }
  if (parts.text.empty()) return absl::InvalidArgumentError("is damaged: its first chunk is not JSON");
  return parts;
}

absl::StatusOr<std::string> GlbPrefix(std::string text, std::size_t binary_size) {
  TUMBLE_ASSERT(binary_size % 4 == 0);
  text.resize((text.size() + 3) / 4 * 4, ' ');
  const std::size_t size =
      kGlbHeaderBytes + kChunkHeaderBytes + text.size() + (binary_size > 0 ? kChunkHeaderBytes + binary_size : 0);
  if (size > std::numeric_limits<std::uint32_t>::max()) {
    return absl::OutOfRangeError("a .glb file holds at most 4 GiB; write fewer frames, or use .usdc");
  }
  std::string prefix = "glTF" + EncodeUint32(2) + EncodeUint32(size) + EncodeUint32(text.size());
  prefix.append(kTextChunk).append(text);
  if (binary_size > 0) prefix.append(EncodeUint32(binary_size)).append(kBinaryChunk);
  return prefix;
}

}  // namespace tumble::client
