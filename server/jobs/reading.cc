#include "server/jobs/reading.h"

#include <absl/strings/str_cat.h>

#include <utility>

#include "proto/common/try.h"
#include "server/jobs/errors.h"
#include "server/jobs/job_manager.h"

namespace tumble::server {

Reading::Reading(JobManager& manager, std::shared_ptr<Job> job, bool owns_job, std::function<void()> wake)
    : manager_(manager),
      job_(std::move(job)),
      owns_job_(owns_job),
      bake_(job_->bake->record),
      feed_(job_->bake->ShareFeed()),
      earlier_setbacks_(feed_->Look().setbacks),
      listener_(feed_->Listen(std::move(wake))) {
  ++job_->bake->readers;
  manager_.table_->Touch(*job_->bake);
}

Reading::~Reading() {
  feed_->Unlisten(listener_);
  manager_.Release(*job_, owns_job_);
}

absl::StatusOr<FeedState> Reading::Look() {
  if (job_->ended) return job_->record.ending;
  FeedState seen = feed_->Look();
  // Another Bake call starts afresh, and may find room. A stored job has failed for good.
  if (job_->attached && IsDiskFull(seen.failure)) return absl::ResourceExhaustedError(seen.failure.message());
  if (!seen.unloaded || AwaitsRepair(seen)) return seen;
  const absl::Status status = feed_->Load(job_->bake->folder);
  if (status.ok()) return feed_->Look();
  TUMBLE_TRY(Report(seen, status));
  return seen;
}

absl::StatusOr<std::optional<std::span<const Matrix>>> Reading::Read(const FeedState& seen, int frame, int block) {
  if (AwaitsRepair(seen)) return std::optional<std::span<const Matrix>>();
  const auto read = [&]() -> absl::StatusOr<std::span<const Matrix>> {
    CloseIfStale(seen);
    if (!frames_) {
      TUMBLE_TRY_ASSIGN(FrameReader opened, FrameReader::Open(job_->bake->folder.Layout(bake_)));
      frames_.emplace(std::move(opened));
    }
    return frames_->Read(frame, block);
  };
  const absl::StatusOr<std::span<const Matrix>> matrices = read();
  if (matrices.ok()) return std::optional(*matrices);
  TUMBLE_TRY(Report(seen, matrices.status()));
  return std::optional<std::span<const Matrix>>();
}

absl::StatusOr<std::optional<v1::FrameChunk>> Reading::ReadExtras(const FeedState& seen, int frame, int part) {
  if (AwaitsRepair(seen)) return std::optional<v1::FrameChunk>();
  const auto read = [&]() -> absl::StatusOr<v1::FrameChunk> {
    CloseIfStale(seen);
    if (!extras_) {
      TUMBLE_TRY_ASSIGN(ExtrasReader opened, ExtrasReader::Open(job_->bake->folder.ExtrasLayout(bake_)));
      extras_.emplace(std::move(opened));
    }
    return extras_->Read(frame, part);
  };
  absl::StatusOr<v1::FrameChunk> chunk = read();
  if (chunk.ok()) return std::optional(*std::move(chunk));
  TUMBLE_TRY(Report(seen, chunk.status()));
  return std::optional<v1::FrameChunk>();
}

void Reading::CloseIfStale(const FeedState& seen) {
  if (std::exchange(generation_, seen.generation) == seen.generation) return;
  frames_.reset();
  extras_.reset();
}

absl::StatusOr<bool> Reading::ReadScene(std::string& bytes) {
  if (job_->ended && absl::IsNotFound(job_->record.ending)) return job_->record.ending;
  const auto read = [&]() -> absl::Status {
    if (!scene_) {
      TUMBLE_TRY_ASSIGN(BlobReader opened, BlobReader::Open(job_->bake->folder.PathOf(Blob::kScene)));
      scene_.emplace(std::move(opened));
    }
    return scene_->ReadMore(bytes);
  };
  const absl::Status status = read();
  if (absl::IsDataLoss(status)) return manager_.ReportSceneDamage(*job_->bake, status);
  TUMBLE_TRY(status);
  if (scene_->done() && job_->record.pinned_revision != 0) {  // Messages that are joined merge.
    v1::Scene pin;
    pin.set_solver_revision(job_->record.pinned_revision);
    pin.AppendToString(&bytes);
  }
  return scene_->done();
}

absl::Status Reading::Setback(const FeedState& seen) const {
  if (seen.setbacks == earlier_setbacks_) return absl::OkStatus();
  if (job_->attached || seen.setback == ShuttingDownError()) return seen.setback;
  return {seen.setback.code(), std::string(seen.setback.message()) + "; the job is kept, and will be tried again"};
}

absl::Status Reading::Report(const FeedState& seen, const absl::Status& fault) {
  constexpr int kMostFaults = 3;  // A disk that spoils whatever is written cannot be repaired by writing.
  if (!absl::IsDataLoss(fault)) return fault;
  if (damaged_generation_ && !seen.repair_failure.ok()) {
    return absl::DataLossError(absl::StrCat(fault.message(), ", and ", seen.repair_failure.message()));
  }
  if (++faults_ > kMostFaults) return fault;
  damaged_generation_ = seen.generation;
  return manager_.ReportDamage(job_->bake, seen.generation, fault);
}

}  // namespace tumble::server
