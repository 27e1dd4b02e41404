// An outage is a failure to use a farm's database or object store. It is no fault of any job, so work waits it out.
#pragma once

#include <absl/status/statusor.h>

#include <algorithm>
#include <stop_token>
#include <string>

#include "server/base/stall_timer.h"

namespace tumble::server {

inline constexpr const char* kOutagePayload = "tumble/outage";

inline absl::Status Outage(const std::string& message) {
  absl::Status status = absl::UnavailableError(message);
  status.SetPayload(kOutagePayload, {});
  return status;
}

inline bool IsOutage(const absl::Status& status) { return status.GetPayload(kOutagePayload).has_value(); }

template <class Value>
bool IsOutage(const absl::StatusOr<Value>& result) {
  return IsOutage(result.status());
}

// Returns false as soon as `stop` is requested.
inline bool SleepFor(Clock::duration time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

// Calls `work` again after each outage, with exponential backoff. Returns its last result.
template <class Work>
auto WaitOutOutage(const std::stop_token& stop, const Work& work,
                   Clock::time_point deadline = Clock::time_point::max()) {
  constexpr Clock::duration kMaxPause = std::chrono::seconds(1);
  for (Clock::duration pause = std::chrono::milliseconds(50);; pause = std::min(2 * pause, kMaxPause)) {
    auto result = work();
    if (!IsOutage(result) || Clock::now() >= deadline || !SleepFor(pause, stop)) return result;
  }
}

// Remembers whether the latest use of a service met an outage. Thread-safe.
class Availability {
 public:
  void Record(const absl::Status& status) {
    const MutexLock lock(mutex_);
    problem_ = IsOutage(status) ? status : absl::OkStatus();
  }

  absl::Status problem() const {
    const MutexLock lock(mutex_);
    return problem_;
  }

 private:
  mutable Mutex mutex_;
  absl::Status problem_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tumble::server
