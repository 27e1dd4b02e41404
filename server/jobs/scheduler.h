#pragma once

#include <absl/status/status.h>

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "server/jobs/errors.h"
#include "server/jobs/job_options.h"
#include "server/jobs/job_table.h"
#include "server/jobs/worker_pool.h"
#include "server/observe/metrics.h"
#include "tumble/scene.h"

namespace tumble::v1 {
class Summary;
}

namespace tumble::server {

// Gives the bakes that are wanted to the workers, and records how their runs end. Call it with `mutex` held, but for
// its destructor. The workers take that too.
class Scheduler {
 public:
  Scheduler(const JobOptions& options, JobTable& table, std::mutex& mutex, Metrics& metrics);

  // Fails with kResourceExhausted if no further bake may wait.
  absl::Status CheckRoom() const;

  // Queues, starts or stops the bake, as its state and its jobs now call for. `scene` saves reading it back.
  void Reconsider(const std::shared_ptr<Bake>& bake, std::optional<Scene> scene = std::nullopt);

  // Takes up the table's unfinished bakes.
  void Resume();

  // Solves a bake's damaged frames again.
  void Repair(const std::shared_ptr<Bake>& bake, const absl::Status& damage);

  // Call several times a second: it enforces the solve time, and retries what was put off.
  void Tick();

  // Ends every run, with a checkpoint if the folder is durable and that takes little time. Starts no more.
  void Stop(std::unique_lock<std::mutex>& lock);

  int running() const { return static_cast<int>(running_.size()); }
  int queued() const;

 private:
  using Bakes = std::map<std::int64_t, std::shared_ptr<Bake>>;  // By number, and so by age.

  void Dispatch(const Bake* owner = nullptr, std::optional<Scene> scene = std::nullopt);
  std::shared_ptr<Bake> NextInLine() const;
  absl::Status Start(const std::shared_ptr<Bake>& bake, std::optional<Scene> scene);
  void Work(const std::shared_ptr<Bake>& bake, Run& run);
  void Conclude(Bake& bake, absl::Status status);
  void Finish(Bake& bake, const BakeRecord& record, std::shared_ptr<const v1::Summary> summary);
  void PutOff(Bake& bake, const absl::Status& cause);

  const JobOptions options_;
  JobTable& table_;
  std::mutex& mutex_;
  Metrics& metrics_;
  Bakes wanted_;
  Bakes running_;
  bool stopping_ = false;
  std::condition_variable run_ended_;
  WorkerPool workers_;
};

}  // namespace tumble::server
