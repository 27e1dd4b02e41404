#pragma once

#include "tumble/scene.h"

namespace tumble {

// The time until which keys move something, or at which a release, an impulse, or the start or end of a force or field
// last comes. What begins after the bake's end does not count.
double LastEventTime(const Scene& scene);

}  // namespace tumble
