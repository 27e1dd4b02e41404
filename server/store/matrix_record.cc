#include "server/store/matrix_record.h"

#include <zstd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "proto/common/checksum.h"
#include "server/store/compression.h"

// Matrices are stored as 128 byte planes: the first byte of every matrix, then the second, and so on. Signs, exponents
// and the last row then form runs that zstd compresses well. Blosc's shuffle filter uses the same idea.
namespace tumble::server {
namespace {

constexpr std::size_t kTile = sizeof(double);  // A tile is 8 by 8 bytes: one number of each of 8 bodies.

using Tile = std::array<std::uint64_t, kTile>;

// Swaps the off-diagonal blocks of kStep by kStep bytes. `mask` selects the bytes of the left-hand blocks in a row.
template <unsigned kStep>
void SwapBlocks(Tile& tile, std::uint64_t mask) {
  for (std::size_t low = 0; low < kTile; ++low) {
    if ((low & kStep) != 0) continue;
    const std::uint64_t differing = ((tile[low] >> 8 * kStep) ^ tile[low + kStep]) & mask;
    tile[low] ^= differing << 8 * kStep;
    tile[low + kStep] ^= differing;
  }
}

void Transpose(Tile& tile) {
  SwapBlocks<4>(tile, 0x00000000FFFFFFFF);
  SwapBlocks<2>(tile, 0x0000FFFF0000FFFF);
  SwapBlocks<1>(tile, 0x00FF00FF00FF00FF);
}

// A full row is copied with a constant size, which compiles to one instruction.
void CopyRow(void* to, const void* from, std::size_t size) {
  size == kTile ? std::memcpy(to, from, kTile) : std::memcpy(to, from, size);
}

// Calls visit(bodies, number, offset) for each tile. `offset` is where the tile's first row lies in the planes.
template <class Visit>
void ForEachTile(std::span<const int> bodies, const Visit& visit) {
  for (std::size_t number = 0; number < std::tuple_size_v<Matrix>; ++number) {
    for (std::size_t first = 0; first < bodies.size(); first += kTile) {
      visit(bodies.subspan(first, std::min(kTile, bodies.size() - first)), number,
            number * kTile * bodies.size() + first);
    }
  }
}

std::size_t MaskBytes(std::size_t bodies) { return (bodies + 7) / 8; }

std::span<std::byte> Scratch(std::size_t bodies) {
  thread_local std::vector<std::byte> scratch;
  const std::size_t size = MaskBytes(bodies) + bodies * sizeof(Matrix);
  if (scratch.size() < size) scratch.resize(size);
  return std::span(scratch).first(size);
}

// The spins are a skippable frame of zstd, so a reader that knows nothing of them still gets the matrices.
struct SpinsHeader {
  std::uint32_t magic = 0;
  std::uint32_t size = 0;  // Of the checksum and the message.
  std::uint64_t checksum = 0;
};
static_assert(sizeof(SpinsHeader) == 16);

void PackSpins(const v1::Spins& spins, std::vector<std::byte>& packed) {
  if (spins.bodies().empty()) return;
  const std::string message = spins.SerializeAsString();
  const std::span<const std::byte> bytes = std::as_bytes(std::span(message));
  const SpinsHeader header = {ZSTD_MAGIC_SKIPPABLE_START,
                              static_cast<std::uint32_t>(sizeof header.checksum + bytes.size()),
                              Checksum::Of(bytes, 0)};
  for (const auto part : {std::as_bytes(std::span(&header, 1)), bytes}) {
    packed.insert(packed.end(), part.begin(), part.end());
  }
}

// Removes any spins from the front of `packed`. Returns false if they are damaged.
bool UnpackSpins(std::span<const std::byte>& packed, v1::Spins& spins) {
  spins.Clear();
  SpinsHeader header;
  std::memcpy(static_cast<void*>(&header), packed.data(), std::min(packed.size(), sizeof header));
  if (header.magic != ZSTD_MAGIC_SKIPPABLE_START) return header.magic == ZSTD_MAGICNUMBER;
  const std::size_t size = header.size - sizeof header.checksum;
  if (packed.size() < sizeof header || size > packed.size() - sizeof header) return false;
  const std::span<const std::byte> bytes = packed.subspan(sizeof header, size);
  packed = packed.subspan(sizeof header + size);
  return Checksum::Of(bytes, 0) == header.checksum && spins.ParseFromArray(bytes.data(), static_cast<int>(size));
}

}  // namespace

void PackRecord(std::span<const Matrix> matrices, std::span<const std::uint8_t> chosen, const v1::Spins& spins,
                std::vector<std::byte>& packed) {
  PackSpins(spins, packed);
  const std::span<std::byte> record = Scratch(matrices.size());
  const std::span<std::byte> mask = record.first(MaskBytes(matrices.size()));
  std::ranges::fill(mask, std::byte{0});
  std::vector<int> bodies;
  bodies.reserve(matrices.size());
  for (int body = 0; body < std::ssize(matrices); ++body) {
    if (chosen[body] == 0) continue;
    mask[body / 8] |= std::byte{1} << body % 8;
    bodies.push_back(body);
  }
  const std::span<std::byte> planes = record.subspan(mask.size());
  ForEachTile(bodies, [&](std::span<const int> group, std::size_t number, std::size_t offset) {
    Tile tile = {};
    for (std::size_t i = 0; i < group.size(); ++i) tile[i] = std::bit_cast<std::uint64_t>(matrices[group[i]][number]);
    Transpose(tile);
    for (std::size_t i = 0; i < kTile; ++i) CopyRow(&planes[offset + i * bodies.size()], &tile[i], group.size());
  });
  Compress(record.first(mask.size() + bodies.size() * sizeof(Matrix)), packed);
}

bool UnpackRecord(std::span<const std::byte> packed, std::span<Matrix> matrices, v1::Spins& spins) {
  if (!UnpackSpins(packed, spins)) return false;
  const std::span<std::byte> record = Scratch(matrices.size());
  const std::optional<std::size_t> size = Decompress(packed, record);
  const std::span<const std::byte> mask = record.first(MaskBytes(matrices.size()));
  std::vector<int> bodies;
  bodies.reserve(matrices.size());
  for (int body = 0; body < std::ssize(matrices); ++body) {
    if ((mask[body / 8] >> body % 8 & std::byte{1}) != std::byte{0}) bodies.push_back(body);
  }
  if (size != mask.size() + bodies.size() * sizeof(Matrix)) return false;
  const std::span<const std::byte> planes = record.subspan(mask.size());
  ForEachTile(bodies, [&](std::span<const int> group, std::size_t number, std::size_t offset) {
    Tile tile = {};
    for (std::size_t i = 0; i < kTile; ++i) CopyRow(&tile[i], &planes[offset + i * bodies.size()], group.size());
    Transpose(tile);
    for (std::size_t i = 0; i < group.size(); ++i) matrices[group[i]][number] = std::bit_cast<double>(tile[i]);
  });
  return true;
}

}  // namespace tumble::server
