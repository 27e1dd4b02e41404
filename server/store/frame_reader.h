#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <vector>

#include "server/store/file.h"
#include "server/store/frame_format.h"

namespace tumble::server {

// Reads a bake's frames in any order, while a FrameWriter may append more. Once the files are cut back, open another.
class FrameReader {
 public:
  static absl::StatusOr<FrameReader> Open(const FrameLayout& layout);

  // The matrices of one block, valid until the next call. They are those that were written for that very place, or
  // this fails with kDataLoss.
  absl::StatusOr<std::span<const Matrix>> Read(int frame, int block);

  // The end of the last record that was needed so far.
  std::int64_t data_bytes() const { return data_bytes_; }

 private:
  FrameReader(FrameLayout layout, File data, File index);

  absl::Status Apply(std::int64_t offset, std::uint32_t size);

  FrameLayout layout_;
  File data_;
  File index_;
  std::int64_t data_bytes_ = 0;
  IndexEntry held_;  // What `matrices_` was made from.
  std::vector<Matrix> matrices_;
};

}  // namespace tumble::server
