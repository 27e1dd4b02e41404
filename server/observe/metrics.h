#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

namespace tumble::server {

// The metrics that Prometheus scrapes. Each name gets the prefix "tumble_". Thread-safe.
class Metrics {
 public:
  using Counter = prometheus::Counter;
  using Gauge = prometheus::Gauge;

  const std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();

  Counter& jobs_accepted = AddCounter("jobs_accepted_total", "Jobs accepted, including those of Bake calls.");
  Counter& jobs_cached = AddCounter("jobs_cached_total", "Jobs that shared an existing bake.");
  Counter& bakes_started = AddCounter("bakes_started_total", "Times that a worker started or resumed a bake.");
  Counter& bakes_resumed = AddCounter("bakes_resumed_total", "Times that a bake resumed from a checkpoint.");
  Counter& bakes_succeeded = AddCounter("bakes_succeeded_total", "Bakes that succeeded.");
  Counter& bakes_failed = AddCounter("bakes_failed_total", "Bakes that failed.");
  Counter& bakes_evicted = AddCounter("bakes_evicted_total", "Bakes that expired, or were evicted to free disk space.");
  Counter& bakes_repaired = AddCounter("bakes_repaired_total", "Bakes that were found damaged and queued for repair.");
  Counter& bakes_requeued = AddCounter("bakes_put_off_total", "Bakes requeued for lack of memory, or by a disk error.");
  Counter& bakes_preempted = AddCounter("bakes_preempted_total", "Bakes preempted by a more urgent one.");
  Counter& leases_expired = AddCounter("leases_expired_total", "Bakes taken back from a server that fell silent.");
  Counter& log_lines_dropped = AddCounter("log_lines_dropped_total", "Log lines dropped because nothing read the log.");
  Counter& frames_solved = AddCounter("frames_solved_total", "Frames solved.");
  Counter& frames_reused = AddCounter("frames_reused_total", "Frames copied from a bake of an earlier scene.");
  Counter& solve_seconds = AddCounter("solve_seconds_total", "Wall time spent in the solver.");
  Counter& sent_bytes = AddCounter("sent_bytes_total", "Bytes streamed to clients.");
  Counter& calls_unauthenticated = AddCounter("calls_unauthenticated_total", "Calls refused for bad credentials.");

  Gauge& serving = AddGauge("serving", "1 while the server can accept and finish work, and 0 otherwise.");
  Gauge& database_up = AddGauge("database_up", "0 while the farm's database is away, and 1 otherwise.");
  Gauge& object_store_up = AddGauge("object_store_up", "0 while the farm's object store is away, and 1 otherwise.");
  Gauge& servers = AddGauge("servers", "The servers in the farm.");
  Gauge& workers = AddGauge("workers", "The bakes that this server can run at the same time.");
  Gauge& bakes_running = AddGauge("bakes_running", "Bakes that are running on this server.");
  Gauge& bakes_pending = AddGauge("bakes_pending", "Bakes that are queued or running, on any server.");
  Gauge& bakes_queued = AddGauge("bakes_queued", "Bakes that are waiting for a worker, for memory or for the disk.");
  Gauge& oldest_queued_job_seconds = AddGauge("oldest_queued_job_seconds", "The age of the oldest queued job, or 0.");
  Gauge& jobs = AddGauge("jobs", "Jobs on the server, including finished ones.");
  Gauge& stored_bytes = AddGauge("stored_bytes", "The disk space that the stored bakes use.");
  Gauge& quota_bytes = AddGauge("quota_bytes", "The disk space that the stored bakes may use, or 0 for no limit.");
  Gauge& disk_free_bytes = AddGauge("disk_free_bytes", "The free space on the disk that holds the bakes.");
  Gauge& memory_bytes = AddGauge("memory_bytes", "The memory used by running bakes and by scenes being parsed.");
  Gauge& memory_budget_bytes = AddGauge("memory_budget_bytes", "The memory budget, or 0 for no limit.");
  Gauge& open_calls = AddGauge("open_calls", "Open streams, plus scenes being checked.");
  Gauge& watches = AddGauge("watches", "Open WatchJob streams.");

  void RecordCall(const std::string& method, const std::string& code, double seconds) {
    const prometheus::Histogram::BucketBoundaries buckets = {0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600, 3600};
    calls_.Add({{"method", method}, {"code", code}}).Increment();
    call_seconds_.Add({{"method", method}}, buckets).Observe(seconds);
  }

 private:
  Counter& AddCounter(const std::string& name, const char* help) const {
    return prometheus::BuildCounter().Name("tumble_" + name).Help(help).Register(*registry).Add({});
  }

  Gauge& AddGauge(const std::string& name, const char* help) const {
    return prometheus::BuildGauge().Name("tumble_" + name).Help(help).Register(*registry).Add({});
  }

  prometheus::Family<Counter>& calls_ =
      prometheus::BuildCounter().Name("tumble_calls_total").Help("Finished calls.").Register(*registry);
  prometheus::Family<prometheus::Histogram>& call_seconds_ =
      prometheus::BuildHistogram().Name("tumble_call_seconds").Help("The duration of calls.").Register(*registry);
};

}  // namespace tumble::server
