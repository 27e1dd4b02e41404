#include "server/jobs/scheduler.h"

#include <absl/strings/str_cat.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace tumble::server {

Scheduler::Scheduler(SchedulerOptions options)
    : options_(std::move(options)), pool_(options_.workers, options_.queue_length) {}

absl::StatusOr<std::shared_ptr<Job>> Scheduler::Submit(Scene scene, unsigned most_threads) {
  const auto threads = [this, most_threads] {
    const unsigned share = std::max(1, options_.threads / pool_.running());
    return static_cast<int>(most_threads == 0 ? share : std::min(share, most_threads));
  };
  const std::uint64_t number = ++jobs_;
  auto job = std::make_shared<Job>(number, std::move(scene), options_.temp_folder, threads);
  const Admission admission = pool_.Submit(job);
  if (admission == Admission::kClosed) return ShuttingDownError();
  if (admission == Admission::kQueueFull) {
    return absl::ResourceExhaustedError(absl::StrCat("the server is full, with ", options_.workers, " running and ",
                                                     options_.queue_length, " queued; try again later"));
  }
  spdlog::info("job {} accepted", number);
  return job;
}

void Scheduler::Cancel(Job& job) {
  pool_.Withdraw(&job);
  job.Cancel(absl::CancelledError("the call was cancelled, or its deadline passed"));
}

}  // namespace tumble::server
