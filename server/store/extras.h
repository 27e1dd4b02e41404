// What a bake records besides its matrices; see docs/internals/store.md. A frame's are a few *parts*, each a FrameChunk
// as it is streamed, less its frame, its time and its matrices.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <vector>

#include "server/store/file.h"
#include "server/store/frame_format.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::server {

inline constexpr int kPartImpacts = 8192;  // Under 1 MiB.

class ExtrasWriter {
 public:
  // Makes the files, or cuts them back to `end`. After a failure, open another.
  static absl::StatusOr<ExtrasWriter> Open(const FrameLayout& layout, FrameEnd end);

  // A frame's parts, in order.
  absl::Status Append(std::span<const v1::FrameChunk> parts);

  // As FrameWriter's.
  absl::Status Flush();
  absl::Status Sync(Durability durability);
  std::int64_t bytes() const;

 private:
  ExtrasWriter(FrameLayout layout, FrameEnd end, File data, File index);

  FrameLayout layout_;
  File data_;
  File index_;
  FrameEnd flushed_;
  std::vector<std::byte> unflushed_data_;
  std::vector<std::int64_t> unflushed_starts_;
};

// Fails with kDataLoss on anything that was not written for that very place.
class ExtrasReader {
 public:
  static absl::StatusOr<ExtrasReader> Open(const FrameLayout& layout);

  // Quickest in order.
  absl::StatusOr<v1::FrameChunk> Read(int frame, int part);

  // Reads all of the first `frames`, and returns where they end.
  absl::StatusOr<FrameEnd> Verify(int frames);

 private:
  struct Place {
    int frame = -1;
    int part = 0;
    std::int64_t offset = 0;
  };

  ExtrasReader(FrameLayout layout, File data, File index);

  absl::StatusOr<v1::FrameChunk> ReadNext();

  FrameLayout layout_;
  File data_;
  File index_;
  Place next_;
};

}  // namespace tumble::server
