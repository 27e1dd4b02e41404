#include "solver/simulation/archive.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tumble {

std::uint64_t Hash(std::string_view bytes) { return XXH64(bytes.data(), bytes.size(), 0); }

}  // namespace tumble
