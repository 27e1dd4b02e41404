#include "server/store/bake_folder.h"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "proto/common/try.h"
#include "server/store/blob.h"

namespace tumble::server {
namespace {

constexpr std::array kLogNames = {"frames.index", "frames.data", "extras.index", "extras.data"};
constexpr std::array kBlobNames = {"scene.binpb.zst", "checkpoint.zst", "outline.zst"};  // In the order of Blob.
constexpr const char* kRepairFolder = "repair";
constexpr const char* kRepairedFolder = "repaired";

const char* NameOf(Blob blob) { return kBlobNames[static_cast<int>(blob)]; }

std::int64_t OutputBytes(const Path& folder) {
  std::int64_t bytes = SizeOrZero(folder / NameOf(Blob::kCheckpoint)) + SizeOrZero(folder / NameOf(Blob::kOutline));
  for (const char* name : kLogNames) bytes += SizeOrZero(folder / name);
  return bytes;
}

}  // namespace

absl::Status BakeFolder::Create(std::string_view scene) const {
  TUMBLE_TRY(MakeFolder(path_, durability_));
  return Write(Blob::kScene, scene);
}

Path BakeFolder::PathOf(Blob blob) const { return path_ / NameOf(blob); }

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

Footprint BakeFolder::Measure() const {
  const Path repair = path_ / kRepairFolder;
  return {SizeOrZero(PathOf(Blob::kScene)), OutputBytes(path_), Exists(repair) ? OutputBytes(repair) : 0};
}

BakeFolder BakeFolder::RepairFolder() const { return {path_ / kRepairFolder, durability_}; }

// The first rename decides it. Frames and their index must change together, and no call renames two files at once.
absl::Status BakeFolder::SwapInRepair() const {
  TUMBLE_TRY(ResumeSwap());
  TUMBLE_TRY(Rename(path_ / kRepairFolder, path_ / kRepairedFolder));
  TUMBLE_TRY(SyncFolder(path_, durability_));
  return ResumeSwap();
}

absl::Status BakeFolder::ResumeSwap() const {
  const Path repaired = path_ / kRepairedFolder;
  if (!Exists(repaired)) return absl::OkStatus();
  const auto move_up = [&](const char* name) {
    return Exists(repaired / name) ? Rename(repaired / name, path_ / name) : absl::OkStatus();
  };
  for (const char* name : kLogNames) TUMBLE_TRY(move_up(name));
  TUMBLE_TRY(move_up(NameOf(Blob::kOutline)));
  TUMBLE_TRY(SyncFolder(path_, durability_));
  RemoveTree(repaired);
  return absl::OkStatus();
}

void BakeFolder::Discard(Blob blob) const { unlink(PathOf(blob).c_str()); }

void BakeFolder::DiscardAllButScene() const {
  Discard(Blob::kCheckpoint);
  Discard(Blob::kOutline);
  for (const char* name : kLogNames) unlink((path_ / name).c_str());
}

void BakeFolder::DiscardRepair() const { RemoveTree(path_ / kRepairFolder); }

// It is renamed first, so that a crash leaves no half of a bake to be adopted.
void BakeFolder::DiscardAll() const {
  if (!Exists(path_)) return;
  const Path removed = Path(path_).concat(kRemovedSuffix);
  RemoveTree(Rename(path_, removed).ok() ? removed : path_);
}

}  // namespace tumble::server
