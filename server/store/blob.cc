#include "server/store/blob.h"

#include <fcntl.h>
#include <zstd.h>

#include <algorithm>
#include <new>
#include <utility>
#include <vector>

#include "proto/common/try.h"
#include "server/store/compression.h"

namespace tumble::server {
namespace {

constexpr std::int64_t kPackedPart = std::int64_t{1} << 17U;
constexpr std::size_t kPart = std::size_t{1} << 20U;

}  // namespace

absl::Status WriteBlob(const Path& path, std::string_view content, Durability durability) {
  std::vector<std::byte> packed;
  Compress(std::as_bytes(std::span(content)), packed);
  return ReplaceFile(path, packed, durability);
}

absl::StatusOr<std::string> ReadBlob(const Path& path) {
  TUMBLE_TRY_ASSIGN(BlobReader reader, BlobReader::Open(path));
  std::string content;
  while (!reader.done()) TUMBLE_TRY(reader.ReadMore(content));
  return content;
}

BlobReader::BlobReader(File file, std::int64_t size)
    : file_(std::move(file)), size_(size), context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (context_ == nullptr) throw std::bad_alloc();
}

absl::StatusOr<BlobReader> BlobReader::Open(const Path& path) {
  TUMBLE_TRY_ASSIGN(File file, File::Open(path, O_RDONLY));
  TUMBLE_TRY_ASSIGN(const std::int64_t size, file.Size());
  return BlobReader(std::move(file), size);
}

absl::Status BlobReader::ReadMore(std::string& content) {
  std::vector<std::byte> packed(std::min(kPackedPart, size_ - offset_));
  TUMBLE_TRY(file_.Read(offset_, packed));
  const std::size_t start = content.size();
  content.resize(start + kPart);
  ZSTD_inBuffer input = {packed.data(), packed.size(), 0};
  ZSTD_outBuffer output = {content.data(), content.size(), start};
  const std::size_t wanted = ZSTD_decompressStream(context_.get(), &output, &input);
  content.resize(output.pos);
  offset_ += static_cast<std::int64_t>(input.pos);
  done_ = wanted == 0;
  const bool sound = done_ ? offset_ == size_ : ZSTD_isError(wanted) == 0 && (input.pos > 0 || output.pos > start);
  return sound ? absl::OkStatus() : Damaged(file_.path());
}

}  // namespace tumble::server
