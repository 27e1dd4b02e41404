#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "tumble/scene.h"

namespace tumble::server {

// A bake's matrices, frame after frame, in a file with no name. It stands between the worker and the reader, so a slow
// reader costs disk instead of memory or a worker. One thread may append while another reads what is already there.
// Fails with kResourceExhausted when the disk is full.
class FrameLog {
 public:
  static absl::StatusOr<std::unique_ptr<FrameLog>> Create(const std::filesystem::path& folder);

  FrameLog(const FrameLog&) = delete;
  FrameLog& operator=(const FrameLog&) = delete;
  ~FrameLog();

  absl::Status Append(std::span<const Matrix> matrices);

  // `first` counts matrices from the start of the bake. Fills all of `bytes`.
  absl::Status Read(std::int64_t first, std::span<std::byte> bytes) const;

  // Gives back the space of the matrices before `end`, where the file system can.
  void DiscardBefore(std::int64_t end);

 private:
  explicit FrameLog(int file) : file_(file) {}

  int file_;
  std::int64_t discarded_bytes_ = 0;
};

}  // namespace tumble::server
