#include "solver/scene/sample_clock.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "solver/scene/derived.h"

namespace tumble {
namespace {

double IndexOf(const Settings& settings, const Retime& entry) {
  return static_cast<double>(entry.frame) - settings.first_frame;
}

bool IsPlain(const Settings& settings, const Retime& entry) {
  return StepsAt(settings, entry.time) == IndexOf(settings, entry) * settings.substeps;
}

}  // namespace

double SampleSteps(const Settings& settings, int sample) {
  const std::vector<Retime>& retime = settings.retime;
  const auto sample_of = [&](const Retime& entry) { return IndexOf(settings, entry) * settings.samples; };
  const auto next = std::ranges::upper_bound(retime, static_cast<double>(sample), {}, sample_of);
  const Retime last = next == retime.begin() ? Retime{settings.first_frame, settings.from_time} : *(next - 1);
  if (IsPlain(settings, last) && (next == retime.end() || IsPlain(settings, *next)))
    return static_cast<double>(sample) * settings.substeps / settings.samples;
  const double start = StepsAt(settings, last.time);
  const double since = sample - sample_of(last);
  if (next == retime.end()) return start + since * settings.substeps / settings.samples;
  return Snapped(start + (StepsAt(settings, next->time) - start) * since / (sample_of(*next) - sample_of(last)));
}

int FirstSampleFrom(const Settings& settings, double steps) {
  const auto all = std::views::iota(0, std::numeric_limits<int>::max());
  const auto found =
      std::ranges::partition_point(all, [&](int sample) { return SampleSteps(settings, sample) < steps; });
  return static_cast<int>(found - all.begin());
}

int FirstFrameFrom(const Settings& settings, double steps) {
  const int sample = FirstSampleFrom(settings, steps);
  return settings.first_frame + sample / settings.samples + (sample % settings.samples > 0 ? 1 : 0);
}

std::size_t CountPlainRetimes(const Settings& settings) {
  const auto is_plain = [&](const Retime& entry) { return IsPlain(settings, entry); };
  return std::ranges::find_if_not(settings.retime, is_plain) - settings.retime.begin();
}

int FrameCount(const Settings& settings) {
  if (!settings.retime.empty()) return settings.retime.back().frame - settings.first_frame + 1;
  return static_cast<int>(CountSolvedFrames(settings));
}

int SampleCount(const Settings& settings) { return (FrameCount(settings) - 1) * settings.samples + 1; }

double FrameTime(const Settings& settings, int index) { return settings.from_time + index / settings.fps; }

double SampleTime(const Settings& settings, int index) { return TimeAt(settings, SampleSteps(settings, index)); }

double EndTime(const Settings& settings) {
  return settings.retime.empty() ? settings.to_time : settings.retime.back().time;
}

}  // namespace tumble
