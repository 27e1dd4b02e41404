#include "server/store/frame_log.h"

#include <bit>
#include <cstring>

#include "proto/common/checksum.h"
#include "proto/common/try.h"
#include "server/store/matrix_record.h"
#include "solver/math/assert.h"

namespace tumble::server {
namespace {

constexpr std::int64_t kEntryBytes = sizeof(IndexEntry);
static_assert(kEntryBytes == 32 && std::endian::native == std::endian::little);

std::int64_t EntryNumber(const LogLayout& layout, int frame, int block) {
  TUMBLE_ASSERT(frame >= 0 && block >= 0 && block < layout.BlockCount());
  return std::int64_t{frame} * layout.BlockCount() + block;
}

std::uint64_t ChecksumOfBlock(const LogLayout& layout, int frame, int block, std::span<const Matrix> matrices) {
  return Checksum::Of(std::as_bytes(matrices), layout.salt + EntryNumber(layout, frame, block));
}

}  // namespace

FrameWriter::FrameWriter(LogWriter log)
    : log_(std::move(log)),
      frames_(static_cast<int>(log_.size().index / kEntryBytes / log_.layout().BlockCount())),
      blocks_(log_.layout().BlockCount()) {}

absl::Status FrameWriter::Append(std::span<const Matrix> matrices, std::span<const v1::Spins> spins) {
  const LogLayout& layout = log_.layout();
  TUMBLE_ASSERT(std::ssize(matrices) == layout.body_count);
  TUMBLE_ASSERT(spins.empty() || spins.size() == blocks_.size());
  TUMBLE_ASSERT(log_.size().index == EntryNumber(layout, frames_, 0) * kEntryBytes);
  for (int number = 0; number < layout.BlockCount(); ++number) {
    const std::span<const Matrix> part = matrices.subspan(number * kBlockBodies, layout.BodiesIn(number));
    Block& block = blocks_[number];
    WriteRecord(block, part, spins.empty() ? v1::Spins::default_instance() : spins[number]);
    block.entry.checksum = ChecksumOfBlock(layout, frames_, number, part);
    TUMBLE_TRY(log_.AddIndexEntry(std::as_bytes(std::span(&block.entry, 1))));
  }
  ++frames_;
  return absl::OkStatus();
}

// Writes a base or a changes record, or neither if the latest record still holds, and updates the block's entry.
void FrameWriter::WriteRecord(Block& block, std::span<const Matrix> matrices, const v1::Spins& spins) {
  const std::int64_t count = std::ssize(matrices);
  if (block.previous.empty()) {
    block.previous.resize(count);
    block.changed.assign(count, 1);
  }
  std::int64_t moved = 0;    // Since the previous frame.
  std::int64_t changed = 0;  // Since the base.
  for (std::int64_t body = 0; body < count; ++body) {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the stored matrices must have the same bits.
    if (std::memcmp(&matrices[body], &block.previous[body], sizeof(Matrix)) != 0) {
      block.previous[body] = matrices[body];
      block.changed[body] = 1;
      ++moved;
    }
    changed += block.changed[body];
  }
  const bool had_spins = std::exchange(block.has_spins, !spins.bodies().empty());
  if (moved == 0 && !had_spins && !block.has_spins && block.entry.base_size > 0) return;

  // A body that moved and then stopped is repeated in every changes record. Once the repeats have cost as much as a
  // base, a new base is written. A change of only the spins gets one too, since no checksum would show its loss.
  block.repeats += changed - moved;
  const bool new_base = changed == count || changed == 0 || block.repeats >= count;
  if (new_base) std::ranges::fill(block.changed, 1);
  const std::int64_t offset = log_.size().data;
  PackRecord(matrices, block.changed, spins, log_.data_buffer());
  const auto size = static_cast<std::uint32_t>(log_.size().data - offset);
  if (new_base) {
    block.entry = {.base_offset = offset, .base_size = size};
    std::ranges::fill(block.changed, 0);
    block.repeats = 0;
  } else {
    block.entry.changes_offset = offset;
    block.entry.changes_size = size;
  }
}

absl::StatusOr<std::span<const Matrix>> FrameReader::Read(int frame, int block) {
  IndexEntry entry;
  const std::int64_t entry_offset = EntryNumber(files_.layout, frame, block) * kEntryBytes;
  TUMBLE_TRY(files_.index->Read(entry_offset, std::as_writable_bytes(std::span(&entry, 1))));
  const IndexEntry last = std::exchange(decoded_, {});
  matrices_.resize(files_.layout.BodiesIn(block));

  // A later changes record has every body of the earlier ones on its base, so reading forwards can skip the base.
  const bool has_base =
      last.base_size > 0 && last.base_offset == entry.base_offset && last.changes_offset <= entry.changes_offset;
  if (!has_base) TUMBLE_TRY(ApplyRecord(entry.base_offset, entry.base_size));
  if (entry.changes_size > 0 && (!has_base || last.changes_offset != entry.changes_offset)) {
    TUMBLE_TRY(ApplyRecord(entry.changes_offset, entry.changes_size));
  }
  if (ChecksumOfBlock(files_.layout, frame, block, matrices_) != entry.checksum) return Damaged(files_.index->path());
  decoded_ = entry;
  size_read_.index = std::max(size_read_.index, entry_offset + kEntryBytes);
  return std::span<const Matrix>(matrices_);
}

absl::Status FrameReader::ApplyRecord(std::int64_t offset, std::uint32_t size) {
  if (size == 0 || size > 2 * sizeof(Matrix) * kBlockBodies) return Damaged(files_.index->path());
  thread_local std::vector<std::byte> packed;
  packed.resize(size);
  TUMBLE_TRY(files_.data->Read(offset, packed));
  if (!UnpackRecord(packed, matrices_, spins_)) return Damaged(files_.data->path());
  size_read_.data = std::max(size_read_.data, offset + size);
  return absl::OkStatus();
}

absl::StatusOr<LogSize> VerifyFrames(const LogLayout& layout, int frames, const BlockVisitor& visit) {
  TUMBLE_TRY_ASSIGN(LogFiles files, LogFiles::Open(layout));
  FrameReader reader(std::move(files));
  for (int frame = 0; frame < frames; ++frame) {
    for (int block = 0; block < layout.BlockCount(); ++block) {
      TUMBLE_TRY_ASSIGN(const std::span<const Matrix> matrices, reader.Read(frame, block));
      TUMBLE_TRY(visit(matrices));
    }
  }
  return reader.size_read();
}

// The records stay as they are, and only the index gets the new bake's checksums. It is the copy that is verified,
// because the other bake may be rewriting its files.
absl::StatusOr<LogSize> CopyFrames(LogFiles from, const LogLayout& to, int frames, const BlockVisitor& visit) {
  TUMBLE_ASSERT(frames > 0 && from.layout.body_count == to.body_count);
  TUMBLE_TRY_ASSIGN(const std::int64_t available, from.data->Size());
  std::vector<IndexEntry> last(to.BlockCount());
  TUMBLE_TRY(from.index->Read(EntryNumber(to, frames - 1, 0) * kEntryBytes, std::as_writable_bytes(std::span(last))));
  std::int64_t size = 0;
  for (const IndexEntry& entry : last) {
    if (std::max(entry.base_offset, entry.changes_offset) > available) return Damaged(from.index->path());
    size = std::max({size, entry.base_offset + entry.base_size, entry.changes_offset + entry.changes_size});
  }
  TUMBLE_TRY_ASSIGN(File data, File::Open(to.data, O_RDWR | O_CREAT | O_TRUNC));
  TUMBLE_TRY(CopyStart(*from.data, size, data));
  TUMBLE_TRY_ASSIGN(LogWriter log, LogWriter::Open(to, {.data = size}));
  FrameReader reader({from.layout, std::make_unique<File>(std::move(data)), std::move(from.index)});
  for (int frame = 0; frame < frames; ++frame) {
    for (int block = 0; block < to.BlockCount(); ++block) {
      TUMBLE_TRY_ASSIGN(const std::span<const Matrix> matrices, reader.Read(frame, block));
      IndexEntry entry = reader.entry();
      entry.checksum = ChecksumOfBlock(to, frame, block, matrices);
      TUMBLE_TRY(log.AddIndexEntry(std::as_bytes(std::span(&entry, 1))));
      TUMBLE_TRY(visit(matrices));
    }
  }
  TUMBLE_TRY(log.Flush());
  return reader.size_read();
}

}  // namespace tumble::server
