#pragma once

#include <cstdint>

#include "tumble/scene.h"

namespace tumble {

// Of all that decides the motion. `to_time` and `first_frame` do not.
std::uint64_t HashScene(const Scene& scene);

}  // namespace tumble
