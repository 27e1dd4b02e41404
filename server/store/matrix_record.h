// A record of the frame log holds the matrices of some of a block's bodies: a bit mask of those bodies, and then their
// matrices, all compressed with zstd.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tumble/types.h"

namespace tumble::server {

// Appends a record to `packed`, with the matrices for which `chosen` is not 0.
void PackRecord(std::span<const Matrix> matrices, std::span<const std::uint8_t> chosen, std::vector<std::byte>& packed);

// Overwrites the matrices that are in the record. Returns false if the record is damaged.
bool UnpackRecord(std::span<const std::byte> packed, std::span<Matrix> matrices);

}  // namespace tumble::server
