#include "server/store/bake_folder.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <system_error>

#include "proto/common/try.h"
#include "server/store/blob.h"

namespace tumble::server {
namespace {

constexpr std::array kLogNames = {"frames.index", "frames.data", "extras.index", "extras.data"};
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
  return {path_ / kLogNames[1], path_ / kLogNames[0], bake.body_count,
          digest + (static_cast<std::uint64_t>(bake.revision) << 48U)};
}

FrameLayout BakeFolder::ExtrasLayout(const BakeRecord& bake) const {
  return {path_ / kLogNames[3], path_ / kLogNames[2], bake.body_count, Layout(bake).salt};
}

std::int64_t BakeFolder::Bytes() const {
  std::int64_t bytes = 0;
  const auto count = [&](const char* name) {
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(path_ / name, error);
    if (!error) bytes += static_cast<std::int64_t>(size);
  };
  std::ranges::for_each(kBlobNames, count);
  std::ranges::for_each(kLogNames, count);
  return bytes;
}

void BakeFolder::Discard(Blob blob) const { unlink(PathOf(blob).c_str()); }

void BakeFolder::DiscardAllButScene() const {
  Discard(Blob::kCheckpoint);
  Discard(Blob::kOutline);
  for (const char* name : kLogNames) unlink((path_ / name).c_str());
}

void BakeFolder::DiscardAll() const { RemoveTree(path_); }

}  // namespace tumble::server
