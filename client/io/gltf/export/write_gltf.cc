// Writes a .gltf or .glb file, a block at a time.
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <functional>

#include "client/io/common/formats.h"
#include "client/io/gltf/export/gltf_builder.h"
#include "client/io/gltf/glb.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

// The values of a buffer view's `target`.
constexpr int kArrayBuffer = 34962;
constexpr int kElementArrayBuffer = 34963;

constexpr std::string_view kDataUri = "data:application/octet-stream;base64,";
constexpr std::uint64_t kBlockBytes = 1U << 20U;

// Places the accessor data after what the first buffer has, and returns the size of that buffer.
std::uint64_t PlaceViews(GltfBuilder& gltf) {
  using enum GltfBuilder::Use;
  PadToWord(gltf.buffers[0]);
  std::uint64_t size = gltf.buffers[0].size();
  for (const auto& [use, spool] : gltf.data) {
    Json& view = gltf.json["bufferViews"][gltf.views[use]];
    view.update({{"byteOffset", size}, {"byteLength", spool.size()}});
    const int width = use == kVertexPairs ? 2 : use == kVertices ? 3 : use == kVertexQuads ? 4 : 0;
    if (width > 0) view.update({{"target", kArrayBuffer}, {"byteStride", width * sizeof(float)}});
    if (use == kIndices) view["target"] = kElementArrayBuffer;
    size += spool.size();
  }
  return size;
}

// Builds the file, with all buffers but the first as data URIs. Returns the size of the first.
std::uint64_t Build(const FinishedBake& bake, const AtomicFile& file, GltfBuilder& gltf) {
  gltf.folder = file.path().parent_path();
  bake.input.source ? BuildFromSource(bake, gltf) : BuildFromShapes(bake, gltf);
  const std::uint64_t size = PlaceViews(gltf);
  if (size > 0) gltf.json["buffers"][0]["byteLength"] = size;
  for (std::size_t i = 1; i < gltf.buffers.size(); ++i) {
    if (!gltf.buffers[i].empty())
      gltf.json["buffers"][i]["uri"] = std::string(kDataUri) + absl::Base64Escape(gltf.buffers[i]);
  }
  return size;
}

// The text of an object or a list without its closing bracket, ready for one more item.
std::string Unclosed(const Json& value) {
  std::string text = value.dump();
  text.pop_back();
  return value.empty() ? text : text + ',';
}

// Returns the JSON without its closing brace, and empties it.
std::string TakeMembers(GltfBuilder& gltf) {
  std::string lists;
  for (auto& [name, list] : std::exchange(gltf.finished, {})) {
    absl::StrAppend(&lists, ",\"", name, "\":", Unclosed(gltf.json.value(name, Json::array())), list.text, "]");
    gltf.json.erase(name);
  }
  std::string text = std::exchange(gltf.json, {}).dump();
  text.pop_back();
  return text + lists;
}

absl::Status WriteFirstBuffer(const GltfBuilder& gltf, const std::function<absl::Status(std::string_view)>& write) {
  TUMBLE_TRY(write(gltf.buffers[0]));
  std::string block;
  for (const auto& [use, spool] : gltf.data) {
    for (std::uint64_t offset = 0; offset < spool.size(); offset += block.size()) {
      block.resize(std::min(kBlockBytes, spool.size() - offset));
      spool.Read(offset, block);
      TUMBLE_TRY(write(block));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteGltf(const FinishedBake& bake, AtomicFile& file) {
  GltfBuilder gltf;
  if (Build(bake, file, gltf) == 0) return file.Write(TakeMembers(gltf) + "}\n");
  const Json buffers = std::move(gltf.json["buffers"]);
  gltf.json.erase("buffers");
  TUMBLE_TRY(file.Write(TakeMembers(gltf)));
  TUMBLE_TRY(file.Write((R"(,"buffers":[)" + Unclosed(buffers[0]) + R"("uri":")").append(kDataUri)));
  std::string left;  // Base64 takes three bytes at a time.
  TUMBLE_TRY(WriteFirstBuffer(gltf, [&](std::string_view bytes) {
    const std::size_t whole = left.append(bytes).size() / 3 * 3;
    const std::string text = absl::Base64Escape(absl::string_view(left).substr(0, whole));
    left.erase(0, whole);
    return file.Write(text);
  }));
  TUMBLE_TRY(file.Write(absl::Base64Escape(left) + "\"}"));
  for (std::size_t i = 1; i < buffers.size(); ++i) TUMBLE_TRY(file.Write(',' + buffers[i].dump()));
  return file.Write("]}\n");
}

absl::Status WriteGlb(const FinishedBake& bake, AtomicFile& file) {
  GltfBuilder gltf;
  const std::uint64_t size = Build(bake, file, gltf);
  TUMBLE_TRY_ASSIGN(const std::string prefix, GlbPrefix(TakeMembers(gltf) + '}', size));
  TUMBLE_TRY(file.Write(prefix));
  return WriteFirstBuffer(gltf, [&file](std::string_view bytes) { return file.Write(bytes); });
}

}  // namespace tumble::client
