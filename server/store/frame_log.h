// Writes and reads a bake's matrices. Each block of a frame is stored as a base record with all its bodies, plus a
// changes record with those that have moved since the base. Reading any block therefore takes at most two records, and
// bodies at rest are not written again. In a log, each sample of the bake counts as a frame.
#pragma once

#include <functional>

#include "server/store/log_files.h"
#include "tumble/types.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::server {

// The index has one entry for each block of each frame, ordered by frame. Offsets and sizes are in bytes.
struct IndexEntry {
  std::int64_t base_offset = 0;
  std::int64_t changes_offset = 0;
  std::uint32_t base_size = 0;
  std::uint32_t changes_size = 0;  // 0 if there is no changes record.
  std::uint64_t checksum = 0;      // Covers the block's matrices, its position in the index and the layout's salt.
};

class FrameWriter {
 public:
  explicit FrameWriter(LogWriter log);

  // `spins` has a message for each block, or is empty.
  absl::Status Append(std::span<const Matrix> matrices, std::span<const v1::Spins> spins = {});

  int frames() const { return frames_; }  // Includes the frames that the log already had.
  LogWriter& log() { return log_; }

 private:
  struct Block {
    IndexEntry entry;                   // The block's entry in the previous frame.
    std::vector<Matrix> previous;       // Its matrices in the previous frame. Empty before the first.
    std::vector<std::uint8_t> changed;  // 1 for each body that has moved since the base was written.
    std::int64_t repeats = 0;           // How many unchanged matrices were written again since the base.
    bool has_spins = false;             // Whether its latest record has any.
  };

  void WriteRecord(Block& block, std::span<const Matrix> matrices, const v1::Spins& spins);

  LogWriter log_;
  int frames_;
  std::vector<Block> blocks_;
};

// Reads frames in any order, even while a FrameWriter appends more. Open a new one after the log is truncated.
class FrameReader {
 public:
  explicit FrameReader(LogFiles files) : files_(std::move(files)) {}

  // Returns the matrices of one block, which stay valid until the next call. Fails with kDataLoss unless they are
  // exactly what was written for that frame and block.
  absl::StatusOr<std::span<const Matrix>> Read(int frame, int block);

  // These describe the block that was read last.
  const v1::Spins& spins() const { return spins_; }
  const IndexEntry& entry() const { return decoded_; }

  // The size to which the log could be truncated without losing anything that has been read.
  LogSize size_read() const { return size_read_; }

 private:
  absl::Status ApplyRecord(std::int64_t offset, std::uint32_t size);

  LogFiles files_;
  LogSize size_read_;
  IndexEntry decoded_;  // The entry that `matrices_` was decoded from.
  std::vector<Matrix> matrices_;
  v1::Spins spins_;
};

// Gets the matrices of each block in turn. An error ends the work.
using BlockVisitor = std::function<absl::Status(std::span<const Matrix>)>;

// Reads the first `frames` frames, and returns the size of the log up to their end.
absl::StatusOr<LogSize> VerifyFrames(const LogLayout& layout, int frames, const BlockVisitor& visit);

// Starts the log `to` with the first `frames` frames of another bake's, verifies them, and returns its size.
absl::StatusOr<LogSize> CopyFrames(LogFiles from, const LogLayout& to, int frames, const BlockVisitor& visit);

}  // namespace tumble::server
