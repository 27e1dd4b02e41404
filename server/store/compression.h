#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace tumble::server {

// Appends `bytes` to `packed` as one zstd frame, with zstd's own checksum.
void Compress(std::span<const std::byte> bytes, std::vector<std::byte>& packed);

// Unpacks one frame to the start of `room`. Returns its size, or nothing if it is damaged or does not fit.
std::optional<std::size_t> Decompress(std::span<const std::byte> packed, std::span<std::byte> room);

}  // namespace tumble::server
