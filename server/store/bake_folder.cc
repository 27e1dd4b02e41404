#include "server/store/bake_folder.h"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <system_error>

#include "proto/common/try.h"
#include "server/store/blob.h"

namespace tumble::server {
namespace {

constexpr const char* kFrameData = "frames.data";
constexpr const char* kFrameIndex = "frames.index";
constexpr std::array kBlobNames = {"scene.binpb.zst", "checkpoint.zst", "outline.zst"};  // In the order of Blob.

}  // namespace

absl::Status BakeFolder::Create(std::string_view scene) const {
  TUMBLE_TRY(MakeFolder(path_, durability_));
  return Write(Blob::kScene, scene);
}

Path BakeFolder::PathOf(Blob blob) const { return path_ / kBlobNames[static_cast<int>(blob)]; }

absl::Status BakeFolder::Write(Blob blob, std::string_view content) const {
  return WriteBlob(PathOf(blob), content, durability_);
}

absl::StatusOr<std::string> BakeFolder::Read(Blob blob) const { return ReadBlob(PathOf(blob)); }

FrameLayout BakeFolder::Layout(const BakeRecord& bake) const {
  const std::uint64_t digest = std::strtoull(bake.scene_digest.substr(0, 16).c_str(), nullptr, 16);
  return {path_ / kFrameData, path_ / kFrameIndex, bake.body_count,
          digest + (static_cast<std::uint64_t>(bake.revision) << 48U)};
}

std::int64_t BakeFolder::Bytes() const {
  std::int64_t bytes = 0;
  for (const char* name : {kBlobNames[0], kBlobNames[1], kBlobNames[2], kFrameData, kFrameIndex}) {
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(path_ / name, error);
    if (!error) bytes += static_cast<std::int64_t>(size);
  }
  return bytes;
}

void BakeFolder::Discard(Blob blob) const { unlink(PathOf(blob).c_str()); }

void BakeFolder::DiscardAllButScene() const {
  Discard(Blob::kCheckpoint);
  Discard(Blob::kOutline);
  for (const char* name : {kFrameIndex, kFrameData}) unlink((path_ / name).c_str());
}

void BakeFolder::DiscardAll() const { RemoveTree(path_); }

}  // namespace tumble::server
