#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace prometheus {
class Registry;
}

namespace tumble::server {

enum class Count : std::uint8_t {
  kJobsAccepted,
  kJobsCached,
  kBakesStarted,
  kBakesResumed,
  kBakesSucceeded,
  kBakesFailed,
  kBakesEvicted,
  kBakesRepaired,
  kBakesPutOff,
  kBakesPreempted,
  kLogLinesDropped,
  kFramesSolved,
  kSolveSeconds,
  kSentBytes,
  kCallsUnauthenticated,
};

enum class Gauge : std::uint8_t {
  kServing,
  kBakesRunning,
  kBakesQueued,
  kOldestQueuedSeconds,
  kJobs,
  kStoredBytes,
  kQuotaBytes,
  kDiskFreeBytes,
  kMemoryBytes,
  kMemoryBudgetBytes,
  kOpenCalls,
};

// What Prometheus scrapes. Thread-safe.
class Metrics {
 public:
  Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  void Add(Count count, double amount = 1);
  void Set(Gauge gauge, double value);
  void NoteCall(const std::string& method, const std::string& code, double seconds);

  std::shared_ptr<prometheus::Registry> registry() const;

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace tumble::server
