// The in-memory state of bakes and jobs. A bake is the result of one scene, and any number of jobs may refer to it.
#pragma once

#include <absl/time/clock.h>

#include <map>

#include "server/jobs/locks.h"
#include "server/observe/log.h"
#include "server/store/bake_folder.h"
#include "tumble/scene.h"

namespace tumble::server {

class ProgressPublisher;
class Run;
struct Job;

inline Milliseconds UtcNow() { return absl::ToUnixMillis(absl::Now()); }
inline std::string UtcNowAsText() { return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::Now(), absl::UTCTimeZone()); }

// Returns the record of a new bake of the scene, without a number.
BakeRecord NewBakeRecord(std::string scene_digest, const Scene& expanded);

absl::StatusOr<std::string> NewJobId(const std::string& server_name, const std::string& route);

struct Bake {
  Bake(BakeRecord stored, BakeFolder files)
      : folder(std::move(files)), record(std::move(stored)), crashes(record.crashes) {}

  // Whether it should be queued or running: it is unfinished or needs a repair, and one of its jobs has not ended.
  bool IsPending() const REQUIRES_STATE;

  // Whether it is finished and has frames to serve. A diverged bake (kAborted) keeps the frames before the divergence.
  bool HasResult() const REQUIRES_STATE {
    return record.state == BakeState::kSucceeded || absl::IsAborted(record.failure);
  }

  // Whether its stored scene is damaged, so that the next submission of that scene should replace the file.
  bool NeedsScene() const REQUIRES_STATE { return scene_damaged || absl::IsDataLoss(record.failure); }

  // Whether a new job for the same scene should share it. False if it failed for a reason that may not recur.
  bool IsReusable() const REQUIRES_STATE;

  // Whether its run has been told to stop because the bake has failed or is no longer needed.
  bool IsStopping() const REQUIRES_STATE { return run != nullptr && (!limit_error.ok() || !IsPending()); }

  // The bytes written by its runs so far. For a finished bake, these are the bytes of its repair.
  std::int64_t RunBytes() const REQUIRES_STATE { return HasResult() ? usage.repair : usage.output; }

  // Returns the publisher that its run and its cursors share, and creates one if none exists.
  std::shared_ptr<ProgressPublisher> Publisher() REQUIRES_STATE;

  // Stops its run, and makes the bake fail with `cause`. If this is called twice, the first cause is kept.
  void StopAtLimit(const absl::Status& cause) REQUIRES_STATE;

  // Logs the message once for each of its jobs, so that searching the log for a job's id finds every event.
  void LogEvent(LogLevel level, const std::string& message) const REQUIRES_STATE;

  const BakeFolder folder;
  BakeRecord record GUARDED_BY_STATE;

  bool in_table GUARDED_BY_STATE = false;              // False before its first job is added, and after its removal.
  std::map<std::int64_t, Job*> jobs GUARDED_BY_STATE;  // By job number.
  int cursors GUARDED_BY_STATE = 0;                    // How many StreamCursors are reading it.
  DiskUsage usage GUARDED_BY_STATE;
  Milliseconds used_at_utc GUARDED_BY_STATE = 0;  // Its last use, moved later by any downtime since.
  Milliseconds idle_key GUARDED_BY_STATE = 0;     // Its key in JobTable::idle().

  bool scene_damaged GUARDED_BY_STATE = false;
  bool run_damaged GUARDED_BY_STATE = false;  // It is unfinished and has damaged frames, so its run must restart.
  bool repairing GUARDED_BY_STATE = false;    // It is finished and has damaged frames, so it is being solved again.
  absl::Status repair_failure GUARDED_BY_STATE;

  std::weak_ptr<ProgressPublisher> publisher GUARDED_BY_STATE;
  std::shared_ptr<ProgressPublisher> kept_publisher GUARDED_BY_STATE;  // Keeps its frames readable between runs.
  std::shared_ptr<Run> run GUARDED_BY_STATE;                           // Null unless it is running.
  int crashes GUARDED_BY_STATE;                     // Server crashes during its runs, since it last made progress.
  std::int64_t memory_needed GUARDED_BY_STATE = 0;  // In bytes, from reading its scene and from earlier runs.
  int reused_frames GUARDED_BY_STATE = 0;       // Those up to its checkpoint that it copied, or had from an ended job.
  absl::Status limit_error GUARDED_BY_STATE;    // The cause that was given to StopAtLimit().
  absl::Status retry_cause GUARDED_BY_STATE;    // The temporary error that returned it to the queue.
  int retries GUARDED_BY_STATE = 0;             // Temporary errors since it last made progress.
  Clock::time_point retry_at GUARDED_BY_STATE;  // It does not start before this time.
  Clock::time_point last_write_at GUARDED_BY_STATE;                // When its run started or last wrote successfully.
  std::optional<Clock::time_point> preempted_at GUARDED_BY_STATE;  // When its run was asked to pause.
};

// Only `record.ending` and `ended` change once a job is in the table, so any thread may read the other members.
struct Job {
  // Records why the job ended, and wakes its cursors. Does nothing if the job has already ended.
  void End(const absl::Status& cause) REQUIRES_STATE;

  JobRecord record;
  bool attached = false;  // An attached job belongs to a Bake call, and is not in the catalog.
  std::shared_ptr<Bake> bake;
  std::atomic<bool> ended = false;  // Once this is true, any thread may read `record.ending`.
};

}  // namespace tumble::server
