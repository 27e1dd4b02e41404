#include "server/store/bake_folder.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/delimited_message_util.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "proto/common/try.h"
#include "server/store/compression.h"

namespace tumble::server {
namespace {

constexpr std::array kBlobNames = {"scene.binpb.zst", "checkpoint.zst", "outline.zst"};  // In the order of Blob.
constexpr const char* kRepairFolder = "repair";
constexpr const char* kRepairedFolder = "repaired";

std::int64_t OutputBytes(const Path& folder) {
  std::int64_t bytes = SizeOrZero(folder / NameOf(Blob::kCheckpoint)) + SizeOrZero(folder / NameOf(Blob::kMetadata));
  for (const char* name : kLogNames) bytes += SizeOrZero(folder / name);
  return bytes + TotalBytes(ListKept(folder));
}

}  // namespace

const char* NameOf(Blob blob) { return kBlobNames[static_cast<int>(blob)]; }

absl::Status BakeFolder::Create(std::string_view scene) const {
  TUMBLE_TRY(MakeFolder(path_, durability_));
  return Write(Blob::kScene, scene);
}

Path BakeFolder::PathOf(Blob blob) const { return path_ / NameOf(blob); }

absl::Status BakeFolder::Write(Blob blob, std::string_view content) const {
  std::vector<std::byte> packed;
  Compress(std::as_bytes(std::span(content)), packed);
  return ReplaceFile(PathOf(blob), packed, durability_);
}

absl::StatusOr<std::string> BakeFolder::Read(Blob blob) const { return ReadCompressedFile(PathOf(blob)); }

absl::StatusOr<std::string> SerializeMetadata(const BakeMetadata& metadata) {
  std::string bytes;
  const auto append = [&bytes](const google::protobuf::MessageLite& message) {
    google::protobuf::io::StringOutputStream stream(&bytes);
    return google::protobuf::util::SerializeDelimitedToZeroCopyStream(message, &stream);
  };
  v1::Breaks breaks;
  breaks.mutable_breaks()->Add(metadata.breaks.begin(), metadata.breaks.end());
  if (!append(*metadata.header) || !append(breaks) || (metadata.summary != nullptr && !append(*metadata.summary))) {
    return absl::InternalError("cannot serialise the bake's ids and summary");
  }
  return bytes;
}

absl::Status BakeFolder::WriteMetadata(const BakeMetadata& metadata) const {
  TUMBLE_TRY_ASSIGN(const std::string bytes, SerializeMetadata(metadata));
  return Write(Blob::kMetadata, bytes);
}

absl::StatusOr<BakeMetadata> BakeFolder::ReadMetadata(const OpenReadable& open) const {
  TUMBLE_TRY_ASSIGN(const std::string bytes, ReadCompressedFile(PathOf(Blob::kMetadata), {}, open));
  google::protobuf::io::ArrayInputStream stream(bytes.data(), static_cast<int>(bytes.size()));
  const auto parse = [&stream](google::protobuf::MessageLite& message) {
    return google::protobuf::util::ParseDelimitedFromZeroCopyStream(&message, &stream, nullptr);
  };
  const auto header = std::make_shared<v1::Header>();
  v1::Breaks breaks;
  if (!parse(*header) || !parse(breaks)) return Damaged(PathOf(Blob::kMetadata));
  const auto summary = std::make_shared<v1::Summary>();
  return BakeMetadata{header, {breaks.breaks().begin(), breaks.breaks().end()}, parse(*summary) ? summary : nullptr};
}

LogLayout BakeFolder::FrameLog(const BakeRecord& bake) const {
  const std::uint64_t digest = std::strtoull(bake.scene_digest.substr(0, 16).c_str(), nullptr, 16);
  return {path_ / kLogNames[1], path_ / kLogNames[0], bake.body_count,
          digest + (static_cast<std::uint64_t>(bake.revision) << 48U)};
}

LogLayout BakeFolder::RecordingLog(const BakeRecord& bake) const {
  return {path_ / kLogNames[3], path_ / kLogNames[2], bake.body_count, FrameLog(bake).salt};
}

DiskUsage BakeFolder::Measure() const {
  const Path repair = path_ / kRepairFolder;
  return {SizeOrZero(PathOf(Blob::kScene)), OutputBytes(path_), Exists(repair) ? OutputBytes(repair) : 0};
}

BakeFolder BakeFolder::RepairFolder() const { return {path_ / kRepairFolder, durability_}; }

// A log and its index must change together, but no system call renames two files at once. Renaming the repair's folder
// therefore commits the swap, and the files can be moved up at any later time.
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
  TUMBLE_TRY(move_up(NameOf(Blob::kMetadata)));
  TUMBLE_TRY(SyncFolder(path_, durability_));
  RemoveTree(repaired);
  return absl::OkStatus();
}

void BakeFolder::Discard(Blob blob) const { unlink(PathOf(blob).c_str()); }

void BakeFolder::DiscardKeptCheckpoints() const {
  for (const KeptCheckpoint& kept : ListKept(path_)) DiscardKept(path_, kept);
}

void BakeFolder::DiscardAllButScene() const {
  DiscardKeptCheckpoints();
  Discard(Blob::kCheckpoint);
  Discard(Blob::kMetadata);
  for (const char* name : kLogNames) unlink((path_ / name).c_str());
}

void BakeFolder::DiscardRepair() const { RemoveTree(path_ / kRepairFolder); }

// The folder is renamed first, so that a crash cannot leave a partly deleted bake for the next server to adopt.
void BakeFolder::DiscardAll() const {
  if (!Exists(path_)) return;
  const Path removed = Path(path_).concat(kRemovedSuffix);
  RemoveTree(Rename(path_, removed).ok() ? removed : path_);
}

}  // namespace tumble::server
