#pragma once

#include <algorithm>

#include "tumble/scene.h"

namespace tumble {

// How many substeps last `seconds`.
inline double StepsIn(const Settings& settings, double seconds) { return seconds * (settings.fps * settings.substeps); }

// Substeps since the first frame.
inline double StepsAt(const Settings& settings, double time) { return StepsIn(settings, time - settings.from_time); }

// When an active body is first free to be pushed.
inline double FreeTime(const Settings& settings, const Body& body) {
  return std::max(settings.from_time, body.release_time.value_or(settings.from_time));
}

}  // namespace tumble
