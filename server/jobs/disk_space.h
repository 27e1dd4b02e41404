#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <optional>
#include <string>

#include "server/admission/limits.h"
#include "server/jobs/job_table.h"
#include "server/observe/metrics.h"

namespace tumble::server {

// Knows how much room the store has, and makes more. A bake that a job claims goes only when it expires. Call it with
// the state locked.
class DiskSpace {
 public:
  DiskSpace(const Limits& limits, JobTable& table, Metrics& metrics)
      : limits_(limits), table_(table), metrics_(metrics) {}

  // Call several times a second. It looks at the disk, and removes what has expired or must make room.
  void Maintain(ChangeLock& lock);

  // Evicts unclaimed frames, the least recently used first, until the store is that small. Returns whether any went.
  bool EvictDownTo(ChangeLock& lock, std::int64_t bytes);

  // Fails with kResourceExhausted unless a new bake with a scene of that size may be stored. Running bakes do not
  // count, for the one that needs the most fails if room runs out. The first form evicts what it must.
  absl::Status MakeRoom(ChangeLock& lock, std::int64_t scene_bytes, std::int64_t running_bytes);
  absl::Status CheckRoom(std::int64_t scene_bytes, std::int64_t running_bytes) const;

  // Fails likewise while the disk itself is full. New runs then wait, or the whole queue would fail one after another.
  absl::Status CheckDisk(ChangeLock& lock, std::int64_t running_bytes);

  // Fails likewise if no further job may be kept.
  absl::Status CheckJobCount() const;

  // Takes in the outcome of a write. After a failure, Maintain() tries the disk until it works.
  void NoteWrite(const absl::Status& status);
  absl::Status fault() const { return Explain(fault_); }

  // Adds the remedy to a lack of space.
  absl::Status Explain(const absl::Status& status) const;

  // What limits the store, and how to get more room. For messages.
  std::string DescribeQuota() const;
  std::string Remedy(bool disk_is_full = false) const;

  bool IsOverQuota() const { return table_.bytes() > quota_; }
  bool follows_disk() const { return !limits_.quota_bytes; }
  std::int64_t quota() const { return quota_; }                                  // INT64_MAX if there is none.
  std::int64_t QuotaOrZero() const { return quota_ == INT64_MAX ? 0 : quota_; }  // As users are told it.
  std::optional<std::int64_t> free_bytes() const { return free_bytes_; }

  // New bakes are refused a little before the quota, since none could finish in what is left.
  std::int64_t HighWaterMark() const { return quota_ - quota_ / 100; }

 private:
  bool HasTooManyRecords() const;
  void LookAtDisk(ChangeLock& lock);
  void Expire(ChangeLock& lock);
  bool EvictSome(ChangeLock& lock, std::int64_t bytes);

  const Limits& limits_;
  JobTable& table_;
  Metrics& metrics_;
  std::int64_t quota_ = INT64_MAX;
  std::optional<std::int64_t> free_bytes_;
  absl::Status fault_;
  bool probed_ = false;
};

}  // namespace tumble::server
