#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <vector>

#include "server/store/file.h"
#include "server/store/frame_format.h"

namespace tumble::server {

// Appends a bake's frames. After a failure, open another.
class FrameWriter {
 public:
  // Makes the files, or cuts them back to `end`.
  static absl::StatusOr<FrameWriter> Open(const FrameLayout& layout, FrameEnd end);

  absl::Status Append(std::span<const Matrix> matrices);

  // Lets a FrameReader see what was appended.
  absl::Status Flush();

  // Flushes, and gets the files' content onto the disk.
  absl::Status Sync(Durability durability);

  int frames() const { return frames_; }
  std::int64_t bytes() const { return data_bytes_ + index_bytes_; }  // Flushed.

 private:
  struct Block {
    IndexEntry entry;                // The last frame's.
    std::vector<Matrix> last;        // Empty before the first frame.
    std::vector<std::uint8_t> left;  // Whether each body has left its place in the base.
    std::int64_t repeats = 0;        // Matrices written again unchanged since the base.
  };

  FrameWriter(const FrameLayout& layout, FrameEnd end, File data, File index);

  void Update(Block& block, std::span<const Matrix> matrices);

  FrameLayout layout_;
  File data_;
  File index_;
  int frames_;
  std::int64_t data_bytes_;
  std::int64_t index_bytes_;
  std::vector<Block> blocks_;
  std::vector<std::byte> unflushed_data_;
  std::vector<IndexEntry> unflushed_entries_;
};

}  // namespace tumble::server
