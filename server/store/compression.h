// zstd compression, of buffers and of whole files.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "server/store/file.h"

struct ZSTD_DCtx_s;

namespace tumble::server {

// Appends `bytes` to `packed` as one zstd frame, with zstd's own checksum.
void Compress(std::span<const std::byte> bytes, std::vector<std::byte>& packed);

// Decompresses one zstd frame into `output`, and returns its size. Returns nothing if it is damaged or does not fit.
std::optional<std::size_t> Decompress(std::span<const std::byte> packed, std::span<std::byte> output);

// Returns one zstd frame that may refer to `prefix`, as `zstd --patch-from` does. The prefix may be empty.
std::vector<std::byte> CompressAfter(std::string_view prefix, std::string_view content);

// Returns the content of a file that is one zstd frame. Fails with kDataLoss if it is damaged, or needs another prefix.
absl::StatusOr<std::string> ReadCompressedFile(const Path& path, std::string_view prefix = {},
                                               const OpenReadable& open = OpenLocal);

// Reads a file that is one zstd frame, in bounded memory. The checksum is verified only when done() becomes true.
class CompressedFileReader {
 public:
  // `prefix` must outlive the reader.
  static absl::StatusOr<CompressedFileReader> Open(const Path& path, std::string_view prefix = {},
                                                   const OpenReadable& open = OpenLocal);

  // Appends up to 1 MiB to `content`. Fails with kDataLoss if the file is damaged.
  absl::Status ReadMore(std::string& content);
  bool done() const { return done_; }

 private:
  CompressedFileReader(std::unique_ptr<Readable> file, std::int64_t size);

  std::unique_ptr<Readable> file_;
  std::int64_t size_;
  std::int64_t offset_ = 0;
  std::shared_ptr<ZSTD_DCtx_s> context_;
  bool done_ = false;
};

}  // namespace tumble::server
