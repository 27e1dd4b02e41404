#pragma once

#include "server/jobs/stream_cursor.h"
#include "server/jobs/supervisor.h"

namespace tumble::server {

struct Submission {
  LoadedScene loaded;            // The scene is valid, within the limits and expanded.
  std::string scene_digest;      // Of the scene as it was sent.
  std::string serialized_scene;  // For storing. It is charged to the same memory account.
  JobRecord job;                 // Only the fields that the client chooses are set.
  std::string peer;
  std::string route;
};

// The interface that the RPC layer uses for everything to do with jobs. It owns the Locks and the four parts that share
// them: JobTable, Scheduler, DiskSpace and Supervisor. bake_service.proto lists its errors. Thread-safe.
class JobManager {
 public:
  static absl::StatusOr<std::unique_ptr<JobManager>> Open(std::unique_ptr<DataFolder> folder, const JobOptions& options,
                                                          Metrics& metrics);
  ~JobManager();  // Destroy every StreamCursor first.

  // Resumes the unfinished jobs, and starts the background threads. `on_health` is called at once, and then whenever
  // the server becomes able or unable to accept and finish work.
  void Start(std::function<void(bool serving)> on_health) EXCLUDES_LOCKS;

  // Refuses new jobs and cursors. Those already accepted continue.
  void StartDraining() EXCLUDES_LOCKS;

  // Stops all runs, ends the streams that wait for them, and stops the background threads.
  void Stop() EXCLUDES_LOCKS;

  // SubmitAttached() creates an attached job, which is removed when the returned cursor is destroyed.
  absl::StatusOr<v1::Job> Submit(Submission submission) EXCLUDES_LOCKS;
  absl::StatusOr<std::unique_ptr<StreamCursor>> SubmitAttached(Submission submission,
                                                               std::function<void()> wake) EXCLUDES_LOCKS;
  absl::StatusOr<std::unique_ptr<StreamCursor>> OpenCursor(const std::string& job_id,
                                                           std::function<void()> wake) EXCLUDES_LOCKS;

  absl::StatusOr<v1::Job> GetJob(const v1::GetJobRequest& request) EXCLUDES_LOCKS;
  absl::StatusOr<v1::ListJobsResponse> ListJobs(const v1::ListJobsRequest& request) EXCLUDES_LOCKS;
  absl::StatusOr<v1::Job> CancelJob(const v1::CancelJobRequest& request) EXCLUDES_LOCKS;
  absl::StatusOr<v1::DeleteJobResponse> DeleteJob(const v1::DeleteJobRequest& request) EXCLUDES_LOCKS;
  absl::StatusOr<v1::ServerInfo> GetServerInfo(const v1::GetServerInfoRequest& request) EXCLUDES_LOCKS;
  bool HasSucceededBake(const std::string& scene_digest) EXCLUDES_LOCKS;

  MemoryBudget& memory() { return memory_; }
  const Limits& limits() const { return options_.limits; }

 private:
  friend class StreamCursor;

  JobManager(RecoveredStore store, JobOptions options, Metrics& metrics);
  void CloseCursor(Job& job, bool owns_job) EXCLUDES_LOCKS;

  // Defined in job_submission.cc.
  absl::Status Accept(Submission submission, bool attached,
                      const std::function<void(const std::shared_ptr<Job>&)>& on_accepted) EXCLUDES_LOCKS;
  absl::StatusOr<std::shared_ptr<Job>> TryAccept(Submission& submission, bool attached, const std::string& scene_digest,
                                                 const std::shared_ptr<Bake>& new_bake) REQUIRES_BOTH_LOCKS;

  // Defined in job_monitor.cc.
  void RunPeriodically(const std::function<void()>& work) EXCLUDES_LOCKS;
  void Monitor() EXCLUDES_LOCKS;
  std::string HealthProblem() const REQUIRES_STATE;

  // Defined in job_repair.cc.
  absl::Status ReportDamage(const std::shared_ptr<Bake>& bake, int generation,
                            const absl::Status& damage) EXCLUDES_LOCKS;
  absl::Status ReportSceneDamage(Bake& bake, const absl::Status& damage) EXCLUDES_LOCKS;
  absl::Status RestoreScene(const std::shared_ptr<Bake>& bake, const Submission& submission) REQUIRES_BOTH_LOCKS;
  void StartRepair(const std::shared_ptr<Bake>& bake, absl::string_view reason) REQUIRES_BOTH_LOCKS;

  const JobOptions options_;
  Metrics& metrics_;
  MemoryBudget memory_;
  Locks locks_;
  JobTable table_;
  Scheduler scheduler_;
  DiskSpace disk_;
  Supervisor supervisor_;
  std::function<void(bool)> on_health_;
  std::optional<bool> serving_;  // The last value passed to `on_health_`. Only Monitor() uses it.
  bool draining_ GUARDED_BY_STATE = false;
  bool stopped_ GUARDED_BY_STATE = false;
  std::condition_variable_any stop_requested_;
  std::thread maintenance_thread_;
  std::thread monitor_thread_;  // It never uses the disk, so that it can report a disk that hangs.
};

}  // namespace tumble::server
