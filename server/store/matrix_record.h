// A record of the frame log holds the matrices of some of a block's bodies: a bit mask of those bodies, and then their
// matrices, all compressed with zstd. If any of the block's bodies spin fast, their spins come before that.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tumble/types.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::server {

// Appends a record to `packed`, with the matrices for which `chosen` is not 0.
void PackRecord(std::span<const Matrix> matrices, std::span<const std::uint8_t> chosen, const v1::Spins& spins,
                std::vector<std::byte>& packed);

// Overwrites the matrices that are in the record, and replaces `spins`. Returns false if the record is damaged.
bool UnpackRecord(std::span<const std::byte> packed, std::span<Matrix> matrices, v1::Spins& spins);

}  // namespace tumble::server
