#include "server/store/frame_writer.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "proto/common/try.h"

namespace tumble::server {
namespace {

constexpr std::size_t kFlushBytes = std::size_t{1} << 18U;

}  // namespace

FrameWriter::FrameWriter(const FrameLayout& layout, FrameEnd end, File data, File index)
    : layout_(layout),
      data_(std::move(data)),
      index_(std::move(index)),
      frames_(end.frames),
      data_bytes_(end.data_bytes),
      index_bytes_(layout.EntryOffset(end.frames, 0)),
      blocks_(layout.BlockCount()) {}

absl::StatusOr<FrameWriter> FrameWriter::Open(const FrameLayout& layout, FrameEnd end) {
  TUMBLE_TRY_ASSIGN(File data, File::Open(layout.data, O_WRONLY | O_CREAT));
  TUMBLE_TRY_ASSIGN(File index, File::Open(layout.index, O_WRONLY | O_CREAT));
  TUMBLE_TRY(index.Truncate(layout.EntryOffset(end.frames, 0)));
  TUMBLE_TRY(data.Truncate(end.data_bytes));
  return FrameWriter(layout, end, std::move(data), std::move(index));
}

absl::Status FrameWriter::Append(std::span<const Matrix> matrices) {
  for (int number = 0; number < layout_.BlockCount(); ++number) {
    const std::span<const Matrix> part = matrices.subspan(number * kBlockBodies, layout_.BodiesIn(number));
    Block& block = blocks_[number];
    Update(block, part);
    block.entry.checksum = layout_.ChecksumOf(frames_, number, part);
    unflushed_entries_.push_back(block.entry);
    if (unflushed_data_.size() >= kFlushBytes) TUMBLE_TRY(Flush());
  }
  ++frames_;
  return absl::OkStatus();
}

void FrameWriter::Update(Block& block, std::span<const Matrix> matrices) {
  const std::int64_t count = std::ssize(matrices);
  if (block.last.empty()) {
    block.last.resize(count);
    block.left.assign(count, 1);
  }
  std::int64_t moved = 0;
  std::int64_t left = 0;
  for (std::int64_t body = 0; body < count; ++body) {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it is the bits that must come back.
    if (std::memcmp(&matrices[body], &block.last[body], sizeof(Matrix)) != 0) {
      block.last[body] = matrices[body];
      block.left[body] = 1;
      ++moved;
    }
    left += block.left[body];
  }
  if (moved == 0 && block.entry.base_size > 0) return;

  // Bodies that moved and then froze are repeated in the changes. Once that has cost as much as a base, write one.
  block.repeats += left - moved;
  const bool rebase = left == count || block.repeats >= count;
  if (rebase) std::ranges::fill(block.left, 1);
  const std::size_t start = unflushed_data_.size();
  PackRecord(matrices, block.left, unflushed_data_);
  const std::int64_t offset = data_bytes_ + static_cast<std::int64_t>(start);
  const auto size = static_cast<std::uint32_t>(unflushed_data_.size() - start);
  if (rebase) {
    block.entry = {.base_offset = offset, .base_size = size};
    std::ranges::fill(block.left, 0);
    block.repeats = 0;
  } else {
    block.entry.changes_offset = offset;
    block.entry.changes_size = size;
  }
}

absl::Status FrameWriter::Flush() {
  const std::span<const std::byte> entries = std::as_bytes(std::span(unflushed_entries_));
  TUMBLE_TRY(data_.Write(data_bytes_, unflushed_data_));
  TUMBLE_TRY(index_.Write(index_bytes_, entries));
  data_bytes_ += std::ssize(unflushed_data_);
  index_bytes_ += std::ssize(entries);
  unflushed_data_.clear();
  unflushed_entries_.clear();
  return absl::OkStatus();
}

absl::Status FrameWriter::Sync(Durability durability) {
  TUMBLE_TRY(Flush());
  TUMBLE_TRY(data_.Sync(durability));
  return index_.Sync(durability);
}

}  // namespace tumble::server
