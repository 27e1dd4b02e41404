#include "proto/common/checksum.h"

#include <absl/strings/str_cat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tumble {

struct Checksum::State {
  XXH64_state_t hash;
};

Checksum::Checksum() : state_(new State, [](State* state) { delete state; }) { XXH64_reset(&state_->hash, 0); }

void Checksum::Add(std::span<const std::byte> bytes) { XXH64_update(&state_->hash, bytes.data(), bytes.size()); }

std::string Checksum::Hex() const { return absl::StrCat(absl::Hex(XXH64_digest(&state_->hash), absl::kZeroPad16)); }

std::uint64_t Checksum::Of(std::span<const std::byte> bytes, std::uint64_t seed) {
  return XXH64(bytes.data(), bytes.size(), seed);
}

}  // namespace tumble
