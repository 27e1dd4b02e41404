#pragma once

#include "server/jobs/scheduler.h"

namespace tumble::server {

// Enforces the quota and the retention time, and tracks whether the disk is full or failing. It removes bakes from the
// JobTable, and reads the Scheduler's lists. A result that a job refers to is removed only when it expires.
class DiskSpace {
 public:
  DiskSpace(const Limits& limits, Locks& locks, JobTable& table, const Scheduler& scheduler, Metrics& metrics)
      : limits_(limits), locks_(locks), table_(table), scheduler_(scheduler), metrics_(metrics) {}

  // Removes expired bakes, checks the disk, and evicts bakes if space is short. Call it several times a second.
  void Maintain() REQUIRES_BOTH_LOCKS;

  // Evicts the least recently used frames that no job needs, until the store fits in `bytes`. Returns whether it
  // evicted any.
  bool EvictDownTo(std::int64_t bytes) REQUIRES_BOTH_LOCKS;

  // These fail with kResourceExhausted if there is no space for a new bake whose scene takes `scene_bytes`. MakeSpace()
  // evicts first. The output of running bakes does not count, because one of them is failed if space runs out.
  absl::Status CheckSpace(std::int64_t scene_bytes) const REQUIRES_STATE;
  absl::Status MakeSpace(std::int64_t scene_bytes) REQUIRES_BOTH_LOCKS;

  // Fails with kResourceExhausted while the disk itself is full. New runs then wait, instead of failing one by one.
  absl::Status CheckDiskNotFull() REQUIRES_BOTH_LOCKS;

  // Fails with kResourceExhausted if the table holds the maximum number of jobs.
  absl::Status CheckJobCount() const REQUIRES_STATE;

  // Returns the unfinished bake to fail when evicting has not freed enough, or null if failing one would not help.
  // `disk_full` says that the disk is the limit, and not --quota. OutOfSpaceError() returns that bake's failure.
  std::shared_ptr<Bake> ChooseBakeToFail(bool disk_full) const REQUIRES_STATE;
  absl::Status OutOfSpaceError(const Bake& bake, const std::string& shortage, bool disk_full) const REQUIRES_STATE;

  // If a write failed because of the disk, this remembers the error. Maintain() then probes the disk until it works.
  void RecordDiskError(const absl::Status& status) REQUIRES_STATE;
  absl::Status disk_error() const REQUIRES_STATE { return WithAdvice(disk_error_); }

  // For error messages. The advice says how to free space, and WithAdvice() adds it only to a full-disk error.
  std::string DescribeQuota() const REQUIRES_STATE;
  std::string Advice(bool disk_full = false) const;
  absl::Status WithAdvice(const absl::Status& status) const;

  bool IsOverQuota() const REQUIRES_STATE { return table_.stored_bytes() > quota_; }
  bool quota_follows_disk() const { return !limits_.quota_bytes; }
  std::int64_t QuotaOrZero() const REQUIRES_STATE { return quota_ == INT64_MAX ? 0 : quota_; }
  std::optional<std::int64_t> free_bytes() const REQUIRES_STATE { return free_bytes_; }

  // New bakes are refused at 99% of the quota, because none could finish in the space that is left.
  std::int64_t HighWaterMark() const REQUIRES_STATE { return quota_ - quota_ / 100; }

 private:
  void CheckDisk() REQUIRES_BOTH_LOCKS;
  void RemoveExpired() REQUIRES_BOTH_LOCKS;
  bool EvictBatch(std::int64_t bytes) REQUIRES_BOTH_LOCKS;

  const Limits& limits_;
  Locks& locks_;
  JobTable& table_;
  const Scheduler& scheduler_;
  Metrics& metrics_;
  std::int64_t quota_ GUARDED_BY_STATE = INT64_MAX;  // In bytes. INT64_MAX means no limit.
  std::optional<std::int64_t> free_bytes_ GUARDED_BY_STATE;
  absl::Status disk_error_ GUARDED_BY_STATE;
  bool checked_before_ GUARDED_BY_STATE = false;
};

}  // namespace tumble::server
