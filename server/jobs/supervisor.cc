#include "server/jobs/supervisor.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "proto/common/try.h"
#include "server/jobs/errors.h"
#include "server/jobs/readout.h"
#include "server/observe/quantities.h"

namespace tumble::server {
namespace {

// A bake that ends the process must not do so at every start for ever.
constexpr int kMostDeaths = 3;

constexpr auto kFirstRetry = std::chrono::milliseconds(200);
constexpr int kRetryDoublings = 6;

absl::Status TooManyDeaths() {
  return absl::InternalError(
      absl::StrCat("the server died or ran out of memory in each of ", kMostDeaths,
                   " tries to solve this bake, with no progress; give it more memory, or set --max-memory to what it "
                   "really has, and submit the scene again"));
}

BakeRecord Failed(BakeRecord record, const absl::Status& failure) {
  record.state = BakeState::kFailed;
  record.failure = failure;
  if (!absl::IsAborted(failure)) record.frames = 0;
  return record;
}

int FramesSoFar(const Bake& bake) { return bake.run != nullptr ? bake.run->frames() : bake.record.frames; }

// What it will have written in the end, at its rate so far.
double ProjectedBytes(const Bake& bake) {
  return static_cast<double>(bake.RunBytes()) / std::max(1, FramesSoFar(bake)) * bake.record.frame_count;
}

// They share all the room that there is. One that would not fit even alone goes first, and else the one with the most
// still to write.
std::shared_ptr<Bake> Neediest(const std::vector<std::shared_ptr<Bake>>& bakes) {
  double room = 0;
  for (const std::shared_ptr<Bake>& bake : bakes) room += static_cast<double>(bake->RunBytes());
  return std::ranges::max(bakes, {}, [room](const std::shared_ptr<Bake>& bake) {
    const double whole = ProjectedBytes(*bake);
    return std::pair(whole > room, whole - static_cast<double>(bake->RunBytes()));
  });
}

}  // namespace

Supervisor::Supervisor(const JobOptions& options, Locks& locks, JobTable& table, DiskSpace& disk, Scheduler& scheduler,
                       Metrics& metrics)
    : options_(options),
      locks_(locks),
      table_(table),
      disk_(disk),
      scheduler_(scheduler),
      metrics_(metrics),
      workers_(options.workers) {}

void Supervisor::Start(const std::shared_ptr<Bake>& bake, HeldScene scene) {
  RunPlan plan = {bake->record,      bake->folder,     bake->repairing,
                  bake->ShareFeed(), std::move(scene), options_.checkpoint_seconds};
  bake->kept_feed = plan.feed;
  if (plan.repair) {  // Readers go on with the old files.
    plan.feed = std::make_shared<Feed>(FeedState());
    plan.bake.frames = 0;
    plan.bake.solve_seconds = 0;
  }
  plan.on_write = [this, &bake = *bake](std::int64_t bytes) { return NoteWrite(bake, bytes); };
  plan.on_checkpoint = [this, &bake = *bake](int frames, bool advanced) { NoteCheckpoint(bake, frames, advanced); };
  plan.on_resume = [this, &bake = *bake](int frames) {
    const std::scoped_lock lock(locks_.state);
    bake.Tell(LogLevel::kInfo, absl::StrCat("resumed after ", frames, " frames"));
    metrics_.Add(Count::kBakesResumed);
  };
  const auto run = std::make_shared<Run>(std::move(plan), metrics_);
  workers_.Post([this, bake, run] { Work(bake, *run); });
  bake->run = run;
  bake->past_limit = bake->setback = absl::OkStatus();
  bake->wrote_at = Clock::now();
  bake->spoiled = false;
}

void Supervisor::NoteDeath(ChangeLock& lock, Bake& bake) {
  bake.Tell(LogLevel::kWarn,
            absl::StrCat("the server died while this bake ran: death ", bake.deaths, " of ", kMostDeaths));
  if (bake.deaths >= kMostDeaths) Finish(lock, bake, Failed(bake.record, TooManyDeaths()), nullptr);
}

void Supervisor::Repair(const std::shared_ptr<Bake>& bake, const absl::Status& damage) {
  if (bake->repairing) return;
  bake->Tell(LogLevel::kError, absl::StrCat("solving the bake again: ", damage.message()));
  metrics_.Add(Count::kBakesRepaired);
  if (bake->HasResult()) {
    bake->repairing = true;
  } else {  // The catalog learns of it when the run starts.
    bake->ShareFeed()->Rewind(0);
    bake->spoiled = true;
    if (bake->run != nullptr) bake->run->Stop();
    bake->record.state = BakeState::kUnfinished;
    bake->record.failure = absl::OkStatus();
    bake->record.frames = 0;
    bake->record.solve_seconds = 0;
  }
  scheduler_.Reconsider(bake);
}

void Supervisor::Work(const std::shared_ptr<Bake>& bake, Run& run) {
  absl::Status status = Guarded([&] { return Begin(*bake); });
  if (status.ok()) status = run.Solve();
  ChangeLock lock(locks_);
  if (bake->listed) {
    // If memory runs out here, the bake is still wanted, and runs again.
    Guarded([&] { Conclude(lock, *bake, Diagnose(lock, *bake, std::move(status))); }).IgnoreError();
  } else {
    lock.OnDisk([&bake] { bake->folder.DiscardAll(); });  // What the run wrote after the bake was deleted.
  }
  Guarded([&] { scheduler_.EndRun(bake); }).IgnoreError();
}

absl::Status Supervisor::Begin(Bake& bake) {
  ChangeLock lock(locks_);
  if (bake.run->stopped()) return absl::CancelledError();
  if (bake.deaths >= kMostDeaths) return TooManyDeaths();
  if (bake.RunBytes() == 0) TUMBLE_TRY(disk_.CheckDisk(lock, scheduler_.RunningBytes()));
  BakeRecord record = bake.record;
  record.crashes = bake.deaths + 1;  // Until it ends in any other way.
  TUMBLE_TRY(table_.Update(lock, bake, record));
  metrics_.Add(Count::kBakesStarted);
  bake.Tell(LogLevel::kInfo, absl::StrCat("started: ", record.body_count, " bodies, ", record.frame_count, " frames"));
  return absl::OkStatus();
}

absl::Status Supervisor::NoteWrite(Bake& bake, std::int64_t bytes) {
  {
    const std::scoped_lock lock(locks_.state);
    Footprint footprint = bake.footprint;
    (bake.run->repairs() ? footprint.repair : footprint.output) = bytes;
    table_.SetFootprint(bake, footprint);
    bake.wrote_at = Clock::now();
    if (!disk_.IsOverQuota()) return absl::OkStatus();
  }
  ChangeLock lock(locks_);
  disk_.EvictDownTo(lock, disk_.HighWaterMark());
  if (!disk_.IsOverQuota()) return absl::OkStatus();
  const std::string shortage = "the store has reached " + disk_.DescribeQuota();
  if (!FailOneForRoom(lock, shortage, disk_.follows_disk())) {
    return absl::ResourceExhaustedError(shortage + "; " + disk_.Remedy());
  }
  return bake.past_limit;
}

void Supervisor::NoteCheckpoint(Bake& bake, int frames, bool advanced) {
  ChangeLock lock(locks_);
  if (advanced) bake.deaths = bake.setbacks = 0;
  bake.record.crashes = bake.deaths + 1;
  if (!bake.run->repairs()) {
    bake.record.frames = frames;
    bake.record.solve_seconds = bake.run->solve_seconds();
  }
  disk_.NoteWrite(table_.Update(lock, bake, bake.record));  // Only figures lag: a run goes by the checkpoint itself.
}

// The bake that fails may not be the one that found the room gone, and may have been put aside. Returns whether room is
// coming.
bool Supervisor::FailOneForRoom(ChangeLock& lock, const std::string& shortage, bool disk) {
  std::vector<std::shared_ptr<Bake>> writers;
  const auto matters = [disk](const Bake& bake) { return bake.RunBytes() >= (disk ? kLeastRoom : 1); };
  for (const auto& [number, bake] : scheduler_.running()) {
    if (!matters(*bake)) continue;
    if (!bake->past_limit.ok() || !bake->Wanted()) return true;
    writers.push_back(bake);
  }
  for (const std::shared_ptr<Bake>& bake : scheduler_.QueuedBakes()) {
    if (matters(*bake) && !bake->HasResult()) writers.push_back(bake);
  }
  if (writers.empty()) return false;
  const std::shared_ptr<Bake> bake = Neediest(writers);
  const std::string message =
      absl::StrCat(shortage, ", and this bake needs about ", FormatBytes(ProjectedBytes(*bake)), ": ",
                   FramesSoFar(*bake), " of its ", bake->record.frame_count, " frames took ",
                   FormatBytes(static_cast<double>(bake->RunBytes())), "; ", disk_.Remedy(disk));
  const bool never_fits = !disk && ProjectedBytes(*bake) > static_cast<double>(disk_.quota());
  const absl::Status failure =
      never_fits ? absl::OutOfRangeError(message) : DiskFull(message, absl::StatusCode::kOutOfRange);
  if (bake->run != nullptr) {
    bake->StopAtLimit(failure);
  } else {
    bake->retry_at = Clock::time_point::max();  // Or it might start while its files go.
    Finish(lock, *bake, Failed(bake->record, failure), nullptr);
    scheduler_.Reconsider(bake);
  }
  return true;
}

// Turns how a run ended into what that means for its bake. kCancelled queues it again, and so do kResourceExhausted and
// kUnavailable, which its streams hear of.
absl::Status Supervisor::Diagnose(ChangeLock& lock, Bake& bake, absl::Status status) {
  table_.Measure(lock, bake);
  if (bake.spoiled) return absl::CancelledError();
  if (status == OutOfMemoryError()) {
    const MemoryAccount& memory = bake.run->memory();
    absl::Status refusal = memory.Refusal("the bake");
    if (refusal.ok()) return ++bake.deaths < kMostDeaths ? status : TooManyDeaths();  // The system refused.
    if (absl::IsOutOfRange(refusal)) return refusal;
    bake.Tell(LogLevel::kInfo, absl::StrCat("waiting for memory: ", refusal.message()));
    metrics_.Add(Count::kBakesPutOff);
    bake.memory = 2 * memory.peak();
    bake.retry_at = Clock::now() + kFirstRetry;
    return absl::CancelledError();
  }
  if (IsDiskFull(status) && bake.past_limit.ok()) {
    if (absl::IsOutOfRange(status)) return disk_.Explain(status);
    const bool freed = table_.freed_at() > bake.wrote_at;  // Perhaps since the write failed.
    if (freed || disk_.EvictDownTo(lock, 0) ||
        FailOneForRoom(lock, absl::StrCat("the disk is full (", status.message(), ")"), true)) {
      bake.retry_at = Clock::now() + kFirstRetry;
      status = absl::CancelledError();
    }
  }
  if (status.ok() || absl::IsAborted(status)) return status;
  if (!bake.past_limit.ok()) return bake.past_limit;
  if (absl::IsUnavailable(status) || IsDiskFull(status)) disk_.NoteWrite(status);
  return status;
}

void Supervisor::Conclude(ChangeLock& lock, Bake& bake, absl::Status status) {
  const Run& run = *bake.run;
  const bool counted = std::exchange(bake.record.crashes, bake.deaths) != bake.deaths;
  if (absl::IsCancelled(status) || absl::IsResourceExhausted(status) || absl::IsUnavailable(status)) {
    if (counted) disk_.NoteWrite(table_.Update(lock, bake, bake.record));
    if (run.repairs() && !bake.repairing) table_.DiscardRepair(lock, bake);
    if (!absl::IsCancelled(status)) return PutOff(bake, status);
    if (!bake.preempted_at) return bake.Tell(LogLevel::kInfo, "run stopped");
    metrics_.Add(Count::kBakesPreempted);
    return bake.Tell(LogLevel::kInfo, "put aside for a bake that comes before it");
  }
  if (status.ok() && !bake.record.checksum.empty() && bake.record.checksum != run.summary()->checksum()) {
    status = absl::InternalError("the bake came out with another checksum than before");
  }
  if (absl::IsDataLoss(status)) {
    bake.scene_damaged = true;
    status = absl::DataLossError(absl::StrCat(status.message(), "; submit the scene again"));
  }
  if (run.repairs()) return ConcludeRepair(lock, bake, status);
  BakeRecord record = bake.record;
  record.frames = run.frames();
  record.solve_seconds = run.solve_seconds();
  if (!status.ok()) return Finish(lock, bake, Failed(record, status), nullptr);
  MarkSucceeded(*run.summary(), record);
  Finish(lock, bake, record, run.summary());
}

// However it went, the bake keeps its state and every sound frame.
void Supervisor::ConcludeRepair(ChangeLock& lock, Bake& bake, absl::Status status) {
  if (status.code() == bake.record.failure.code()) {  // A bake that diverged does so again.
    status = lock.OnDisk([&bake] { return bake.folder.SwapInRepair(); });
  } else if (status.ok()) {
    status = absl::InternalError("the bake did not diverge as it had before");
  }
  if (status.ok()) bake.record.crashes = bake.deaths = 0;
  table_.DiscardRepair(lock, bake);
  disk_.NoteWrite(table_.Update(lock, bake, bake.record));
  bake.repairing = false;
  bake.repair_failure =
      status.ok() ? status
                  : absl::DataLossError(absl::StrCat("solving the damaged bake again failed: ", status.message()));
  bake.Tell(status.ok() ? LogLevel::kInfo : LogLevel::kError,
            status.ok() ? "repaired" : std::string(bake.repair_failure.message()));
  bake.ShareFeed()->EndRepair(bake.repair_failure);
}

// Readers hear of the end only once the catalog has it.
void Supervisor::Finish(ChangeLock& lock, Bake& bake, BakeRecord record, std::shared_ptr<const v1::Summary> summary) {
  const std::shared_ptr<Feed> feed = bake.ShareFeed();
  if (record.frames == 0) {  // First, for the commit may need the room.
    feed->Rewind(0);
    table_.DiscardOutput(lock, bake);
  }
  record.crashes = 0;
  table_.Touch(bake);
  if (const absl::Status status = table_.Update(lock, bake, record); !status.ok()) {
    disk_.NoteWrite(status);
    return PutOff(bake, status);
  }
  bake.deaths = 0;
  bake.setback = absl::OkStatus();
  if (record.failure.ok()) {
    bake.Tell(LogLevel::kInfo, absl::StrFormat("baked in %.3f s: %s, checksum %s", record.solve_seconds,
                                               record.settled_frame ? "settled" : "not settled", record.checksum));
  } else {
    bake.Tell(LogLevel::kWarn,
              absl::StrCat("failed: ", record.failure.ToString(absl::StatusToStringMode::kWithNoExtraData)));
  }
  metrics_.Add(record.failure.ok() ? Count::kBakesSucceeded : Count::kBakesFailed);
  feed->Finish(std::move(summary), record.failure);
  lock.OnDisk([&bake] { bake.folder.Discard(Blob::kCheckpoint); });
  table_.Measure(lock, bake);
}

void Supervisor::PutOff(Bake& bake, const absl::Status& cause) {
  bake.setback = disk_.Explain(cause);
  bake.retry_at = Clock::now() + kFirstRetry * (1 << std::min(bake.setbacks++, kRetryDoublings));
  bake.Tell(LogLevel::kError, absl::StrCat("put off, to be tried again: ", cause.message()));
  metrics_.Add(Count::kBakesPutOff);
  bake.ShareFeed()->SetBack(bake.setback);
}

}  // namespace tumble::server
