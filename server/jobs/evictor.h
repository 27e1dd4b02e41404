#pragma once

#include "server/jobs/disk_space.h"
#include "server/jobs/scheduler.h"
#include "server/jobs/subscriptions.h"
#include "server/observe/metrics.h"

namespace tumble::server {

// Frees space: it removes expired bakes, evicts frames that no job needs, and as a last resort fails an unfinished
// bake. A result that a job refers to is removed only when it expires. Thread-safe.
class Evictor {
 public:
  Evictor(Backend& backend, DiskSpace& disk, const Subscriptions& subscriptions, const Scheduler& scheduler,
          Metrics& metrics)
      : backend_(backend), disk_(disk), subscriptions_(subscriptions), scheduler_(scheduler), metrics_(metrics) {}

  // Removes expired bakes, checks the disk, and evicts bakes if space is short. Call it every few seconds.
  absl::Status Maintain();

  // Evicts until the account could store `bytes` more, starting with the least recently used. Returns whether it
  // evicted any.
  bool MakeRoom(const std::string& account, std::int64_t bytes);

  // Fails with kResourceExhausted while the disk itself is full. New runs then wait, instead of failing one by one.
  absl::Status CheckDiskNotFull();

  // For a run whose output has grown. If evicting is not enough, this fails one bake, which need not be the run's own.
  // Fails with kResourceExhausted if that would not help either.
  absl::Status EnforceQuota(const std::string& account);

  bool FreeDisk();  // Frees all that it can of this server's disk, and returns whether that was anything.

  // For a write that failed on a full disk, on the server numbered `server`. Returns whether space is about to be
  // freed.
  bool FailBakeForDisk(const absl::Status& error, std::int64_t server);

 private:
  struct Shortage {
    std::string description;
    std::int64_t limit;  // In bytes, or INT64_MAX if the disk is the limit.
    std::string among;   // Narrows a condition down to the bakes whose failure would help.
    Sql::Values values;
  };

  absl::Status RemoveExpired();
  bool EvictBatch(std::int64_t bytes, const std::optional<std::string>& account = {});
  bool FailBake(const Shortage& shortage);
  absl::Status OutOfSpaceError(const Bake& bake, const Shortage& shortage) const;

  Backend& backend_;
  DiskSpace& disk_;
  const Subscriptions& subscriptions_;
  const Scheduler& scheduler_;
  Metrics& metrics_;
};

}  // namespace tumble::server
