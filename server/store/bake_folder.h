#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "server/store/kept_checkpoints.h"
#include "server/store/log_files.h"
#include "server/store/records.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::server {

// The files that are written whole and never changed. Each is one zstd frame with a checksum.
enum class Blob : std::uint8_t { kScene, kCheckpoint, kMetadata };

const char* NameOf(Blob blob);
inline constexpr std::array kLogNames = {"frames.index", "frames.data", "extras.index", "extras.data"};

// The parts of a bake's result that are not per frame. They are stored in outline.zst.
struct BakeMetadata {
  std::shared_ptr<const v1::Header> header;  // Has every id.
  std::vector<v1::Break> breaks;
  std::shared_ptr<const v1::Summary> summary;  // Null unless the bake has succeeded.
};

// Returns the content of outline.zst, before compression.
absl::StatusOr<std::string> SerializeMetadata(const BakeMetadata& metadata);

// Names, reads and writes the files of one bake. It holds nothing open, so any thread may use it.
class BakeFolder {
 public:
  static constexpr const char* kRemovedSuffix = ".removed";

  BakeFolder(Path path, Durability durability) : path_(std::move(path)), durability_(durability) {}

  // Creates the folder, and writes the serialised scene into it.
  absl::Status Create(std::string_view scene) const;

  // A write replaces the file atomically. A read fails with kDataLoss if the file is missing or damaged.
  absl::Status Write(Blob blob, std::string_view content) const;
  absl::StatusOr<std::string> Read(Blob blob) const;
  absl::Status WriteMetadata(const BakeMetadata& metadata) const;
  absl::StatusOr<BakeMetadata> ReadMetadata(const OpenReadable& open = OpenLocal) const;

  Path PathOf(Blob blob) const;
  LogLayout FrameLog(const BakeRecord& bake) const;
  LogLayout RecordingLog(const BakeRecord& bake) const;
  DiskUsage Measure() const;

  // The subfolder that a repair writes to, so that the damaged files stay readable meanwhile.
  BakeFolder RepairFolder() const;

  // Replaces the damaged files with those of a finished repair. If that is interrupted, ResumeSwap() completes it.
  absl::Status SwapInRepair() const;
  absl::Status ResumeSwap() const;

  // These ignore errors, because a file that is left behind only wastes space.
  void Discard(Blob blob) const;
  void DiscardKeptCheckpoints() const;
  void DiscardAllButScene() const;
  void DiscardRepair() const;
  void DiscardAll() const;

  const Path& path() const { return path_; }
  Durability durability() const { return durability_; }

 private:
  Path path_;
  Durability durability_;
};

}  // namespace tumble::server
