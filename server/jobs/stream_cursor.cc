#include "server/jobs/stream_cursor.h"

#include <absl/strings/str_cat.h>

#include "proto/common/samples.h"
#include "proto/common/try.h"
#include "server/jobs/errors.h"
#include "server/jobs/job_manager.h"

namespace tumble::server {

StreamCursor::StreamCursor(JobManager& manager, std::shared_ptr<Job> job, bool owns_job, std::function<void()> wake)
    : manager_(manager),
      job_(std::move(job)),
      owns_job_(owns_job),
      bake_(job_->bake->record),
      publisher_(job_->bake->Publisher()),
      subscription_(publisher_->Subscribe(std::move(wake))) {
  manager_.locks_.state.AssertHeld();  // The analysis does not check constructors.
  ++job_->bake->cursors;
  manager_.table_.Touch(*job_->bake);
}

StreamCursor::~StreamCursor() {
  publisher_->Unsubscribe(subscription_);
  manager_.CloseCursor(*job_, owns_job_);
}

absl::StatusOr<Progress> StreamCursor::Poll() {
  if (job_->ended) return job_->record.ending;
  Progress progress = publisher_->Snapshot();
  // A Bake call is worth retrying after a full disk, because it starts a new bake. A stored job has failed permanently.
  if (job_->attached && IsDiskFull(progress.failure)) return absl::ResourceExhaustedError(progress.failure.message());
  if (!progress.needs_metadata || AwaitsRepair(progress)) return progress;
  const absl::Status status = publisher_->LoadMetadata(job_->bake->folder);
  if (status.ok()) return publisher_->Snapshot();
  TUMBLE_TRY(HandleReadError(progress, status));
  return progress;
}

template <class Value, class Reader>
absl::StatusOr<std::optional<Value>> StreamCursor::ReadLog(std::optional<Reader>& reader, LayoutOf layout_of,
                                                           const Progress& progress, int sample, int index) {
  TUMBLE_ASSERT(sample >= 0 && sample < SamplesIn(*progress.header, progress.frames));
  if (AwaitsRepair(progress)) return std::optional<Value>();
  if (std::exchange(generation_, progress.generation) != progress.generation) {
    frames_.reset();
    recording_.reset();
  }
  absl::StatusOr<Value> value = [&]() -> absl::StatusOr<Value> {
    if (!reader) {
      TUMBLE_TRY_ASSIGN(LogFiles files, LogFiles::Open(std::invoke(layout_of, job_->bake->folder, bake_)));
      reader.emplace(std::move(files));
    }
    return reader->Read(sample, index);
  }();
  if (value.ok()) return std::optional(*std::move(value));
  TUMBLE_TRY(HandleReadError(progress, value.status()));
  return std::optional<Value>();
}

absl::StatusOr<std::optional<std::span<const Matrix>>> StreamCursor::ReadMatrices(const Progress& progress, int sample,
                                                                                  int block) {
  return ReadLog<std::span<const Matrix>>(frames_, &BakeFolder::FrameLog, progress, sample, block);
}

absl::StatusOr<std::optional<v1::FrameChunk>> StreamCursor::ReadRecording(const Progress& progress, int sample,
                                                                          int part) {
  return ReadLog<v1::FrameChunk>(recording_, &BakeFolder::RecordingLog, progress, sample, part);
}

absl::StatusOr<bool> StreamCursor::ReadScene(std::string& bytes) {
  if (job_->ended && absl::IsNotFound(job_->record.ending)) return job_->record.ending;
  const absl::Status status = [&]() -> absl::Status {
    if (!scene_) {
      TUMBLE_TRY_ASSIGN(auto opened, CompressedFileReader::Open(job_->bake->folder.PathOf(Blob::kScene)));
      scene_.emplace(std::move(opened));
    }
    return scene_->ReadMore(bytes);
  }();
  if (absl::IsDataLoss(status)) return manager_.ReportSceneDamage(*job_->bake, status);
  TUMBLE_TRY(status);
  // The scene is stored without the job's pinned revision. Concatenating protobuf messages merges them.
  if (scene_->done() && job_->record.pinned_revision != 0) {
    v1::Scene pin;
    pin.set_solver_revision(job_->record.pinned_revision);
    pin.AppendToString(&bytes);
  }
  return scene_->done();
}

absl::Status StreamCursor::CheckInterruption(const Progress& progress) const {
  if (progress.interruptions == earlier_interruptions_) return absl::OkStatus();
  const absl::Status& cause = progress.interruption;
  if (job_->attached || cause == ShuttingDownError()) return cause;
  return {cause.code(), absl::StrCat(cause.message(), "; the job is kept, and the server will retry it")};
}

// Returns OK if the stream should wait for a repair, and otherwise the error that ends the stream.
absl::Status StreamCursor::HandleReadError(const Progress& progress, const absl::Status& error) {
  constexpr int kMaxDamageReports = 3;  // Otherwise a disk that corrupts every write would cause endless repairs.
  if (!absl::IsDataLoss(error)) return error;
  if (damaged_generation_ && !progress.repair_failure.ok()) {
    return absl::DataLossError(absl::StrCat(error.message(), ", and ", progress.repair_failure.message()));
  }
  if (++damage_reports_ > kMaxDamageReports) return error;
  damaged_generation_ = progress.generation;
  return manager_.ReportDamage(job_->bake, progress.generation, error);
}

}  // namespace tumble::server
