#include "server/jobs/eviction.h"

#include <algorithm>
#include <string>

namespace tumble::server {
namespace {

constexpr std::size_t kMostRecords = 1'000'000;  // Each job and bake takes memory, however small its files.
constexpr std::size_t kMostAtOnce = 100;         // Each is a commit, which other calls wait for.

bool IsIdle(const Bake& bake) { return bake.readers == 0 && bake.run == nullptr && !bake.Wanted(); }

// What an abandoned Bake call leaves, unless a later one could build on it.
bool IsUseless(const Bake& bake) {
  return bake.jobs.empty() &&
         (!bake.Reusable() || (bake.record.state == BakeState::kUnfinished && bake.record.frames == 0));
}

struct Judge {
  const JobTable& table;
  const Limits& limits;
  Urgency urgency;
  Milliseconds now = Now();
  const Bake* spared = nullptr;

  // Null if it stays.
  const char* ReasonToGo(const Bake& bake) const {
    if (IsUseless(bake)) return "abandoned";
    if (limits.retention_seconds > 0 && now - bake.record.used_at > 1000 * limits.retention_seconds) return "expired";
    if (urgency == Urgency::kDiskFull && bake.jobs.empty()) return "the disk is full";
    const bool over = IsOverQuota(table, limits) || std::max(table.jobs().size(), table.bakes().size()) > kMostRecords;
    return over && &bake != spared ? "over the quota" : nullptr;
  }
};

}  // namespace

bool IsOverQuota(const JobTable& table, const Limits& limits) {
  return limits.quota_bytes > 0 && table.bytes() > limits.quota_bytes;
}

std::vector<std::shared_ptr<Bake>> Evict(JobTable& table, const Limits& limits, Urgency urgency, Metrics& metrics) {
  Judge judge = {table, limits, urgency};
  std::vector<std::shared_ptr<Bake>> idle;
  for (const auto& [number, bake] : table.bakes()) {
    if (judge.ReasonToGo(*bake) != nullptr && IsIdle(*bake)) idle.push_back(bake);
  }
  std::ranges::stable_sort(idle, {}, [](const auto& bake) { return IsUseless(*bake) ? 0 : bake->record.used_at; });
  if (urgency != Urgency::kNewBake && !idle.empty()) judge.spared = idle.back().get();

  std::vector<std::shared_ptr<Bake>> evicted;
  for (const std::shared_ptr<Bake>& bake : idle) {
    const char* reason = judge.ReasonToGo(*bake);
    if (reason == nullptr) continue;
    const bool useless = IsUseless(*bake);
    bake->Tell(useless ? LogLevel::kDebug : LogLevel::kInfo, std::string("evicting: ") + reason);
    if (!table.RemoveBake(*bake).ok()) break;
    if (!useless) metrics.Add(Count::kBakesEvicted);
    evicted.push_back(bake);
    if (evicted.size() == kMostAtOnce) break;
  }
  return evicted;
}

}  // namespace tumble::server
