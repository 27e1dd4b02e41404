#pragma once

#include <absl/strings/str_cat.h>

#include <cstdint>
#include <memory>
#include <mutex>

#include "server/admission/limits.h"
#include "server/observe/metrics.h"
#include "server/rpc/reactors.h"

namespace tumble::server {

// Counts the calls that may last long, and the bytes of the requests that wait to be read. Thread-safe.
class OpenCalls {
 public:
  OpenCalls(const Limits& limits, Metrics& metrics) : limits_(limits), metrics_(metrics) {}

  // Gives the plan its holds, or a refusal.
  void Admit(std::int64_t bytes, CallPlan& plan) {
    const std::scoped_lock lock(mutex_);
    if (count_ >= limits_.open_calls) {
      plan.refusal = absl::ResourceExhaustedError(
          absl::StrCat("the server has ", count_, " calls open (--max-open-calls); try again later"));
    } else if (bytes > kSmallRequest && bytes_ > kSmallRequest && bytes_ + bytes > limits_.waiting_request_bytes) {
      plan.refusal = absl::ResourceExhaustedError("the server has too many large scenes to read; try again later");
    } else {
      plan.hold = Hold(1, 0);
      plan.request_hold = Hold(0, bytes);
    }
  }

  int count() const {
    const std::scoped_lock lock(mutex_);
    return count_;
  }

 private:
  // Such a one is taken beside any others, and any one beside so few bytes.
  static constexpr std::int64_t kSmallRequest = std::int64_t{1} << 20U;

  std::shared_ptr<void> Hold(int calls, std::int64_t bytes) {
    Change(calls, bytes);
    return {nullptr, [this, calls, bytes](void*) {
              const std::scoped_lock lock(mutex_);
              Change(-calls, -bytes);
            }};
  }

  void Change(int calls, std::int64_t bytes) {
    count_ += calls;
    bytes_ += bytes;
    metrics_.Set(Gauge::kOpenCalls, count_);
  }

  const Limits& limits_;
  Metrics& metrics_;
  mutable std::mutex mutex_;
  int count_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace tumble::server
