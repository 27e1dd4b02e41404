#include "server/store/frame_reader.h"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "proto/common/try.h"

namespace tumble::server {

FrameReader::FrameReader(FrameLayout layout, File data, File index)
    : layout_(std::move(layout)), data_(std::move(data)), index_(std::move(index)) {}

absl::StatusOr<FrameReader> FrameReader::Open(const FrameLayout& layout) {
  TUMBLE_TRY_ASSIGN(File data, File::Open(layout.data, O_RDONLY));
  TUMBLE_TRY_ASSIGN(File index, File::Open(layout.index, O_RDONLY));
  return FrameReader(layout, std::move(data), std::move(index));
}

absl::StatusOr<std::span<const Matrix>> FrameReader::Read(int frame, int block) {
  IndexEntry entry;
  TUMBLE_TRY(index_.Read(layout_.EntryOffset(frame, block), std::as_writable_bytes(std::span(&entry, 1))));
  const IndexEntry held = std::exchange(held_, {});
  matrices_.resize(layout_.BodiesIn(block));

  // Later changes to a base have every body that earlier ones have, so reading on needs no base.
  const bool follows =
      held.base_size > 0 && held.base_offset == entry.base_offset && held.changes_offset <= entry.changes_offset;
  if (!follows) TUMBLE_TRY(Apply(entry.base_offset, entry.base_size));
  if (entry.changes_size > 0 && (!follows || held.changes_offset != entry.changes_offset)) {
    TUMBLE_TRY(Apply(entry.changes_offset, entry.changes_size));
  }
  if (layout_.ChecksumOf(frame, block, matrices_) != entry.checksum) return Damaged(index_.path());
  held_ = entry;
  return std::span<const Matrix>(matrices_);
}

absl::Status FrameReader::Apply(std::int64_t offset, std::uint32_t size) {
  if (size == 0 || size > 2 * sizeof(Matrix) * kBlockBodies) return Damaged(index_.path());
  thread_local std::vector<std::byte> packed;
  packed.resize(size);
  TUMBLE_TRY(data_.Read(offset, packed));
  if (!UnpackRecord(packed, matrices_)) return Damaged(data_.path());
  data_bytes_ = std::max(data_bytes_, offset + size);
  return absl::OkStatus();
}

}  // namespace tumble::server
