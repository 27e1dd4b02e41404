#pragma once

#include "server/admission/limits.h"
#include "server/jobs/bake_store.h"

namespace tumble::server {

inline constexpr std::int64_t kMaxRecords = 1'000'000;  // Each job and bake takes memory, however small its files are.

// Knows the retention time, the quota and each account's share of it, and whether this server's disk is full or
// failing. Thread-safe.
class DiskSpace {
 public:
  DiskSpace(const Limits& limits, Backend& backend) : limits_(limits), backend_(backend) {}

  // The catalog keeps the retention time and the quota that a server was last given. So a server that joins a farm
  // without them does not expire what the farm means to keep. Call StoreSettings() once, and LoadSettings() often.
  absl::Status StoreSettings();
  absl::Status LoadSettings();
  Milliseconds retention() const { return retention_; }  // 0 means for ever.

  // Updates the free space, the quota and the disk error.
  void CheckDisk(const Load& load) ABSL_LOCKS_EXCLUDED(mutex_);

  // Fails with kResourceExhausted if there is no space for a new bake whose scene takes `scene_bytes`. The output of
  // running bakes does not count, because one of them is failed if space runs out.
  absl::Status CheckSpace(const Load& load, const std::string& account, std::int64_t scene_bytes) const;

  // Fails with kResourceExhausted if the catalog, or the account's share of it, holds the maximum number of jobs.
  absl::Status CheckJobCount(const Load& load, const std::string& account) const;

  // If a write failed because of the disk, this remembers the error. CheckDisk() then probes the disk until it works.
  void RecordDiskError(const absl::Status& status) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status disk_error() const ABSL_LOCKS_EXCLUDED(mutex_);

  // For error messages. The advice says how to free space, and WithAdvice() adds it only to a full-disk error.
  std::string DescribeQuota() const;
  std::string DescribeShare(const Load& load, const std::string& account) const;
  std::string Advice(bool disk_full = false) const;
  absl::Status WithAdvice(const absl::Status& status) const;

  std::int64_t quota() const { return quota_; }  // In bytes. INT64_MAX means no limit.
  std::int64_t QuotaOrZero() const { return quota_ == INT64_MAX ? 0 : quota(); }
  std::int64_t ShareOf(const Load& load, const std::string& account) const;
  bool quota_follows_disk() const { return !limits_.quota_bytes && !backend_.store->shared(); }
  std::int64_t free_bytes() const { return free_bytes_; }

  // New bakes are refused at 99% of a limit, because none could finish in the space that is left.
  static std::int64_t HighWaterMark(std::int64_t limit) { return limit - limit / 100; }

 private:
  std::string DescribeSettings() const;

  const Limits& limits_;
  Backend& backend_;
  std::atomic<Milliseconds> retention_ = 0;
  std::atomic<std::int64_t> quota_ = INT64_MAX;
  std::atomic<std::int64_t> free_bytes_ = 0;
  std::atomic<bool> checked_before_ = false;
  mutable Mutex mutex_;
  absl::Status disk_error_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tumble::server
