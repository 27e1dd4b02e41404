// A log is an append-only data file with an index file. A bake has one log for its matrices (frame_log.h), and may have
// a second for its velocities and impacts (recording_log.h). docs/internals/store.md describes both formats.
#pragma once

#include <fcntl.h>

#include <algorithm>
#include <vector>

#include "server/store/file.h"

namespace tumble::server {

inline constexpr int kBlockBodies = 8192;  // Frames are divided into blocks of this many bodies: 1 MiB of matrices.

// What the writer and the readers of a log must agree on.
struct LogLayout {
  Path data;
  Path index;
  int body_count = 0;
  std::uint64_t salt = 0;  // Added to every checksum's seed, so that another bake's data fails its checksums.

  // A frame with no bodies has one empty block.
  int BlockCount() const { return std::max(1, (body_count + kBlockBodies - 1) / kBlockBodies); }
  int BodiesIn(int block) const { return std::min(kBlockBodies, body_count - block * kBlockBodies); }
};

// The sizes of a log's two files, in bytes.
struct LogSize {
  std::int64_t data = 0;
  std::int64_t index = 0;

  std::int64_t total() const { return data + index; }
};

// A log that is open for reading.
struct LogFiles {
  static absl::StatusOr<LogFiles> Open(const LogLayout& layout, const OpenReadable& open = OpenLocal);

  LogLayout layout;
  std::unique_ptr<Readable> data;
  std::unique_ptr<Readable> index;
};

// Appends to a log through buffers. It must not be used again after a failure.
class LogWriter {
 public:
  // Creates the files, or truncates them to `keep`.
  static absl::StatusOr<LogWriter> Open(const LogLayout& layout, LogSize keep);

  // Append data to this buffer first, and then add the index entry that points to it.
  std::vector<std::byte>& data_buffer() { return data_buffer_; }
  absl::Status AddIndexEntry(std::span<const std::byte> entry);

  absl::Status Flush();                      // Makes everything appended so far visible to readers.
  absl::Status Sync(Durability durability);  // Flushes, and waits until the files are on disk.

  // Includes what is still in the buffers.
  LogSize size() const {
    return {flushed_.data + std::ssize(data_buffer_), flushed_.index + std::ssize(index_buffer_)};
  }
  const LogLayout& layout() const { return layout_; }

 private:
  LogWriter(LogLayout layout, File data, File index, LogSize size)
      : layout_(std::move(layout)), data_(std::move(data)), index_(std::move(index)), flushed_(size) {}

  LogLayout layout_;
  File data_;
  File index_;
  LogSize flushed_;
  std::vector<std::byte> data_buffer_;
  std::vector<std::byte> index_buffer_;
};

}  // namespace tumble::server
