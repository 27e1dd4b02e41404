#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "tumble/scene.h"
#include "tumble/text.h"

namespace tumble {

// How many substeps last `seconds`.
inline double StepsIn(const Settings& settings, double seconds) { return seconds * (settings.fps * settings.substeps); }

// Substeps since the first frame. Rounding does not move a frame's time into the substep before.
inline double StepsAt(const Settings& settings, double time) {
  const double steps = StepsIn(settings, time - settings.from_time);
  return std::abs(steps - std::round(steps)) < 1e-9 ? std::round(steps) : steps;
}

// When an active body is first free to be pushed.
inline double FreeTime(const Settings& settings, const Body& body) {
  return std::max(settings.from_time, body.release_time.value_or(settings.from_time));
}

// For a warning. Such a time is often a frame number.
inline std::string AfterTheEnd(const Settings& settings) {
  return "after the last frame, at " + FormatNumber(settings.to_time) + " s; times are in seconds, not frames";
}

}  // namespace tumble
