#include "server/store/compression.h"

#include <zstd.h>

#include <algorithm>
#include <bit>
#include <new>

#include "proto/common/try.h"

namespace tumble::server {
namespace {

constexpr int kCompressionLevel = 1;  // Mantissas are noise, so a higher level gains little.

// Base-2 logarithms of how far back, in bytes, a match may lie.
constexpr int kMinWindowLog = 10;
constexpr int kNearWindowLog = 18;
constexpr int kMaxWindowLog = 30;

// Creating a context costs more than compressing a small frame, so each thread keeps one.
template <class Context, Context* (*kCreate)(), std::size_t (*kFree)(Context*)>
Context* ThreadContext() {
  thread_local std::unique_ptr<Context, decltype(kFree)> context(nullptr, kFree);
  if (context == nullptr) context.reset(kCreate());
  if (context == nullptr) throw std::bad_alloc();
  return context.get();
}

void CompressWith(ZSTD_CCtx* context, std::span<const std::byte> bytes, std::vector<std::byte>& packed) {
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  const std::size_t start = packed.size();
  const std::size_t capacity = ZSTD_compressBound(bytes.size());
  packed.resize(start + capacity);
  const std::size_t size = ZSTD_compress2(context, &packed[start], capacity, bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // With this capacity, only an allocation can fail.
  packed.resize(start + size);
}

}  // namespace

void Compress(std::span<const std::byte> bytes, std::vector<std::byte>& packed) {
  auto* context = ThreadContext<ZSTD_CCtx, ZSTD_createCCtx, ZSTD_freeCCtx>();
  ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, kCompressionLevel);
  CompressWith(context, bytes, packed);
}

std::vector<std::byte> CompressAfter(std::string_view prefix, std::string_view content) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (context == nullptr) throw std::bad_alloc();
  if (!prefix.empty()) {
    const auto window = static_cast<int>(std::bit_width(std::max(prefix.size(), content.size())));
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_windowLog, std::clamp(window + 1, kMinWindowLog, kMaxWindowLog));
    // The default level, 3, finds matches only within about a megabyte.
    if (window > kNearWindowLog) ZSTD_CCtx_setParameter(context.get(), ZSTD_c_enableLongDistanceMatching, 1);
    ZSTD_CCtx_refPrefix(context.get(), prefix.data(), prefix.size());
  }
  std::vector<std::byte> packed;
  CompressWith(context.get(), std::as_bytes(std::span(content)), packed);
  return packed;
}

absl::StatusOr<std::string> ReadCompressedFile(const Path& path, std::string_view prefix, const OpenReadable& open) {
  TUMBLE_TRY_ASSIGN(CompressedFileReader reader, CompressedFileReader::Open(path, prefix, open));
  std::string content;
  while (!reader.done()) TUMBLE_TRY(reader.ReadMore(content));
  return content;
}

std::optional<std::size_t> Decompress(std::span<const std::byte> packed, std::span<std::byte> output) {
  auto* context = ThreadContext<ZSTD_DCtx, ZSTD_createDCtx, ZSTD_freeDCtx>();
  const std::size_t size = ZSTD_decompressDCtx(context, output.data(), output.size(), packed.data(), packed.size());
  return ZSTD_isError(size) != 0 ? std::nullopt : std::optional(size);
}

CompressedFileReader::CompressedFileReader(std::unique_ptr<Readable> file, std::int64_t size)
    : file_(std::move(file)), size_(size), context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (context_ == nullptr) throw std::bad_alloc();
}

absl::StatusOr<CompressedFileReader> CompressedFileReader::Open(const Path& path, std::string_view prefix,
                                                                const OpenReadable& open) {
  TUMBLE_TRY_ASSIGN(std::unique_ptr<Readable> file, open(path));
  TUMBLE_TRY_ASSIGN(const std::int64_t size, file->Size());
  CompressedFileReader reader(std::move(file), size);
  if (!prefix.empty()) {
    ZSTD_DCtx_setParameter(reader.context_.get(), ZSTD_d_windowLogMax, kMaxWindowLog);
    ZSTD_DCtx_refPrefix(reader.context_.get(), prefix.data(), prefix.size());
  }
  return reader;
}

absl::Status CompressedFileReader::ReadMore(std::string& content) {
  constexpr std::int64_t kInputBytes = std::int64_t{128} << 10U;
  constexpr std::size_t kOutputBytes = std::size_t{1} << 20U;
  std::vector<std::byte> packed(std::min(kInputBytes, size_ - offset_));
  TUMBLE_TRY(file_->Read(offset_, packed));
  const std::size_t start = content.size();
  content.resize(start + kOutputBytes);
  ZSTD_inBuffer input = {packed.data(), packed.size(), 0};
  ZSTD_outBuffer output = {content.data(), content.size(), start};
  const std::size_t result = ZSTD_decompressStream(context_.get(), &output, &input);
  content.resize(output.pos);
  offset_ += static_cast<std::int64_t>(input.pos);
  done_ = result == 0;
  const bool intact = done_ ? offset_ == size_ : ZSTD_isError(result) == 0 && (input.pos > 0 || output.pos > start);
  return intact ? absl::OkStatus() : Damaged(file_->path());
}

}  // namespace tumble::server
