#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "server/jobs/bake.h"
#include "server/jobs/recovery.h"
#include "server/jobs/reuse_index.h"

namespace tumble::server {

// A disk with less free space than this counts as full, and freeing less than this is no help on a full disk.
inline constexpr std::int64_t kMinFreeBytes = std::int64_t{256} << 10U;

// Holds every job and bake in memory, with their indices and disk usage. Each change is first committed to the
// catalog, and is applied in memory only if the commit succeeds.
class JobTable {
 public:
  using Bakes = std::map<std::int64_t, std::shared_ptr<Bake>>;       // By bake number.
  using Jobs = std::map<std::int64_t, std::shared_ptr<Job>>;         // By job number.
  using LruIndex = std::set<std::pair<Milliseconds, std::int64_t>>;  // Pairs of Bake::idle_key and bake number.

  JobTable(Locks& locks, RecoveredStore store);

  // Fails with kNotFound. The message says when and why the job was removed, if that is known.
  absl::StatusOr<std::shared_ptr<Job>> FindJob(const std::string& id) const REQUIRES_STATE;
  std::shared_ptr<Job> FindByRequestId(const std::string& request_id) const REQUIRES_STATE;
  std::shared_ptr<Bake> FindReusableBake(const std::string& scene_digest) const REQUIRES_STATE;

  // Returns other bakes that begin as this one does, starting with the one that has the most frames to offer.
  std::vector<ReusableBake> FindSameStart(const Bake& bake, const History& history,
                                          int last_sample) const REQUIRES_STATE;

  // Gives the bake a number and a folder name. It enters the table only with its first job.
  std::shared_ptr<Bake> NewBake(BakeRecord record) REQUIRES_STATE;

  absl::StatusOr<std::shared_ptr<Job>> AddJob(JobRecord record, bool attached,
                                              const std::shared_ptr<Bake>& bake) REQUIRES_BOTH_LOCKS;
  absl::Status UpdateBake(Bake& bake, BakeRecord record) REQUIRES_BOTH_LOCKS;
  absl::Status EndJob(Job& job, const absl::Status& cause) REQUIRES_BOTH_LOCKS;

  // `cause` completes the sentence "job ID ...". RemoveBakes() also removes the bakes' jobs and files. On a full disk
  // it may delete their frames even if it then fails.
  absl::Status RemoveJob(Job& job, const std::string& cause) REQUIRES_BOTH_LOCKS;
  absl::Status RemoveBakes(const std::vector<std::shared_ptr<Bake>>& bakes,
                           const std::string& cause) REQUIRES_BOTH_LOCKS;
  void RemoveAttachedJob(Job& job) REQUIRES_STATE { Erase(job, absl::CancelledError("the job's Bake call has ended")); }

  // Records a use of the bake, which restarts its retention time. The next commit or Flush() stores it.
  void Touch(Bake& bake) REQUIRES_STATE;
  absl::Status Flush() REQUIRES_BOTH_LOCKS { return Commit({}); }
  bool IsFlushDue() const REQUIRES_STATE { return !bakes_.empty() && FolderTime() >= flush_at_; }

  // Updates idle() and evictable(). Call it after any change to whether the bake is pending or running.
  void Reindex(Bake& bake) REQUIRES_STATE;

  void DiscardOutput(Bake& bake) REQUIRES_BOTH_LOCKS;  // Keeps the bake's scene.
  void DiscardRepair(Bake& bake) REQUIRES_BOTH_LOCKS;
  void MeasureUsage(Bake& bake) REQUIRES_BOTH_LOCKS;
  void SetKeptCheckpoints(const Bake& bake, KeptCheckpoints checkpoints) REQUIRES_STATE;
  void SetUsage(Bake& bake, const DiskUsage& usage) REQUIRES_STATE;

  // The bakes that are not queued, running or being read, starting with the least recently used.
  const LruIndex& idle() const REQUIRES_STATE { return idle_; }

  // The idle bakes whose frames no job needs: those with no job, and unfinished ones whose jobs have all ended.
  const LruIndex& evictable() const REQUIRES_STATE { return evictable_; }

  // When deleting a bake's files last freed at least kMinFreeBytes.
  Clock::time_point space_freed_at() const REQUIRES_STATE { return space_freed_at_; }

  Milliseconds FolderTime() const;  // Reads the folder's clock, which records.h describes.
  const Bakes& bakes() const REQUIRES_STATE { return bakes_; }
  const Jobs& jobs() const REQUIRES_STATE { return jobs_; }
  std::int64_t stored_bytes() const REQUIRES_STATE { return stored_bytes_; }
  const DataFolder& folder() const { return *folder_; }

 private:
  absl::Status Commit(Catalog::Change change, const std::vector<Tombstone>& tombstones = {}) REQUIRES_BOTH_LOCKS;
  void Insert(const std::shared_ptr<Bake>& bake) REQUIRES_STATE;
  std::shared_ptr<Job> Insert(JobRecord record, bool attached, const std::shared_ptr<Bake>& bake) REQUIRES_STATE;
  void Insert(const Tombstone& tombstone) REQUIRES_STATE;
  void Erase(Bake& bake, const std::string& cause) REQUIRES_STATE;
  void Erase(Job& job, const absl::Status& ending) REQUIRES_STATE;

  Locks& locks_;
  const std::unique_ptr<DataFolder> folder_;
  const Milliseconds folder_time_at_open_;
  const Clock::time_point opened_at_ = Clock::now();
  Catalog catalog_ ABSL_GUARDED_BY(&Locks::changes);
  Bakes bakes_ GUARDED_BY_STATE;
  Jobs jobs_ GUARDED_BY_STATE;
  std::multimap<std::string, std::int64_t> bakes_by_digest_ GUARDED_BY_STATE;
  std::unordered_map<std::string, std::int64_t> jobs_by_id_ GUARDED_BY_STATE;
  std::unordered_map<std::string, std::int64_t> jobs_by_request_id_ GUARDED_BY_STATE;
  std::unordered_map<std::string, std::string> tombstones_ GUARDED_BY_STATE;  // The cause, by job id.
  std::deque<std::string> tombstone_ids_ GUARDED_BY_STATE;                    // Oldest first.
  ReuseIndex reusable_ GUARDED_BY_STATE;
  LruIndex idle_ GUARDED_BY_STATE;
  LruIndex evictable_ GUARDED_BY_STATE;
  std::set<std::int64_t> touched_ GUARDED_BY_STATE;  // The bakes whose last use is not yet in the catalog.
  Clock::time_point space_freed_at_ GUARDED_BY_STATE;
  Milliseconds flush_at_ GUARDED_BY_STATE;  // By the folder's clock.
  std::int64_t last_bake_ GUARDED_BY_STATE;
  std::int64_t last_job_ GUARDED_BY_STATE = 0;
  std::int64_t stored_bytes_ GUARDED_BY_STATE = 0;  // The total disk usage of the bakes in the table.
};

}  // namespace tumble::server
