#include "server/observe/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <array>
#include <vector>

namespace tumble::server {
namespace {

struct Name {
  const char* name;
  const char* help;
};

// In the order of Count.
constexpr std::array kCounts = {
    Name{"tumble_jobs_accepted_total", "Jobs accepted, those of Bake calls included."},
    Name{"tumble_jobs_cached_total", "Jobs that found their bake stored or under way."},
    Name{"tumble_bakes_started_total", "Runs that a worker began."},
    Name{"tumble_bakes_resumed_total", "Runs that began from a checkpoint."},
    Name{"tumble_bakes_succeeded_total", "Bakes solved to their last frame."},
    Name{"tumble_bakes_failed_total", "Bakes that failed for good."},
    Name{"tumble_bakes_evicted_total", "Bakes that expired, or that no job claimed and were removed for room."},
    Name{"tumble_bakes_repaired_total", "Bakes found damaged, and queued to be solved again."},
    Name{"tumble_bakes_put_off_total", "Runs put back in the queue for lack of memory, or by a full or failing disk."},
    Name{"tumble_bakes_preempted_total", "Runs put aside for a bake that comes before them."},
    Name{"tumble_log_lines_dropped_total", "Log lines lost because standard error was not read."},
    Name{"tumble_frames_solved_total", "Frames solved."},
    Name{"tumble_solve_seconds_total", "Wall time in the solver."},
    Name{"tumble_sent_bytes_total", "Bytes of streamed messages."},
    Name{"tumble_calls_unauthenticated_total", "Calls refused for their credentials."},
};
static_assert(kCounts.size() == static_cast<std::size_t>(Count::kCallsUnauthenticated) + 1);

// In the order of Gauge.
constexpr std::array kGauges = {
    Name{"tumble_serving", "1 while the server can take and finish work, and else 0."},
    Name{"tumble_bakes_running", "Bakes being solved."},
    Name{"tumble_bakes_queued", "Bakes that wait for a worker, for memory or for the disk."},
    Name{"tumble_oldest_queued_job_seconds", "The age of the oldest queued job, or 0."},
    Name{"tumble_jobs", "Jobs known, finished ones included."},
    Name{"tumble_stored_bytes", "What all bakes take on disk."},
    Name{"tumble_quota_bytes", "What they may take, or 0 for no limit."},
    Name{"tumble_disk_free_bytes", "Free space on the data folder's disk."},
    Name{"tumble_memory_bytes", "Memory held by running bakes and by scenes being read."},
    Name{"tumble_memory_budget_bytes", "What they may hold, or 0 for no limit."},
    Name{"tumble_open_calls", "Streams and scenes being handled."},
};
static_assert(kGauges.size() == static_cast<std::size_t>(Gauge::kOpenCalls) + 1);

}  // namespace

struct Metrics::Series {
  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  std::vector<prometheus::Counter*> counts;
  std::vector<prometheus::Gauge*> gauges;
  prometheus::Family<prometheus::Counter>& calls =
      prometheus::BuildCounter().Name("tumble_calls_total").Help("Calls ended, by status.").Register(*registry);
  prometheus::Family<prometheus::Histogram>& durations =
      prometheus::BuildHistogram().Name("tumble_call_seconds").Help("How long calls lasted.").Register(*registry);
};

Metrics::Metrics() : series_(std::make_unique<Series>()) {
  prometheus::Registry& registry = *series_->registry;
  for (const auto& [name, help] : kCounts) {
    series_->counts.push_back(&prometheus::BuildCounter().Name(name).Help(help).Register(registry).Add({}));
  }
  for (const auto& [name, help] : kGauges) {
    series_->gauges.push_back(&prometheus::BuildGauge().Name(name).Help(help).Register(registry).Add({}));
  }
}

Metrics::~Metrics() = default;

void Metrics::Add(Count count, double amount) { series_->counts[static_cast<int>(count)]->Increment(amount); }

void Metrics::Set(Gauge gauge, double value) { series_->gauges[static_cast<int>(gauge)]->Set(value); }

void Metrics::NoteCall(const std::string& method, const std::string& code, double seconds) {
  const prometheus::Histogram::BucketBoundaries buckets = {0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600, 3600};
  series_->calls.Add({{"method", method}, {"code", code}}).Increment();
  series_->durations.Add({{"method", method}}, buckets).Observe(seconds);
}

std::shared_ptr<prometheus::Registry> Metrics::registry() const { return series_->registry; }

}  // namespace tumble::server
