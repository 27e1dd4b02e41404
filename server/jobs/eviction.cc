#include "server/jobs/eviction.h"

#include <algorithm>
#include <string>

namespace tumble::server {
namespace {

constexpr std::size_t kMostJobs = 1'000'000;  // Each takes memory, however small its bake.
constexpr std::size_t kMostAtOnce = 100;      // Each is a commit, which other calls wait for.

bool IsIdle(const Bake& bake) { return bake.readers == 0 && bake.run == nullptr && !bake.Wanted(); }

// What an abandoned Bake call leaves, unless a later one could build on it.
bool IsUseless(const Bake& bake) {
  return bake.jobs.empty() &&
         (!bake.Reusable() || (bake.record.state == BakeState::kUnfinished && bake.record.frames == 0));
}

}  // namespace

std::vector<std::shared_ptr<Bake>> Evict(JobTable& table, const Limits& limits, Metrics& metrics) {
  const auto is_over = [&] {
    return (limits.quota_bytes > 0 && table.bytes() > limits.quota_bytes) || table.jobs().size() > kMostJobs;
  };
  const auto has_expired = [&limits, now = Now()](const Bake& bake) {
    return limits.retention_seconds > 0 && (now - bake.record.used_at) / 1000.0 > limits.retention_seconds;
  };
  std::vector<std::shared_ptr<Bake>> idle;
  for (const auto& [number, bake] : table.bakes()) {
    if ((is_over() || has_expired(*bake) || IsUseless(*bake)) && IsIdle(*bake)) idle.push_back(bake);
  }
  std::ranges::stable_sort(idle, {}, [](const auto& bake) { return IsUseless(*bake) ? 0 : bake->record.used_at; });

  std::vector<std::shared_ptr<Bake>> evicted;
  for (const std::shared_ptr<Bake>& bake : idle) {
    const bool useless = IsUseless(*bake);
    if (evicted.size() == kMostAtOnce || (!useless && !has_expired(*bake) && !is_over())) break;
    if (!useless) bake->Tell(LogLevel::kInfo, has_expired(*bake) ? "evicting: expired" : "evicting: over the quota");
    if (!table.RemoveBake(*bake).ok()) break;
    if (!useless) metrics.Add(Count::kBakesEvicted);
    evicted.push_back(bake);
  }
  return evicted;
}

}  // namespace tumble::server
