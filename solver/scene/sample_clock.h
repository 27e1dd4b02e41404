// Maps between the samples of the output and the scene's clock, through Settings::samples and Settings::retime.
#pragma once

#include <cmath>
#include <cstddef>

#include "tumble/scene.h"

namespace tumble {

// How many frames are solved, the first included. With `retime`, the output may have more or fewer. It is a double so
// that settings can be checked before the count is known to fit in an int.
inline double CountSolvedFrames(const Settings& settings) {
  return std::floor((EndTime(settings) - settings.from_time) * settings.fps + 0.5) + 1;
}

// The time that a sample shows, in substeps since the first frame. It never falls from one sample to the next. After
// the last entry of `retime`, time runs at its own speed again.
double SampleSteps(const Settings& settings, int sample);

// The index of the first sample that shows this time, in substeps since the first frame, or a later one.
int FirstSampleFrom(const Settings& settings, double steps);

// The number of the first frame of the output that does.
int FirstFrameFrom(const Settings& settings, double steps);

// How many of the first entries of `retime` show what their frames would show without it.
std::size_t CountPlainRetimes(const Settings& settings);

}  // namespace tumble
