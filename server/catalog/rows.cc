#include "server/catalog/rows.h"

#include <algorithm>

namespace tumble::server {

void Demand::Add(const Job& job) {
  ++jobs;
  attached_jobs += job.attached() ? 1 : 0;
  if (!job.ending.ok()) return;
  const bool first = live_jobs++ == 0;
  priority = first ? job.priority : std::max(priority, job.priority);
  threads = std::max(threads, job.threads == 0 ? INT_MAX : job.threads);
  if (first || job.number < first_job) {
    first_job = job.number;
    first_job_at = job.created_at;
  }
}

bool Bake::IsReusable() const {
  if (NeedsScene()) return true;
  return repair_failure.ok() && (failure.ok() || HasResult() || absl::IsInvalidArgument(failure));
}

// These are lower bounds. A run that needs more is requeued with a better estimate.
void Bake::EstimateMemory() {
  constexpr std::int64_t kMinBytesPerBody = 1024;
  constexpr std::int64_t kCopiesOfScene = 3;  // While a stored scene is read: its bytes, its message and its structs.
  memory_needed = std::max({memory_needed, body_count * kMinBytesPerBody, usage.scene * kCopiesOfScene});
}

void Bake::Release() {
  phase = Phase::kIdle;
  holder = token = 0;
  limit_error = absl::OkStatus();
  run_damaged = false;
}

void Bake::Rewind() {
  frames = shipped_frames = shipped_breaks = 0;
  ++generation;
}

void Bake::Derive(Milliseconds now) {
  if (!IsPending()) {
    repairing = false;
    retry_cause = absl::OkStatus();
    ready_at = 0;
  } else if (phase == Phase::kIdle) {
    ready_at = std::max(ready_at, now);
  }
  if (!IsHeld()) phase = IsPending() ? Phase::kQueued : Phase::kIdle;
  retrying = retries > 0;

  // A bake without jobs expires at once, unless a later job could reuse its result, its frames or its count of crashes.
  const bool idle = phase == Phase::kIdle && demand.attached_jobs == 0;
  const bool unfinished = state == BakeState::kUnfinished;
  const bool useless = demand.jobs == 0 && (!IsReusable() || (unfinished && frames == 0 && !has_kept && crashes == 0));
  idle_since = !idle ? -1 : useless ? 0 : used_at;
  evictable = idle && (demand.jobs == 0 || (unfinished && usage.output > 0));
}

Totals Totals::Of(const Bake& bake) {
  const auto count = [](bool condition) { return condition ? 1 : 0; };
  return {.jobs = bake.demand.jobs,
          .bakes = 1,
          .pending = count(bake.IsPending()),
          .queued = count(bake.IsPending() && !bake.IsRunning()),
          .running = count(bake.IsRunning()),
          .share = count(bake.IsHeld() && bake.phase != Phase::kPausing && !bake.ShouldStop()),
          .bytes = bake.usage.total(),
          .running_bytes = bake.IsRunning() ? bake.RunBytes() : 0};
}

void Totals::Add(const Totals& other, int sign) {
  for (const auto member : {&Totals::jobs, &Totals::bakes, &Totals::pending, &Totals::queued, &Totals::running,
                            &Totals::share, &Totals::bytes, &Totals::running_bytes}) {
    this->*member += sign * other.*member;
  }
  claimed_at = std::max(claimed_at, other.claimed_at);
}

}  // namespace tumble::server
