#include "server/jobs/stream_cursor.h"

#include <absl/strings/str_cat.h>

#include "proto/common/samples.h"
#include "proto/common/try.h"
#include "server/jobs/errors.h"
#include "server/jobs/job_manager.h"

namespace tumble::server {

StreamCursor::StreamCursor(JobManager& manager, const JobAndBake& rows, Use use, std::function<void()> wake)
    : manager_(manager),
      job_(rows.job),
      bake_(rows.bake),
      use_(use),
      subscription_(manager.subscriptions_.Add(rows, use != Use::kWatch, std::move(wake))),
      publisher_(*subscription_->publisher),
      names_(manager.backend_.folder->Bake(bake_.number)),
      open_(std::bind_front(&BakeStore::Open, manager.backend_.store.get(), bake_.number)) {}

StreamCursor::~StreamCursor() {
  manager_.subscriptions_.Remove(subscription_);
  if (use_ == Use::kOwn) manager_.EndAttachedJob(job_.id);
}

absl::StatusOr<Progress> StreamCursor::Poll() {
  stalled_ = false;
  const absl::Status ending = manager_.subscriptions_.EndingOf(subscription_);
  if (use_ == Use::kOwn && ending == CallEndedError()) {
    return absl::UnavailableError("the server lost its lease on the job; try again");
  }
  TUMBLE_TRY(ending);
  Progress progress = publisher_.Snapshot();
  while (progress.needs_metadata && !IsHeldUp(progress)) {
    if (const absl::Status status = publisher_.LoadMetadata(names_, open_); status.ok()) {
      progress = publisher_.Snapshot();
    } else {
      TUMBLE_TRY(HandleReadError(progress, status));
    }
  }
  if (progress.revision != bake_.revision) {
    if (has_header_)
      return absl::UnavailableError(absl::StrCat("the bake has restarted under solver revision ", progress.revision));
    bake_.revision = progress.revision;
    frame_log_ = names_.FrameLog(bake_);
    recording_log_ = names_.RecordingLog(bake_);
  }
  // A Bake call is worth retrying after a full disk, because it starts a new bake. A stored job has failed permanently.
  if (job_.attached() && IsDiskFull(progress.failure)) return absl::ResourceExhaustedError(progress.failure.message());
  if (progress.needs_metadata) progress.header = nullptr;  // Its frames must not be sent without their breaks.
  has_header_ = has_header_ || progress.header != nullptr;
  return progress;
}

absl::StatusOr<std::optional<v1::Job>> StreamCursor::Watch() {
  JobAndBake rows = {job_, publisher_.bake()};
  rows.job.ending = manager_.subscriptions_.EndingOf(subscription_);
  if (absl::IsNotFound(rows.job.ending)) return rows.job.ending;
  // An attached job is removed when its call ends, which may be just after its bake has finished.
  if (rows.job.ending == CallEndedError() && rows.bake.state != BakeState::kUnfinished)
    rows.job.ending = absl::OkStatus();
  if (std::exchange(watched_version_, rows.bake.version) != rows.bake.version || !rows.job.ending.ok()) {
    return manager_.Describe(std::move(rows));
  }
  if (manager_.stop_.stop_requested()) return ShuttingDownError();
  return std::nullopt;
}

template <class Value, class Reader>
absl::StatusOr<std::optional<Value>> StreamCursor::ReadLog(std::optional<Reader>& reader, const LogLayout& layout,
                                                           const Progress& progress, int sample, int index) {
  TUMBLE_ASSERT(sample >= 0 && sample < SamplesIn(*progress.header, progress.frames));
  if (IsHeldUp(progress)) return std::optional<Value>();
  if (std::exchange(generation_, progress.generation) != progress.generation) {
    frames_.reset();
    recording_.reset();
  }
  absl::StatusOr<Value> value = [&]() -> absl::StatusOr<Value> {
    if (!reader) {
      TUMBLE_TRY_ASSIGN(LogFiles files, LogFiles::Open(layout, open_));
      reader.emplace(std::move(files));
    }
    return reader->Read(sample, index);
  }();
  if (value.ok()) return std::optional(*std::move(value));
  reader.reset();
  TUMBLE_TRY(HandleReadError(progress, value.status()));
  return std::optional<Value>();
}

absl::StatusOr<std::optional<std::span<const Matrix>>> StreamCursor::ReadMatrices(const Progress& progress, int sample,
                                                                                  int block) {
  return ReadLog<std::span<const Matrix>>(frames_, frame_log_, progress, sample, block);
}

absl::StatusOr<std::optional<v1::FrameChunk>> StreamCursor::ReadRecording(const Progress& progress, int sample,
                                                                          int part) {
  return ReadLog<v1::FrameChunk>(recording_, recording_log_, progress, sample, part);
}

absl::StatusOr<std::optional<bool>> StreamCursor::ReadScene(std::string& bytes) {
  if (absl::Status ending = manager_.subscriptions_.EndingOf(subscription_); absl::IsNotFound(ending)) return ending;
  const absl::Status status = [&]() -> absl::Status {
    if (!scene_) {
      TUMBLE_TRY_ASSIGN(auto opened, CompressedFileReader::Open(names_.PathOf(Blob::kScene), {}, open_));
      scene_.emplace(std::move(opened));
    }
    return scene_->ReadMore(bytes);
  }();
  if (IsOutage(status)) {
    Stall();
    return std::nullopt;
  }
  if (absl::IsAborted(status)) return absl::UnavailableError(absl::StrCat(status.message(), "; try again"));
  if (absl::IsDataLoss(status)) return manager_.ReportSceneDamage(job_, status);
  TUMBLE_TRY(status);
  // The scene is stored without the job's pinned revision. Concatenating protobuf messages merges them.
  if (scene_->done() && job_.pinned_revision != 0) {
    v1::Scene pin;
    pin.set_solver_revision(job_.pinned_revision);
    pin.AppendToString(&bytes);
  }
  return scene_->done();
}

absl::Status StreamCursor::CheckInterruption(const Progress& progress) const {
  if (progress.interruptions == earlier_interruptions_) return absl::OkStatus();
  const absl::Status& cause = progress.interruption;
  if (cause.ok() || job_.attached() || cause == ShuttingDownError()) return cause;
  return {cause.code(), absl::StrCat(cause.message(), "; the job is kept, and the server will retry it")};
}

void StreamCursor::Stall() {
  stalled_ = true;
  manager_.subscriptions_.WakeAtNextPoll(subscription_);
}

// Returns OK if the stream should wait, and otherwise the error that ends the stream.
absl::Status StreamCursor::HandleReadError(const Progress& progress, const absl::Status& error) {
  constexpr int kMaxDamageReports = 3;  // Otherwise a disk that corrupts every write would cause endless repairs.
  const bool damaged = absl::IsDataLoss(error);
  if (!damaged && !IsOutage(error) && !absl::IsAborted(error)) return error;
  // In a farm, a poll may not yet have told of frames that were withdrawn, so a second read decides.
  if (!damaged || (!std::exchange(dropped_copies_, true) && manager_.backend_.store->DropCopies(bake_.number))) {
    frames_.reset();
    recording_.reset();
    Stall();
    return absl::OkStatus();
  }
  if (damaged_generation_ && !progress.repair_failure.ok()) {
    return absl::DataLossError(absl::StrCat(error.message(), ", and ", progress.repair_failure.message()));
  }
  if (damage_reports_ == kMaxDamageReports) return error;
  absl::Status reported = manager_.ReportDamage(publisher_, progress.generation, error);
  if (IsOutage(reported)) return HandleReadError(progress, reported);
  ++damage_reports_;
  dropped_copies_ = false;
  damaged_generation_ = progress.generation;
  return reported;
}

}  // namespace tumble::server
