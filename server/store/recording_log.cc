#include "server/store/recording_log.h"

#include <cstring>

#include "proto/common/checksum.h"
#include "proto/common/try.h"
#include "server/store/compression.h"
#include "solver/math/assert.h"

namespace tumble::server {
namespace {

constexpr std::size_t kMaxPartBytes = std::size_t{2} << 20U;
constexpr std::int64_t kOffsetBytes = sizeof(std::int64_t);  // The index holds the offset of each frame's first part.

// Precedes each part's zstd frame in the data file.
struct PartHeader {
  std::uint32_t packed_size = 0;
  std::uint32_t size = 0;
  std::uint64_t checksum = 0;
};
static_assert(sizeof(PartHeader) == 16);

std::uint64_t ChecksumOfPart(const LogLayout& layout, int frame, int part, std::span<const std::byte> bytes) {
  return Checksum::Of(bytes, layout.salt + frame + (static_cast<std::uint64_t>(part) << 32U));
}

}  // namespace

absl::Status AppendRecording(std::span<const v1::FrameChunk> parts, LogWriter& log) {
  TUMBLE_ASSERT(std::ssize(parts) >= log.layout().BlockCount());
  const auto frame = static_cast<int>(log.size().index / kOffsetBytes);
  const std::int64_t offset = log.size().data;
  std::vector<std::byte>& buffer = log.data_buffer();
  for (int part = 0; part < std::ssize(parts); ++part) {
    const std::string message = parts[part].SerializeAsString();
    const std::span<const std::byte> bytes = std::as_bytes(std::span(message));
    const std::size_t start = buffer.size();
    buffer.resize(start + sizeof(PartHeader));
    Compress(bytes, buffer);
    const PartHeader header = {static_cast<std::uint32_t>(buffer.size() - start - sizeof(PartHeader)),
                               static_cast<std::uint32_t>(bytes.size()),
                               ChecksumOfPart(log.layout(), frame, part, bytes)};
    std::memcpy(&buffer[start], &header, sizeof header);
  }
  return log.AddIndexEntry(std::as_bytes(std::span(&offset, 1)));
}

absl::StatusOr<v1::FrameChunk> RecordingReader::Read(int frame, int part) {
  if (next_.frame != frame || next_.part > part) {
    std::int64_t offset = 0;
    TUMBLE_TRY(files_.index->Read(frame * kOffsetBytes, std::as_writable_bytes(std::span(&offset, 1))));
    next_ = {frame, 0, offset};
  }
  while (next_.part < part) TUMBLE_TRY(ReadNext().status());
  return ReadNext();
}

absl::StatusOr<v1::FrameChunk> RecordingReader::ReadNext() {
  PartHeader header;
  TUMBLE_TRY(files_.data->Read(next_.offset, std::as_writable_bytes(std::span(&header, 1))));
  if (header.packed_size > kMaxPartBytes || header.size > kMaxPartBytes) return Damaged(files_.data->path());
  std::vector<std::byte> packed(header.packed_size);
  std::vector<std::byte> bytes(header.size);
  const std::int64_t offset = next_.offset + std::int64_t{sizeof header};
  TUMBLE_TRY(files_.data->Read(offset, packed));
  v1::FrameChunk part;
  if (Decompress(packed, bytes) != bytes.size() ||
      ChecksumOfPart(files_.layout, next_.frame, next_.part, bytes) != header.checksum ||
      !part.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return Damaged(files_.data->path());
  }
  next_ = {next_.frame, next_.part + 1, offset + header.packed_size};
  return part;
}

absl::StatusOr<std::vector<v1::FrameChunk>> RecordingReader::ReadFrame(int frame) {
  std::vector<v1::FrameChunk> parts;
  do {
    TUMBLE_TRY_ASSIGN(v1::FrameChunk part, Read(frame, static_cast<int>(parts.size())));
    parts.push_back(std::move(part));
  } while (std::cmp_less(parts.back().first_body() + parts.back().body_count(), files_.layout.body_count));
  return parts;
}

absl::StatusOr<LogSize> RecordingReader::Verify(int frames) {
  for (int frame = 0; frame < frames; ++frame) TUMBLE_TRY(ReadFrame(frame).status());
  return LogSize{next_.offset, frames * kOffsetBytes};
}

}  // namespace tumble::server
