// This program links its own ThreadPool in place of the solver's. It starts no thread, but runs the share of each in
// turn and times it. So it can measure the work and the span of a bake (Cormen and others, "Introduction to
// Algorithms", chapter 26) for more threads than the machine has cores.
#pragma once

#include <cstdint>

namespace tumble {

// Totals over the parallel loops that have run so far.
struct LoopTimes {
  double work = 0;  // Seconds, summed over all threads.
  double span = 0;  // Seconds, of only the longest chain of work in each loop.
  std::int64_t barriers = 0;
};

LoopTimes& TimesOfLoops();

}  // namespace tumble
