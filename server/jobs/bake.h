// A bake is one scene's run and result. A job is a claim on one. Both belong to the JobManager's lock.
#pragma once

#include <absl/status/status.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "server/observe/log.h"
#include "server/store/bake_folder.h"
#include "server/store/records.h"

namespace tumble::server {

class Feed;
class Run;
struct Job;

Milliseconds Now();

struct Bake {
  Bake(BakeRecord stored, BakeFolder files) : record(std::move(stored)), folder(std::move(files)) {}
  Bake(const Bake&) = delete;
  Bake& operator=(const Bake&) = delete;

  // The files of a bake that is not in the table go with it: only when no run or reader has them, that is.
  ~Bake();

  // Whether it is unfinished, and a job waits for it.
  bool Wanted() const;

  // Whether it lacks something that a new submission brings.
  bool NeedsScene() const { return scene_damaged || absl::IsDataLoss(record.failure); }

  // Whether the same scene would come to the same end, so that it need not be solved again.
  bool Reusable() const;

  // Its readers' and its run's, made anew if there are none.
  std::shared_ptr<Feed> ShareFeed();

  // A line for each job that waits, so that a job's id finds its whole story.
  void Tell(LogLevel level, const std::string& message) const;

  BakeRecord record;
  const BakeFolder folder;
  bool listed = false;
  std::map<std::int64_t, Job*> jobs;  // By number.
  int readers = 0;
  std::int64_t bytes = 0;
  Milliseconds stored_used_at = 0;  // What the catalog has, which may lag.
  bool scene_damaged = false;
  std::weak_ptr<Feed> feed;
  std::shared_ptr<Run> run;
  absl::Status past_limit;  // Why the run was told to stop, if that fails the bake.
  bool spoiled = false;     // Whether frames of the run were found damaged.
  absl::Status setback;     // Why the last run was put off.
  int setbacks = 0;         // In a row.
  std::chrono::steady_clock::time_point retry_at;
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
