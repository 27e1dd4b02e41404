#include "server/jobs/disk_space.h"

#include <absl/strings/str_cat.h>

#include "proto/common/try.h"
#include "server/observe/quantities.h"

namespace tumble::server {

absl::Status DiskSpace::StoreSettings() {
  std::map<std::string, std::int64_t> given;
  if (limits_.quota_bytes) given["quota"] = *limits_.quota_bytes;
  if (limits_.retention_seconds) given["retention"] = static_cast<Milliseconds>(1000 * *limits_.retention_seconds);
  TUMBLE_TRY(LoadSettings());
  const std::string before = DescribeSettings();
  for (const auto& [name, value] : given) {
    TUMBLE_TRY(
        backend_.catalog
            ->Run("INSERT INTO settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2", {name, value})
            .status());
  }
  TUMBLE_TRY(LoadSettings());
  if (backend_.store->shared() && DescribeSettings() != before) {
    Log(LogLevel::kInfo, absl::StrCat("changed the whole farm from ", before, " to ", DescribeSettings()));
  }
  return absl::OkStatus();
}

std::string DiskSpace::DescribeSettings() const {
  return absl::StrCat("--quota ", FormatBytes(QuotaOrZero()), " and --retention ",
                      FormatSeconds(static_cast<double>(retention_) / 1000));
}

absl::Status DiskSpace::LoadSettings() {
  constexpr Milliseconds kDefaultRetention = Milliseconds{30} * 24 * 3600 * 1000;
  std::map<std::string, std::int64_t> stored = {{"quota", 0}, {"retention", kDefaultRetention}};
  TUMBLE_TRY(backend_.catalog->Read([&stored](const Queries& queries) {
    return queries.sql().Run("SELECT name, value FROM settings", {}, [&stored](Sql::Row& row) {
      const std::string name = row.Text();
      stored[name] = row.Long();
    });
  }));
  retention_ = stored["retention"];
  if (!quota_follows_disk()) quota_ = stored["quota"] == 0 ? INT64_MAX : stored["quota"];
  return absl::OkStatus();
}

void DiskSpace::CheckDisk(const Load& load) {
  const DataFolder& folder = *backend_.folder;
  const std::optional<std::int64_t> free = folder.FreeBytes();
  free_bytes_ = free.value_or(0);
  if (quota_follows_disk() && free) quota_ = std::max<std::int64_t>(1, (load.all.bytes + *free) / 10 * 9);
  // Only a write can detect a file system quota, or show that an error has cleared.
  const bool first = !checked_before_.exchange(true) && folder.durable();
  if (!first && disk_error().ok() && free.value_or(kMinFreeBytes) >= kMinFreeBytes) return;
  absl::Status status = folder.Probe(kMinFreeBytes);
  if (status.ok()) status = backend_.catalog->Flush(true);
  const MutexLock lock(mutex_);
  disk_error_ = status;
}

std::int64_t DiskSpace::ShareOf(const Load& load, const std::string& account) const {
  return limits_.ShareOf(quota_, load.all.bytes - load.Of(account).bytes, account);
}

absl::Status DiskSpace::CheckSpace(const Load& load, const std::string& account, std::int64_t scene_bytes) const {
  const auto refuse = [&](std::int64_t kept, const std::string& limit) {
    return absl::ResourceExhaustedError(
        absl::StrCat("there is no space for a new bake: stored jobs use ", FormatBytes(kept), " of ", limit,
                     scene_bytes > 0 ? ", and the new scene needs " + FormatBytes(scene_bytes) : "", "; ", Advice()));
  };
  const std::int64_t kept = load.all.bytes - load.all.running_bytes;
  TUMBLE_ASSERT(kept >= 0);
  if (kept + scene_bytes > HighWaterMark(quota_)) return refuse(kept, DescribeQuota());
  const std::int64_t own = load.Of(account).bytes - load.Of(account).running_bytes;
  const std::int64_t share = limits_.ShareOf(quota_, kept - own, account);
  return own + scene_bytes > HighWaterMark(share) ? refuse(own, DescribeShare(load, account)) : absl::OkStatus();
}

absl::Status DiskSpace::CheckJobCount(const Load& load, const std::string& account) const {
  const std::int64_t own = load.Of(account).jobs;
  if (load.all.jobs >= kMaxRecords) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the server holds its maximum of ", kMaxRecords, " jobs; delete some, or shorten --retention"));
  }
  if (own < limits_.ShareOf(kMaxRecords, load.all.jobs - own, account)) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat(account, " has its maximum of ", own, " jobs (--owner-share); delete some"));
}

void DiskSpace::RecordDiskError(const absl::Status& status) {
  if (IsOutage(status) || (!absl::IsUnavailable(status) && !absl::IsResourceExhausted(status))) return;
  const MutexLock lock(mutex_);
  disk_error_ = status;
}

absl::Status DiskSpace::disk_error() const {
  const MutexLock lock(mutex_);
  return WithAdvice(disk_error_);
}

std::string DiskSpace::DescribeQuota() const {
  return absl::StrCat("the quota of ", FormatBytes(quota_),
                      quota_follows_disk() ? " (--quota, by default 90% of the available disk space)" : " (--quota)");
}

std::string DiskSpace::DescribeShare(const Load& load, const std::string& account) const {
  return absl::StrCat("the ", FormatBytes(ShareOf(load, account)), " that ", account,
                      " may use (--quota and --owner-share)");
}

std::string DiskSpace::Advice(bool disk_full) const {
  if (disk_full && backend_.store->shared())
    return "give the servers more disk space for their running bakes (--data-dir)";
  return absl::StrCat(R"(delete jobs that you no longer need (see "tumble jobs" and "tumble delete"), or )",
                      quota_follows_disk() || disk_full ? "free some disk space" : "raise --quota",
                      backend_.durable() ? "" : "; set TMPDIR to keep the frames on another disk");
}

absl::Status DiskSpace::WithAdvice(const absl::Status& status) const {
  return IsDiskFull(status) ? DiskFull(absl::StrCat(status.message(), "; ", Advice(true)), status.code()) : status;
}

}  // namespace tumble::server
