#pragma once

#include <absl/status/statusor.h>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "server/jobs/disk_space.h"
#include "server/jobs/job_options.h"
#include "server/jobs/job_table.h"
#include "server/jobs/reading.h"
#include "server/jobs/scheduler.h"
#include "server/jobs/supervisor.h"
#include "server/memory/budget.h"
#include "server/observe/metrics.h"
#include "tumble/v1/bake_service.pb.h"

namespace tumble::server {

struct Submission {
  HeldScene scene;      // Valid, and within the limits.
  std::string message;  // The same, serialised, to store. It is charged to the same account.
  JobRecord job;        // What the client chose.
  std::string peer;
  std::string route;
};

// All that the service does with jobs. The errors are those of bake_service.proto. Thread-safe.
class JobManager {
 public:
  // Carries on with the folder's unfinished jobs once Start() is called.
  static absl::StatusOr<std::unique_ptr<JobManager>> Open(std::unique_ptr<DataFolder> folder, const JobOptions& options,
                                                          Metrics& metrics);
  JobManager(const JobManager&) = delete;
  JobManager& operator=(const JobManager&) = delete;

  // No Reading may be left.
  ~JobManager();

  // `on_health` is told at once, and after each change, whether the server can take and finish work.
  void Start(std::function<void(bool serving)> on_health);

  // For reading a scene.
  std::unique_ptr<MemoryAccount> OpenAccount() { return std::make_unique<MemoryAccount>(memory_); }

  absl::StatusOr<v1::Job> Submit(Submission submission);

  // Submits a job that lasts as long as the reading.
  absl::StatusOr<std::unique_ptr<Reading>> SubmitAttached(Submission submission, std::function<void()> wake);

  absl::StatusOr<std::unique_ptr<Reading>> Read(const std::string& id, std::function<void()> wake);
  absl::StatusOr<v1::Job> Get(const std::string& id);
  absl::StatusOr<v1::ListJobsResponse> List(const v1::ListJobsRequest& request);
  absl::StatusOr<v1::Job> Cancel(const std::string& id);
  absl::Status Delete(const std::string& id);
  bool IsStored(const std::string& scene_digest);
  v1::ServerInfo Describe();

  // Refuses new jobs and readings. Those accepted go on.
  void Close();

  // Closes, stops the runs, and tells those who wait for them.
  void Stop();

  const Limits& limits() const { return options_.limits; }

 private:
  friend class Reading;

  JobManager(std::unique_ptr<JobTable> table, JobOptions options, Metrics& metrics);

  // Calls `then` with the job, under the locks.
  absl::Status Admit(Submission submission, bool attached,
                     const std::function<void(const std::shared_ptr<Job>&)>& then);
  absl::StatusOr<std::shared_ptr<Job>> TryToAdmit(ChangeLock& lock, Submission& submission, bool attached,
                                                  const std::string& scene_digest, const std::shared_ptr<Bake>& draft);
  absl::Status Mend(ChangeLock& lock, const std::shared_ptr<Bake>& bake, const Submission& submission);

  void Repeat(const std::function<void()>& work);
  void Watch();
  std::string Trouble() const;

  void Release(Job& job, bool owned);
  absl::Status ReportDamage(const std::shared_ptr<Bake>& bake, int generation, const absl::Status& damage);
  absl::Status ReportSceneDamage(Bake& bake, const absl::Status& damage);

  const JobOptions options_;
  Metrics& metrics_;
  MemoryBudget memory_;
  Locks locks_;
  const std::unique_ptr<JobTable> table_;
  DiskSpace disk_;
  Scheduler scheduler_;
  Supervisor supervisor_;
  std::function<void(bool)> on_health_;
  std::optional<bool> serving_;  // As last told.
  bool closed_ = false;
  bool stopped_ = false;
  std::condition_variable stopping_;
  std::thread housekeeper_;  // It uses the disk.
  std::thread watcher_;      // It never does, so it can tell of a disk that hangs.
};

}  // namespace tumble::server
