#include "solver/scene/archive.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tumble {

std::uint64_t Hash(std::string_view bytes, std::uint64_t seed) { return XXH64(bytes.data(), bytes.size(), seed); }

}  // namespace tumble
