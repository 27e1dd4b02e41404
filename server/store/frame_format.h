// How frames lie on disk; see docs/internals/store.md. A frame is cut into blocks of bodies. A block is a base, which
// has all of them, and changes to it. So any frame is two records a block away, and what stands still is not written
// again.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "server/store/file.h"
#include "tumble/types.h"

namespace tumble::server {

static_assert(std::endian::native == std::endian::little);

inline constexpr int kBlockBodies = 8192;  // 1 MiB of matrices.

// One for each block of each frame, in order.
struct IndexEntry {
  std::int64_t base_offset = 0;
  std::int64_t changes_offset = 0;
  std::uint32_t base_size = 0;
  std::uint32_t changes_size = 0;  // 0 if there are none.
  std::uint64_t checksum = 0;      // Of the block's matrices and of its place: see FrameLayout::ChecksumOf().
};
static_assert(sizeof(IndexEntry) == 32);

// What a writer and a reader of one bake's frames must agree on.
struct FrameLayout {
  Path data;
  Path index;
  int body_count = 0;
  std::uint64_t salt = 0;  // Tells this bake's frames from another's.

  // A frame with no bodies has one empty block.
  int BlockCount() const { return std::max(1, (body_count + kBlockBodies - 1) / kBlockBodies); }
  int BodiesIn(int block) const { return std::min(kBlockBodies, body_count - block * kBlockBodies); }
  std::int64_t EntryNumber(int frame, int block) const { return std::int64_t{frame} * BlockCount() + block; }
  std::int64_t EntryOffset(int frame, int block) const { return EntryNumber(frame, block) * sizeof(IndexEntry); }
  std::uint64_t ChecksumOf(int frame, int block, std::span<const Matrix> matrices) const;
};

// Where a bake's frame files end.
struct FrameEnd {
  int frames = 0;
  std::int64_t data_bytes = 0;
};

// Appends a record of the matrices that `chosen` marks with 1.
void PackRecord(std::span<const Matrix> matrices, std::span<const std::uint8_t> chosen, std::vector<std::byte>& packed);

// Overwrites the matrices that the record has. Returns false if it is damaged.
bool UnpackRecord(std::span<const std::byte> packed, std::span<Matrix> matrices);

}  // namespace tumble::server
