#pragma once

#include "server/access/caller.h"
#include "server/jobs/recovery.h"
#include "server/jobs/stream_cursor.h"
#include "server/jobs/supervisor.h"

namespace tumble::server {

// Where a call comes from.
struct Origin {
  Caller caller;
  std::string peer;
  std::stop_token stop;
  Clock::time_point patient_until;  // For how long the call waits out an outage.
};

struct Submission {
  LoadedScene loaded;            // The scene is valid, within the limits and expanded.
  std::string scene_digest;      // Of the scene as it was sent.
  std::string serialized_scene;  // For storing. It is charged to the same memory account.
  JobRecord job;                 // Only the fields that the client chooses are set.
  std::string call_id;           // See kCallIdKey. May be empty.
};

// The interface that the RPC layer uses for everything to do with jobs. It keeps no job itself: they are all in the
// Backend, which other servers may share. bake_service.proto lists its errors. Thread-safe.
class JobManager {
 public:
  using CursorOrError = absl::StatusOr<std::unique_ptr<StreamCursor>>;

  struct Health {
    bool serving;  // It can accept and finish work.
    bool alive;    // False if its clients would be better off with another server of the farm.

    bool operator==(const Health&) const = default;
  };

  static absl::StatusOr<std::unique_ptr<JobManager>> Open(Backend backend, const JobOptions& options, Metrics& metrics);
  ~JobManager();  // Destroy every StreamCursor first.

  // Starts to bake, and starts the background threads. `on_health` is called at once, and then at each change.
  absl::Status Start(std::function<void(Health)> on_health);

  // A server on its own then refuses new jobs and streams of frames, and those already accepted continue. One of a farm
  // still answers every call, and should hand its bakes over.
  void StartDraining() { draining_ = true; }
  void HandOver() { scheduler_.HandOver(); }
  bool IsHandingOver() const {
    return in_farm() && scheduler_.running() > 0 && catalog_.outage().ok() && backend_.store->outage().ok();
  }

  // Stops all runs, ends the streams that wait for them, and stops the background threads.
  void Stop();

  void WakeStreams() { subscriptions_.WakeAll(); }
  bool IsIdle() const;  // Whether it has no bake, and the queue is known to be empty.

  // SubmitAttached() creates an attached job, which is removed when the returned cursor is destroyed.
  absl::StatusOr<v1::Job> Submit(const Origin& origin, Submission submission);
  CursorOrError SubmitAttached(const Origin& origin, Submission submission, std::function<void()> wake);
  CursorOrError OpenCursor(const Origin& origin, const std::string& job_id, StreamCursor::Use use,
                           std::function<void()> wake);

  absl::StatusOr<v1::Job> GetJob(const Origin& origin, const v1::GetJobRequest& request);
  absl::StatusOr<v1::ListJobsResponse> ListJobs(const Origin& origin, const v1::ListJobsRequest& request);
  absl::StatusOr<v1::Job> CancelJob(const Origin& origin, const v1::CancelJobRequest& request);
  absl::StatusOr<v1::DeleteJobResponse> DeleteJob(const Origin& origin, const v1::DeleteJobRequest& request);
  absl::StatusOr<v1::ServerInfo> GetServerInfo(const Origin& origin, const v1::GetServerInfoRequest& request);
  absl::StatusOr<bool> HasSucceededBake(const Origin& origin, const std::string& scene_digest);

  MemoryBudget& memory() { return memory_; }
  const Limits& limits() const { return options_.limits; }
  bool in_farm() const { return backend_.store->shared(); }

 private:
  friend class StreamCursor;
  struct Acceptance;

  // What the catalog last said, for those who must not wait for it.
  struct Overview {
    Load load;
    Milliseconds oldest_queued_at = 0;  // In UTC, or 0.
    bool can_evict = false;
  };

  JobManager(Backend backend, const JobOptions& options, Metrics& metrics);
  absl::StatusOr<JobAndBake> FindJob(const Queries& queries, const Caller& caller, const std::string& id) const;
  absl::StatusOr<std::pair<Job, Bake*>> LockJob(Transaction& change, const Caller& caller, const std::string& id) const;
  v1::Job Describe(JobAndBake rows) const;
  void EndAttachedJob(const std::string& id) ABSL_LOCKS_EXCLUDED(mutex_);
  bool RefusesWork() const { return stop_.stop_requested() || (draining_ && !in_farm()); }
  static void LogChange(const Origin& origin, const std::string& message, const Job& job);

  // Defined in job_submission.cc.
  absl::StatusOr<JobAndBake> Accept(const Origin& origin, Submission submission, bool attached);
  absl::Status TryAccept(const Origin& origin, Acceptance& acceptance);
  absl::Status Decide(Transaction& change, const Origin& origin, Acceptance& acceptance);
  absl::Status AcceptOnCommit(Transaction& change, const Origin& origin, Acceptance& acceptance, const Job& job,
                              const Bake& bake);
  absl::StatusOr<bool> RestoreScene(Transaction& change, Bake& bake, Acceptance& acceptance);

  // Defined in job_monitor.cc.
  void RunPeriodically(std::function<Clock::duration()> interval, std::function<absl::Status()> work);
  absl::Status UpdateOverview() ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status Poll();
  absl::Status Maintain() ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status Monitor();
  bool LeaveWorkToOthers();
  Overview overview() const ABSL_LOCKS_EXCLUDED(mutex_);
  std::string HealthProblem() const;

  // Defined in job_repair.cc.
  absl::Status ReportDamage(ProgressPublisher& publisher, int generation, const absl::Status& damage);
  absl::Status ReportSceneDamage(const Job& job, const absl::Status& damage);

  const JobOptions options_;
  Metrics& metrics_;
  Backend backend_;
  Catalog& catalog_ = *backend_.catalog;
  MemoryBudget memory_;
  Membership membership_;
  Subscriptions subscriptions_;
  Scheduler scheduler_;
  DiskSpace disk_;
  Evictor evictor_;
  Recovery recovery_;
  Supervisor supervisor_;
  std::function<void(Health)> on_health_;
  std::optional<Health> health_;  // The last value passed to `on_health_`. Only Monitor() uses this and the next.
  Clock::time_point had_store_at_ = Clock::now();
  std::atomic<bool> draining_ = false;
  std::stop_source stop_;
  mutable Mutex mutex_;
  Overview overview_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> ended_calls_
      ABSL_GUARDED_BY(mutex_);  // The attached jobs that an outage kept from being removed.
  std::vector<std::jthread> threads_;
};

// Returns the bake of the scene that a new job of the account should share, if there is one.
absl::StatusOr<std::optional<Bake>> FindSharedBake(const Queries& queries, const std::string& account,
                                                   const std::string& scene_digest);

}  // namespace tumble::server
