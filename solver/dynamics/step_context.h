// What every stage of a substep may read: the settings, the clock and the threads.
//
// A frame is a fixed number of *substeps*. An island whose *substep multiplier* is n splits each substep into n
// *divided substeps*; see multiplier.h. A *tick* is a few substeps, about 1/120 s.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "solver/dynamics/multiplier.h"
#include "solver/dynamics/tuning.h"
#include "solver/math/assert.h"
#include "solver/math/lists.h"
#include "solver/math/vec3.h"
#include "solver/parallel/partitions.h"
#include "solver/parallel/thread_pool.h"
#include "tumble/status.h"
#include "tumble/types.h"

namespace tumble {

struct StepSettings {
  Vec3 gravity;         // m/s².
  double step;          // The length of a substep, in seconds.
  double from_time;     // Of the first frame, on the scene's clock.
  int substeps;         // Substeps in a frame.
  int tick_steps;       // Substeps in a tick. Each frame starts with a tick.
  double settle_speed;  // m/s. A faster body is not settled. Infinite if the RestTracker judges that instead.
  double settle_spin;   // rad/s. A body that spins faster is not settled.

  double typical_width;  // The median Width() of the active bodies, in metres. No motion may depend on it.
  bool long_rows;  // Whether any body has locked axes, rolling or static friction, or a surface that moves by itself.
  std::int64_t max_contacts;                           // More than this is a kTooCrowded fault.
  Combine friction_combine = Combine::kGeometricMean;  // This and the next are for bodies that name no rule.
  Combine bounce_combine = Combine::kMax;

  double tick() const { return step * tick_steps; }  // Seconds.

  int last_tick() const { return (substeps - 1) / tick_steps * tick_steps; }  // As a substep of the frame.
  // The time from one stage of impacts to the next at this multiplier: a fine step or a whole substep. In seconds.
  double StepAt(int multiplier) const { return IsFine(multiplier) ? step / RateOf(multiplier) : step; }

  // A contact that would touch within this many seconds is an impact candidate.
  double LookAheadAt(int multiplier) const { return tuning::kImpactLookAhead * StepAt(multiplier); }
};

// Why a step was abandoned, and near which body.
struct Fault {
  StatusCode code = StatusCode::kOk;
  int body = kNone;

  explicit operator bool() const { return code != StatusCode::kOk; }
};

struct StepContext {
  static constexpr std::size_t kFewItems = 16;  // Fewer plain bodies than this are not worth waking another thread for.

  // Calls work(partition) for each partition, on that partition's thread. `items` estimates the total work.
  template <class Work>
  void ForEachPartition(std::size_t items, const Work& work) const {
    pool.For(partitions, items < few_items ? partitions : 1, [&](int begin, int end, int) {
      for (int partition = begin; partition < end; ++partition) work(partition);
    });
  }

  // As ThreadPool::ForEachStage(), with a task for each partition. `items` estimates the work between two waits.
  template <class WaitsFor, class Work>
  void ForEachStage(std::size_t items, int stages, const WaitsFor& waits_for, const Work& work) const {
    static_assert(kMaxPartitions <= ThreadPool::kMaxTasks);
    if (partitions > 1 && items >= few_items) return pool.ForEachStage(partitions, stages, waits_for, work);
    for (int stage = 0; stage < stages; ++stage) {
      for (int partition = 0; partition < partitions; ++partition) work(partition, stage);
    }
  }

  // The current substep, counted from the start of its frame.
  int IndexInFrame() const { return static_cast<int>(steps % settings.substeps); }

  // The middle of the current substep, on the scene's clock.
  double MiddleTime() const { return settings.from_time + (static_cast<double>(steps) + 0.5) * settings.step; }

  // The current substep ends at `steps + 1`. A body that still moves then can be at rest from the next instant on.
  double EarliestRest() const { return static_cast<double>(steps + 2); }

  // The events that fall in the current substep, or an earlier one. `events` is sorted by `at`, in substeps since the
  // first frame.
  template <class Event>
  std::span<const Event> Due(const std::vector<Event>& events, int substeps_ago = 0) const {
    const auto from = [&](std::int64_t step) {
      return std::ranges::lower_bound(events, static_cast<double>(step), {}, &Event::at);
    };
    return {from(steps - substeps_ago), from(steps - substeps_ago + 1)};
  }

  const StepSettings settings;
  std::int64_t steps = 0;             // Substeps completed. The Stepper advances it.
  double fraction = 0;                // How far into the substep the current fine step begins, from 0 to 1.
  int partitions = 1;                 // The Partitioner sets it between frames.
  std::size_t few_items = kFewItems;  // It lowers this too, where each body is more work.
  mutable ThreadPool pool;
};

}  // namespace tumble
