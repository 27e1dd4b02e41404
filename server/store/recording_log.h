// Writes and reads the velocities and impacts that a scene asks for in Settings.record. The files are extras.data and
// extras.index. A frame is stored as a sequence of parts, each a FrameChunk without its frame, time and matrices.
#pragma once

#include "server/store/log_files.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::server {

inline constexpr int kMaxImpactsPerPart = 8192;  // They take under 1 MiB.

// Appends the parts of the next frame.
absl::Status AppendRecording(std::span<const v1::FrameChunk> parts, LogWriter& log);

// Fails with kDataLoss unless a part is exactly what was written at that position.
class RecordingReader {
 public:
  explicit RecordingReader(LogFiles files) : files_(std::move(files)) {}

  // Reading the parts in order is fastest.
  absl::StatusOr<v1::FrameChunk> Read(int frame, int part);

  absl::StatusOr<std::vector<v1::FrameChunk>> ReadFrame(int frame);

  // Reads every part of the first `frames` frames, and returns the size of the log up to their end.
  absl::StatusOr<LogSize> Verify(int frames);

 private:
  struct Position {
    int frame = -1;
    int part = 0;
    std::int64_t offset = 0;  // In the data file, in bytes.
  };

  absl::StatusOr<v1::FrameChunk> ReadNext();

  LogFiles files_;
  Position next_;
};

}  // namespace tumble::server
