// A blob is a file that is written whole and never changed: one zstd frame, with its checksum.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "server/store/file.h"

struct ZSTD_DCtx_s;

namespace tumble::server {

absl::Status WriteBlob(const Path& path, std::string_view content, Durability durability);

// Fails with kDataLoss if it is missing or damaged.
absl::StatusOr<std::string> ReadBlob(const Path& path);

// Reads a blob in bounded memory. The content is known to be right only once done().
class BlobReader {
 public:
  static absl::StatusOr<BlobReader> Open(const Path& path);

  // Appends up to 1 MiB.
  absl::Status ReadMore(std::string& content);
  bool done() const { return done_; }

 private:
  BlobReader(File file, std::int64_t size);

  File file_;
  std::int64_t size_;
  std::int64_t offset_ = 0;
  std::shared_ptr<ZSTD_DCtx_s> context_;
  bool done_ = false;
};

}  // namespace tumble::server
