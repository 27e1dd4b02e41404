#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "server/jobs/bake.h"
#include "server/jobs/locks.h"
#include "server/store/catalog.h"
#include "server/store/data_folder.h"

namespace tumble::server {

// A disk with less free than this takes no work, and a bake with less is not to blame for a full one.
inline constexpr std::int64_t kLeastRoom = std::int64_t{256} << 10U;

// Every job and bake, in memory and in the catalog. A change that fails changes neither. Call it with the state locked.
class JobTable {
 public:
  using ByUse = std::set<std::pair<Milliseconds, std::int64_t>>;  // Bakes' numbers, the least recently used first.

  // Takes up what an earlier server left, however it ended.
  static absl::StatusOr<std::unique_ptr<JobTable>> Open(std::unique_ptr<DataFolder> folder,
                                                        const std::string& server_name);

  // Fails with kNotFound, and tells when and why the job went if that is known.
  absl::StatusOr<std::shared_ptr<Job>> FindJob(const std::string& id) const;
  std::shared_ptr<Job> FindRequest(const std::string& request_id) const;
  std::shared_ptr<Bake> FindReusable(const std::string& scene_digest) const;  // Under this solver revision.

  // Gives it a number and a folder, but does not list it.
  std::shared_ptr<Bake> DraftBake(BakeRecord record);

  // Gives the job a number. Lists a drafted bake along with it.
  absl::StatusOr<std::shared_ptr<Job>> AddJob(ChangeLock& lock, JobRecord record, bool attached,
                                              const std::shared_ptr<Bake>& bake);

  absl::Status Update(ChangeLock& lock, Bake& bake, BakeRecord record);
  absl::Status EndJob(ChangeLock& lock, Job& job, const absl::Status& cause);

  // `cause` completes "job ID ...". The bakes go with their jobs and files. On a full disk their frames may go even if
  // this fails.
  absl::Status RemoveJob(ChangeLock& lock, Job& job, const std::string& cause);
  absl::Status RemoveBakes(ChangeLock& lock, const std::vector<std::shared_ptr<Bake>>& bakes, const std::string& cause);
  void RemoveAttachedJob(Job& job) { Unlist(job, absl::CancelledError("the job ended with its Bake call")); }

  // Notes a use, which starts the bake's retention time again. It is stored with the next change, or by Flush().
  void Touch(Bake& bake);

  // Stores the uses and the clock.
  absl::Status Flush(ChangeLock& lock) { return Commit(lock, {}); }
  bool IsFlushDue() const;

  // Call after any change to whether the bake is wanted or runs.
  void Reindex(Bake& bake);

  // Removes all its files but the scene, or only those of its repair.
  void DiscardOutput(ChangeLock& lock, Bake& bake);
  void DiscardRepair(ChangeLock& lock, Bake& bake);

  void Measure(ChangeLock& lock, Bake& bake);
  void SetFootprint(Bake& bake, const Footprint& footprint);

  // Those that are not queued, running or being read.
  const ByUse& idle() const { return idle_; }

  // Those of them whose frames no job claims: it has no job, or is unfinished and has only cancelled ones.
  const ByUse& unclaimed() const { return unclaimed_; }

  // When a bake last gave up room that is worth having.
  Clock::time_point freed_at() const { return freed_at_; }

  // The folder's clock.
  Milliseconds Time() const;

  const std::map<std::int64_t, std::shared_ptr<Bake>>& bakes() const { return bakes_; }
  const std::map<std::int64_t, std::shared_ptr<Job>>& jobs() const { return jobs_; }
  std::int64_t bytes() const { return bytes_; }
  const DataFolder& folder() const { return *folder_; }

 private:
  JobTable(std::unique_ptr<DataFolder> folder, Catalog catalog, const FolderRecord& record);

  void Restore(Catalog::Rows rows);
  absl::Status Commit(ChangeLock& lock, Catalog::Change change, const std::vector<Tombstone>& tombstones = {});
  void List(const std::shared_ptr<Bake>& bake);
  std::shared_ptr<Job> List(JobRecord record, bool attached, const std::shared_ptr<Bake>& bake);
  void Unlist(Bake& bake, const std::string& cause);
  void Unlist(Job& job, const absl::Status& ending);
  void Remember(const Tombstone& tombstone);

  std::unique_ptr<DataFolder> folder_;
  Catalog catalog_;
  std::map<std::int64_t, std::shared_ptr<Bake>> bakes_;  // By number, as are the jobs.
  std::map<std::int64_t, std::shared_ptr<Job>> jobs_;
  std::multimap<std::string, std::int64_t> bakes_by_digest_;
  std::unordered_map<std::string, std::int64_t> jobs_by_id_;
  std::unordered_map<std::string, std::int64_t> jobs_by_request_;
  std::unordered_map<std::string, std::string> tombstones_;  // By id.
  std::deque<std::string> tombstone_ids_;                    // The oldest first.
  ByUse idle_;
  ByUse unclaimed_;
  std::set<std::int64_t> touched_;   // Bakes whose rows lag.
  const Milliseconds opening_time_;  // By the folder's clock.
  const Clock::time_point opened_at_ = Clock::now();
  Clock::time_point freed_at_;
  Milliseconds flush_at_;
  std::int64_t last_bake_;
  std::int64_t last_job_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace tumble::server
