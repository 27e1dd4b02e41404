#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "server/store/file.h"
#include "server/store/frame_format.h"
#include "server/store/records.h"

namespace tumble::server {

enum class Blob : std::uint8_t { kScene, kCheckpoint, kOutline };

// What a bake's files take, in bytes.
struct Footprint {
  std::int64_t scene = 0;
  std::int64_t output = 0;  // All that a run writes.
  std::int64_t repair = 0;

  std::int64_t total() const { return scene + output + repair; }
};

// Where one bake's files are.
class BakeFolder {
 public:
  static constexpr const char* kRemovedSuffix = ".removed";

  BakeFolder(Path path, Durability durability) : path_(std::move(path)), durability_(durability) {}

  // Makes the folder, with the scene in it.
  absl::Status Create(std::string_view scene) const;

  Path PathOf(Blob blob) const;
  absl::Status Write(Blob blob, std::string_view content) const;
  absl::StatusOr<std::string> Read(Blob blob) const;
  FrameLayout Layout(const BakeRecord& bake) const;
  FrameLayout ExtrasLayout(const BakeRecord& bake) const;
  Footprint Measure() const;

  // Where the bake is solved again, beside its damaged files.
  BakeFolder RepairFolder() const;

  // Puts a finished repair's files in place of the old. If this is cut short, ResumeSwap() does the rest.
  absl::Status SwapInRepair() const;
  absl::Status ResumeSwap() const;

  // These do what they can. What is left only takes space.
  void Discard(Blob blob) const;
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
