// The rows of the catalog. A bake is the result of one scene, and any number of one account's jobs may refer to it.
// What these structs add to the records is not kept in a data folder, since it ends with the folder's only server.
#pragma once

#include <absl/time/clock.h>

#include <climits>
#include <map>
#include <vector>

#include "server/store/kept_checkpoints.h"
#include "server/store/records.h"

namespace tumble::server {

inline Milliseconds UtcNow() { return absl::ToUnixMillis(absl::Now()); }
inline std::string UtcNowAsText() { return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::Now(), absl::UTCTimeZone()); }

struct Job : JobRecord {
  std::int64_t server = 0;  // The server that has its Bake call, if it belongs to one.

  bool attached() const { return server != 0; }
};

// Where a bake is on its way through the queue. Statements spell these numbers out, so that they can use the indices.
enum class Phase : std::uint8_t {
  kIdle = 0,
  kQueued = 1,
  kClaimed = 2,  // A server holds it, and waits for a worker that a preempted run is about to free.
  kRunning = 3,
  kPausing = 4,
};

// What a bake's jobs ask of it. All but the first two cover only the jobs that have not ended.
struct Demand {
  int jobs = 0;
  int attached_jobs = 0;
  int live_jobs = 0;
  int priority = 0;               // The highest.
  int threads = 0;                // The most that any of them allows.
  std::int64_t first_job = 0;     // The number of the oldest.
  Milliseconds first_job_at = 0;  // When that was accepted, in UTC.

  void Add(const Job& job);
  bool operator==(const Demand&) const = default;
};

// A server's right to run a bake and write its files. Each claim makes a new token, which fences off earlier holders.
struct Lease {
  std::int64_t bake = 0;
  std::int64_t token = 0;
};

struct Bake : BakeRecord {
  // Whether it should be queued or running: it is unfinished or needs a repair, and one of its jobs has not ended.
  bool IsPending() const { return (state == BakeState::kUnfinished || repairing) && demand.live_jobs > 0; }

  // Whether it is finished and has frames to serve. A diverged bake (kAborted) keeps the frames before the divergence.
  bool HasResult() const { return state == BakeState::kSucceeded || absl::IsAborted(failure); }

  // Whether its stored scene is damaged, so that the next submission of that scene should replace the file.
  bool NeedsScene() const { return scene_damaged || absl::IsDataLoss(failure); }

  // Whether a new job for the same scene should share it. False if it failed for a reason that may not recur.
  bool IsReusable() const;

  bool IsHeld() const { return phase >= Phase::kClaimed; }
  bool IsRunning() const { return phase >= Phase::kRunning; }

  // Whether its holder should stop it, because it has failed, is damaged or is no longer needed.
  bool ShouldStop() const { return IsHeld() && (!limit_error.ok() || run_damaged || !IsPending()); }

  // The bytes written by its runs so far. For a finished bake, these are the bytes of its repair.
  std::int64_t RunBytes() const { return HasResult() ? usage.repair : usage.output; }

  Lease lease() const { return {number, token}; }

  // Raises `memory_needed` to what the size of its scene implies.
  void EstimateMemory();

  // Ends its lease. It returns to the queue if it is still pending.
  void Release();

  // Forgets all its frames, so that streams withdraw them.
  void Rewind();

  // Updates the members that follow from the others. Each commit calls this.
  void Derive(Milliseconds now);

  bool operator==(const Bake&) const = default;

  std::int64_t version = 0;  // Increases with each change to it or to its jobs.
  Demand demand;
  DiskUsage usage;
  bool has_kept = false;  // Whether it has checkpoints for later edits.

  Phase phase = Phase::kIdle;
  std::int64_t holder = 0;  // The number of the server that holds it.
  std::int64_t token = 0;
  Milliseconds ready_at = 0;       // When it entered the queue, or may next be tried.
  std::int64_t memory_needed = 0;  // In bytes, from reading its scene and from earlier runs.
  bool suspect = false;            // It may be what crashed a server, so it waits behind all others.
  int retries = 0;                 // Temporary errors since it last made progress.
  absl::Status retry_cause;        // The temporary error that returned it to the queue.
  int interruptions = 0;           // How often such an error has ended the streams that wait for it.
  absl::Status limit_error;        // Why it must fail, once its holder has stopped it.

  int running_frames = 0;  // Its holder's latest report.
  double running_seconds = 0;
  int reused_frames = 0;  // Those up to its checkpoint that it copied, or had from an ended job.

  int generation = 0;      // Increases when files are replaced or frames are withdrawn.
  int shipped_frames = 0;  // In a farm, how much of an unfinished bake the object store has.
  int shipped_breaks = 0;
  Milliseconds read_until = 0;  // In a farm, some server has a stream of it at least until this time.

  bool scene_damaged = false;
  bool run_damaged = false;  // It is unfinished and has damaged frames, so its run must restart.
  bool repairing = false;    // It is finished and has damaged frames, so it is being solved again.
  absl::Status repair_failure;

  // Derived, for the indices.
  bool retrying = false;         // It waits behind bakes of equal priority.
  Milliseconds idle_since = -1;  // From when its retention counts. -1 while it cannot expire, and 0 if it is useless.
  bool evictable = false;        // It is idle, and no job needs its frames.
};

struct JobAndBake {
  Job job;
  Bake bake;
};

// Sums over the bakes of one account, or of all.
struct Totals {
  std::int64_t jobs = 0;
  std::int64_t bakes = 0;
  std::int64_t pending = 0;
  std::int64_t queued = 0;  // Includes those that are claimed but not yet running.
  std::int64_t running = 0;
  std::int64_t share = 0;  // The workers that count towards its fair share: those that its bakes have or are promised.
  std::int64_t bytes = 0;
  std::int64_t running_bytes = 0;  // The output of the running bakes.
  Milliseconds claimed_at = 0;     // The latest claim. It is a maximum, and no sum.

  static Totals Of(const Bake& bake);
  void Add(const Totals& other, int sign = 1);
  bool operator==(const Totals&) const = default;
};

struct Load {
  Totals Of(const std::string& account) const {
    const auto found = accounts.find(account);
    return found == accounts.end() ? Totals() : found->second;
  }

  std::map<std::string, Totals> accounts;
  Totals all;
};

// What one transaction changes.
struct Delta {
  struct BakeChange {
    std::optional<Bake> before;
    Bake after;
    bool removed = false;
    std::optional<KeptCheckpoints> kept;  // Replaces its list.
  };

  std::map<std::int64_t, BakeChange> bakes;  // By number.
  std::vector<Job> added_jobs;
  std::vector<Job> ended_jobs;
  std::vector<Job> removed_jobs;  // The `ending` of each is what its streams end with.
  std::vector<Tombstone> tombstones;
  bool may_defer = false;  // It changes only bakes, and holds even if a data folder cannot store it until later.
};

}  // namespace tumble::server
