#include "server/store/extras.h"

#include <fcntl.h>

#include <cstring>
#include <string>
#include <utility>

#include "proto/common/checksum.h"
#include "proto/common/try.h"
#include "server/store/compression.h"

namespace tumble::server {
namespace {

constexpr std::size_t kLargestPart = std::size_t{2} << 20U;
constexpr std::size_t kMostUnflushed = std::size_t{1} << 18U;

// Before each part's zstd frame.
struct PartHead {
  std::uint32_t packed_size = 0;
  std::uint32_t size = 0;
  std::uint64_t checksum = 0;
};
static_assert(sizeof(PartHead) == 16);

std::uint64_t ChecksumOfPart(const FrameLayout& layout, int frame, int part, std::span<const std::byte> bytes) {
  return Checksum::Of(bytes, layout.salt + frame + (static_cast<std::uint64_t>(part) << 32U));
}

std::int64_t StartOffset(int frame) { return frame * std::int64_t{sizeof(std::int64_t)}; }

}  // namespace

ExtrasWriter::ExtrasWriter(FrameLayout layout, FrameEnd end, File data, File index)
    : layout_(std::move(layout)), data_(std::move(data)), index_(std::move(index)), flushed_(end) {}

absl::StatusOr<ExtrasWriter> ExtrasWriter::Open(const FrameLayout& layout, FrameEnd end) {
  TUMBLE_TRY_ASSIGN(File data, File::Open(layout.data, O_WRONLY | O_CREAT));
  TUMBLE_TRY_ASSIGN(File index, File::Open(layout.index, O_WRONLY | O_CREAT));
  TUMBLE_TRY(index.Truncate(StartOffset(end.frames)));
  TUMBLE_TRY(data.Truncate(end.data_bytes));
  return ExtrasWriter(layout, end, std::move(data), std::move(index));
}

absl::Status ExtrasWriter::Append(std::span<const v1::FrameChunk> parts) {
  const int frame = flushed_.frames + static_cast<int>(unflushed_starts_.size());
  unflushed_starts_.push_back(flushed_.data_bytes + std::ssize(unflushed_data_));
  for (int part = 0; part < std::ssize(parts); ++part) {
    const std::string message = parts[part].SerializeAsString();
    const std::span<const std::byte> bytes = std::as_bytes(std::span(message));
    const std::size_t start = unflushed_data_.size();
    unflushed_data_.resize(start + sizeof(PartHead));
    Compress(bytes, unflushed_data_);
    const PartHead head = {static_cast<std::uint32_t>(unflushed_data_.size() - start - sizeof(PartHead)),
                           static_cast<std::uint32_t>(bytes.size()), ChecksumOfPart(layout_, frame, part, bytes)};
    std::memcpy(&unflushed_data_[start], &head, sizeof head);
  }
  return unflushed_data_.size() >= kMostUnflushed ? Flush() : absl::OkStatus();
}

absl::Status ExtrasWriter::Flush() {
  TUMBLE_TRY(data_.Write(flushed_.data_bytes, unflushed_data_));
  TUMBLE_TRY(index_.Write(StartOffset(flushed_.frames), std::as_bytes(std::span(unflushed_starts_))));
  flushed_.data_bytes += std::ssize(unflushed_data_);
  flushed_.frames += static_cast<int>(unflushed_starts_.size());
  unflushed_data_.clear();
  unflushed_starts_.clear();
  return absl::OkStatus();
}

absl::Status ExtrasWriter::Sync(Durability durability) {
  TUMBLE_TRY(Flush());
  TUMBLE_TRY(data_.Sync(durability));
  return index_.Sync(durability);
}

std::int64_t ExtrasWriter::bytes() const { return flushed_.data_bytes + StartOffset(flushed_.frames); }

ExtrasReader::ExtrasReader(FrameLayout layout, File data, File index)
    : layout_(std::move(layout)), data_(std::move(data)), index_(std::move(index)) {}

absl::StatusOr<ExtrasReader> ExtrasReader::Open(const FrameLayout& layout) {
  TUMBLE_TRY_ASSIGN(File data, File::Open(layout.data, O_RDONLY));
  TUMBLE_TRY_ASSIGN(File index, File::Open(layout.index, O_RDONLY));
  return ExtrasReader(layout, std::move(data), std::move(index));
}

absl::StatusOr<v1::FrameChunk> ExtrasReader::Read(int frame, int part) {
  if (next_.frame != frame || next_.part > part) {
    std::int64_t start = 0;
    TUMBLE_TRY(index_.Read(StartOffset(frame), std::as_writable_bytes(std::span(&start, 1))));
    next_ = {frame, 0, start};
  }
  while (next_.part < part) TUMBLE_TRY(ReadNext().status());
  return ReadNext();
}

absl::StatusOr<v1::FrameChunk> ExtrasReader::ReadNext() {
  PartHead head;
  TUMBLE_TRY(data_.Read(next_.offset, std::as_writable_bytes(std::span(&head, 1))));
  if (head.packed_size > kLargestPart || head.size > kLargestPart) return Damaged(data_.path());
  std::vector<std::byte> packed(head.packed_size);
  std::vector<std::byte> bytes(head.size);
  const std::int64_t offset = next_.offset + std::int64_t{sizeof head};
  TUMBLE_TRY(data_.Read(offset, packed));
  v1::FrameChunk part;
  if (Decompress(packed, bytes) != bytes.size() ||
      ChecksumOfPart(layout_, next_.frame, next_.part, bytes) != head.checksum ||
      !part.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return Damaged(data_.path());
  }
  next_ = {next_.frame, next_.part + 1, offset + head.packed_size};
  return part;
}

absl::StatusOr<FrameEnd> ExtrasReader::Verify(int frames) {
  for (int frame = 0; frame < frames; ++frame) {
    for (int part = 0;; ++part) {
      TUMBLE_TRY_ASSIGN(const v1::FrameChunk chunk, Read(frame, part));
      if (std::cmp_greater_equal(chunk.first_body() + chunk.body_count(), layout_.body_count)) break;
    }
  }
  return FrameEnd{frames, next_.offset};
}

}  // namespace tumble::server
