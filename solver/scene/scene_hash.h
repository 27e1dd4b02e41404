#pragma once

#include <cstdint>

#include "tumble/scene.h"

namespace tumble {

// Hashes every field that affects the motion, so not `to_time`, `first_frame`, `until_settled` or `record`.
std::uint64_t HashScene(const Scene& scene);

}  // namespace tumble
