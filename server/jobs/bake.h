// A bake is one scene's run and result. A job is a claim on one. Both are guarded by the Locks.
#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "server/observe/log.h"
#include "server/store/bake_folder.h"
#include "server/store/records.h"
#include "tumble/scene.h"

namespace tumble::server {

class Feed;
class Run;
struct Job;

using Clock = std::chrono::steady_clock;

// In UTC.
Milliseconds Now();
std::string NowAsText();

// That of a new bake, but for its number.
BakeRecord RecordOf(const Scene& scene);

absl::StatusOr<std::string> NewJobId(const std::string& server_name, const std::string& route);

struct Bake {
  Bake(BakeRecord stored, BakeFolder files)
      : record(std::move(stored)), folder(std::move(files)), deaths(record.crashes) {}

  // Whether it is unfinished or to be repaired, and a job waits for it.
  bool Wanted() const;

  // Whether it is finished, and its frames are worth reading.
  bool HasResult() const { return record.state == BakeState::kSucceeded || absl::IsAborted(record.failure); }

  // Whether it lacks something that a new submission brings.
  bool NeedsScene() const { return scene_damaged || absl::IsDataLoss(record.failure); }

  // Whether the same scene would come to the same end, so that it need not be solved again.
  bool Reusable() const;

  // Its readers' and its run's, made anew if there are none.
  std::shared_ptr<Feed> ShareFeed();

  // What its runs have written so far.
  std::int64_t RunBytes() const;

  // Ends its run, and so fails it. The first cause stands.
  void StopAtLimit(const absl::Status& cause);

  // A line for each job that waits, so that a job's id finds its whole story.
  void Tell(LogLevel level, const std::string& message) const;

  BakeRecord record;
  const BakeFolder folder;

  // The JobTable's.
  bool listed = false;
  std::map<std::int64_t, Job*> jobs;  // By number.
  int readers = 0;
  Footprint footprint;
  Milliseconds used_at_utc = 0;  // As if a server had run ever since.
  Milliseconds indexed_at = 0;   // Its key among the idle bakes.

  // Damage.
  bool scene_damaged = false;
  bool spoiled = false;    // Whether frames of its unfinished run were found damaged.
  bool repairing = false;  // Whether frames of its result were.
  absl::Status repair_failure;

  // Its runs.
  std::weak_ptr<Feed> feed;
  std::shared_ptr<Feed> kept_feed;  // Between runs, so that the frames so far can still be read.
  std::shared_ptr<Run> run;
  int deaths;                  // Of the server under its runs, since it last made progress.
  std::int64_t memory = 0;     // The bytes that its runs are known to need.
  absl::Status past_limit;     // Why the run was told to stop, if that fails the bake.
  absl::Status setback;        // Why the last run was put off.
  int setbacks = 0;            // In a row.
  Clock::time_point wrote_at;  // When its run last had room.
  Clock::time_point retry_at;
  std::optional<Clock::time_point> preempted_at;  // When the run was told to give way.
};

struct Job {
  // Tells its readers. The first cause stands.
  void End(const absl::Status& cause);

  JobRecord record;
  bool attached = false;  // To a Bake call. It is then not in the catalog.
  std::shared_ptr<Bake> bake;
  std::atomic<bool> ended = false;  // Once it is, any thread may read `record.ending`.
};

}  // namespace tumble::server
