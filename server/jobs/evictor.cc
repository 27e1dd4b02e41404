#include "server/jobs/evictor.h"

#include <absl/strings/str_cat.h>

#include "proto/common/try.h"
#include "server/catalog/catalog_file.h"
#include "server/jobs/transitions.h"
#include "server/observe/quantities.h"

namespace tumble::server {
namespace {

// Other changes have to wait for the commit that removes them.
constexpr const char* kLeastRecentlyUsed = " ORDER BY idle_since LIMIT 100";

int FramesSoFar(const Bake& bake) { return bake.IsHeld() ? bake.running_frames : bake.frames; }

// Estimates the final size of the bake's output, from its average size per frame so far.
double ProjectedBytes(const Bake& bake) {
  return static_cast<double>(bake.RunBytes()) / std::max(1, FramesSoFar(bake)) * bake.frame_count;
}

// A bake that would not fit even alone comes first, and then the one with the most left to write.
const Bake& ChooseBakeToFail(const std::vector<Bake>& candidates) {
  double space = 0;  // The candidates' output fills all the space that there is for them.
  for (const Bake& bake : candidates) space += static_cast<double>(bake.RunBytes());
  return *std::ranges::max_element(candidates, {}, [space](const Bake& bake) {
    const double projected = ProjectedBytes(bake);
    return std::pair(projected > space, projected - static_cast<double>(bake.RunBytes()));
  });
}

}  // namespace

absl::Status Evictor::Maintain() {
  TUMBLE_TRY(disk_.LoadSettings());
  disk_.RecordDiskError(RemoveExpired());
  TUMBLE_TRY_ASSIGN(const Load load, backend_.catalog->ReadLoad());
  disk_.CheckDisk(load);
  const bool disk_full = IsDiskFull(disk_.disk_error());
  if (disk_full) backend_.store->EmptyCache();
  if ((disk_full && !backend_.store->shared()) || load.all.bakes >= kMaxRecords) {
    EvictBatch(INT64_MAX);
  } else if (const std::int64_t excess = load.all.bytes - DiskSpace::HighWaterMark(disk_.quota()); excess > 0) {
    EvictBatch(excess);
  }
  disk_.RecordDiskError(backend_.catalog->Flush(false));
  return backend_.catalog
      ->Run("DELETE FROM tombstones WHERE number <= (SELECT max(number) FROM tombstones) - $1", {kMaxTombstones})
      .status();
}

absl::Status Evictor::RemoveExpired() {
  const Milliseconds retention = disk_.retention();
  const std::string cause =
      absl::StrCat("expired at ", UtcNowAsText(), ", after ", FormatSeconds(static_cast<double>(retention) / 1000),
                   " without use (--retention); submit its scene again");
  return RemoveBakes(backend_, cause, [&](Transaction& change) -> absl::StatusOr<std::vector<Bake*>> {
    const Milliseconds cutoff = retention > 0 ? std::max<Milliseconds>(0, change.now() - retention) : 0;
    TUMBLE_TRY_ASSIGN(
        std::vector<Bake*> expired,
        change.LockFree(absl::StrCat("idle_since >= 0 AND idle_since <= $1 AND read_until <= $2", kLeastRecentlyUsed),
                        {cutoff, change.now()}));
    std::erase_if(expired, [this](const Bake* bake) { return subscriptions_.IsInUse(bake->number); });
    for (const Bake* bake : expired) {
      const bool useless = bake->idle_since == 0;
      change.LogEvent(*bake, useless ? LogLevel::kDebug : LogLevel::kInfo,
                      useless ? "evicting a bake that has no job and nothing to reuse" : "evicting an expired bake");
      if (!useless) change.OnCommit([this] { metrics_.bakes_evicted.Increment(); });
    }
    return expired;
  });
}

// Evicts about `bytes`, and returns whether it evicted anything. A bake with cancelled jobs keeps its scene.
bool Evictor::EvictBatch(std::int64_t bytes, const std::optional<std::string>& account) {
  const std::string condition = absl::StrCat("evictable = 1", account ? " AND account = $1" : "", kLeastRecentlyUsed);
  bool any = false;
  const auto choose = [&](Transaction& change) -> absl::StatusOr<std::vector<Bake*>> {
    TUMBLE_TRY_ASSIGN(const std::vector<Bake*> bakes,
                      change.LockFree(condition, account ? Sql::Values{*account} : Sql::Values()));
    std::vector<Bake*> jobless;
    std::int64_t left = bytes;
    for (Bake* bake : bakes) {
      if (left <= 0) break;
      left -= bake->usage.total();
      change.LogEvent(*bake, LogLevel::kInfo, "evicting frames that no job needs, to free disk space");
      if (bake->demand.jobs == 0) {
        jobless.push_back(bake);
      } else {
        bake->Rewind();
        TUMBLE_TRY(backend_.store->Discard(change, *bake, BakeFiles::kOutput));
        if (bake->usage.output > 0) continue;  // The disk refuses to delete its files.
      }
      change.OnCommit([this, &any] {
        metrics_.bakes_evicted.Increment();
        any = true;
      });
    }
    if (jobless.empty()) change.MayDefer();
    return jobless;
  };
  disk_.RecordDiskError(RemoveBakes(backend_, "", choose));
  return any;
}

bool Evictor::MakeRoom(const std::string& account, std::int64_t bytes) {
  if (bytes >= DiskSpace::HighWaterMark(disk_.quota())) return false;
  for (bool any = false;; any = true) {
    const absl::StatusOr<Load> load = backend_.catalog->ReadLoad();
    if (!load.ok()) return any;
    const std::int64_t excess = load->all.bytes + bytes - DiskSpace::HighWaterMark(disk_.quota());
    const std::int64_t own_excess =
        load->Of(account).bytes + bytes - DiskSpace::HighWaterMark(disk_.ShareOf(*load, account));
    if (own_excess > 0 && EvictBatch(own_excess, account)) continue;
    if (std::max(excess, own_excess) <= 0 || !EvictBatch(std::max(excess, own_excess))) return any;
  }
}

bool Evictor::FreeDisk() {
  if (backend_.store->shared()) return backend_.store->EmptyCache();
  bool any = false;
  while (EvictBatch(INT64_MAX)) any = true;
  return any;
}

absl::Status Evictor::CheckDiskNotFull() {
  if (IsDiskFull(disk_.disk_error())) {
    TUMBLE_TRY_ASSIGN(const Load load, backend_.catalog->ReadLoad());
    disk_.CheckDisk(load);
  }
  if (const absl::Status error = disk_.disk_error(); IsDiskFull(error))
    return absl::ResourceExhaustedError(error.message());
  if (!disk_.quota_follows_disk()) return absl::OkStatus();
  MakeRoom("", 0);
  TUMBLE_TRY_ASSIGN(const Load load, backend_.catalog->ReadLoad());
  return disk_.CheckSpace(load, "", 0);
}

absl::Status Evictor::EnforceQuota(const std::string& account) {
  std::optional<Shortage> shortage;
  do {
    TUMBLE_TRY_ASSIGN(const Load load, backend_.catalog->ReadLoad());
    if (load.all.bytes > disk_.quota()) {
      shortage = {"the stored bakes have reached " + disk_.DescribeQuota(),
                  disk_.quota_follows_disk() ? INT64_MAX : disk_.quota()};
    } else if (const std::int64_t share = disk_.ShareOf(load, account); load.Of(account).bytes > share) {
      shortage = {
          "the stored bakes have reached " + disk_.DescribeShare(load, account), share, " AND account = $1", {account}};
    } else {
      return absl::OkStatus();
    }
  } while (MakeRoom(account, 0));
  if (FailBake(*shortage)) return absl::OkStatus();
  TUMBLE_TRY(backend_.catalog->outage());
  return absl::ResourceExhaustedError(shortage->description + "; " + disk_.Advice());
}

bool Evictor::FailBakeForDisk(const absl::Status& error, std::int64_t server) {
  const std::string description = absl::StrCat("the disk is full (", error.message(), ")");
  if (!backend_.store->shared()) return FailBake({description, INT64_MAX});
  return FailBake({description, INT64_MAX, " AND holder = $1", {server}});
}

// Returns whether space is about to be freed. Preempted bakes are candidates too.
bool Evictor::FailBake(const Shortage& shortage) {
  const std::int64_t min_bytes = shortage.limit == INT64_MAX ? kMinFreeBytes : 1;
  bool freed = false;
  const absl::Status status = backend_.catalog->Change([&](Transaction& change) -> absl::Status {
    change.MayDefer();
    TUMBLE_TRY_ASSIGN(std::vector<Bake> candidates, change.Bakes("phase >= 2" + shortage.among, shortage.values));
    TUMBLE_TRY_ASSIGN(const std::vector<Bake> queued,
                      change.Bakes("phase = 1 AND output_bytes > 0" + shortage.among, shortage.values));
    candidates.insert(candidates.end(), queued.begin(), queued.end());
    for (Bake& bake : candidates) scheduler_.AddProgress(bake);
    std::erase_if(candidates, [min_bytes](const Bake& bake) {
      return bake.RunBytes() < min_bytes || (bake.HasResult() && !bake.IsHeld());
    });
    freed = !candidates.empty();
    if (!freed || std::ranges::any_of(candidates, &Bake::ShouldStop)) return absl::OkStatus();
    const Bake& chosen = ChooseBakeToFail(candidates);
    TUMBLE_TRY_ASSIGN(Bake* const bake, change.Lock(chosen.number));
    if (bake == nullptr || !bake->IsPending()) return absl::OkStatus();
    const absl::Status failure = OutOfSpaceError(chosen, shortage);
    if (bake->IsHeld()) bake->limit_error = failure;
    return bake->IsHeld() || bake->HasResult() ? absl::OkStatus()
                                               : FinishBake(change, *bake, failure, *backend_.store, metrics_);
  });
  return status.ok() && freed;
}

absl::Status Evictor::OutOfSpaceError(const Bake& bake, const Shortage& shortage) const {
  const std::string message =
      absl::StrCat(shortage.description, ", and this bake needs about ", FormatBytes(ProjectedBytes(bake)), ": ",
                   FramesSoFar(bake), " of its ", bake.frame_count, " frames took ", FormatBytes(bake.RunBytes()), "; ",
                   disk_.Advice(shortage.limit == INT64_MAX));
  const bool never_fits = ProjectedBytes(bake) > static_cast<double>(shortage.limit);
  return never_fits ? absl::OutOfRangeError(message) : DiskFull(message, absl::StatusCode::kOutOfRange);
}

}  // namespace tumble::server
