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

// Where one bake's files are.
class BakeFolder {
 public:
  BakeFolder(Path path, Durability durability) : path_(std::move(path)), durability_(durability) {}

  // Makes the folder, with the scene in it.
  absl::Status Create(std::string_view scene) const;

  Path PathOf(Blob blob) const;
  absl::Status Write(Blob blob, std::string_view content) const;
  absl::StatusOr<std::string> Read(Blob blob) const;
  FrameLayout Layout(const BakeRecord& bake) const;
  FrameLayout ExtrasLayout(const BakeRecord& bake) const;

  // The size of its files.
  std::int64_t Bytes() const;

  // These do what they can. What is left only takes space.
  void Discard(Blob blob) const;
  void DiscardAllButScene() const;
  void DiscardAll() const;

  Durability durability() const { return durability_; }

 private:
  Path path_;
  Durability durability_;
};

}  // namespace tumble::server
