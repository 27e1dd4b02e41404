#pragma once

#include "server/jobs/bake.h"
#include "server/jobs/progress_publisher.h"
#include "server/store/compression.h"
#include "server/store/frame_log.h"
#include "server/store/recording_log.h"

namespace tumble::server {

class JobManager;

// Reads one job's files for one stream, and keeps its bake from being evicted. If it finds damage it starts a repair,
// and treats the damaged frames as not yet solved. Not thread-safe.
class StreamCursor {
 public:
  // `wake` is called whenever there may be more to read. With `owns_job`, destroying the cursor removes the job.
  StreamCursor(JobManager& manager, std::shared_ptr<Job> job, bool owns_job, std::function<void()> wake) REQUIRES_STATE;
  StreamCursor(const StreamCursor&) = delete;
  ~StreamCursor() EXCLUDES_LOCKS;

  // Returns the bake's current progress. Fails if the job was cancelled or deleted.
  absl::StatusOr<Progress> Poll() EXCLUDES_LOCKS;

  // These read from a sample that `progress` includes. They return nothing if the sample is damaged or has since been
  // withdrawn. In that case, poll again after the next wake-up.
  absl::StatusOr<std::optional<std::span<const Matrix>>> ReadMatrices(const Progress& progress, int sample, int block);
  absl::StatusOr<std::optional<v1::FrameChunk>> ReadRecording(const Progress& progress, int sample, int part);
  const v1::Spins& spins() const { return frames_->spins(); }  // Of the block that ReadMatrices() has just returned.

  // Appends the next part of the serialised scene to `bytes`, and returns whether it was the last.
  absl::StatusOr<bool> ReadScene(std::string& bytes) EXCLUDES_LOCKS;

  bool AwaitsRepair(const Progress& progress) const { return damaged_generation_ == progress.generation; }

  // Fails if the bake is held up by an error that occurred after this cursor was opened.
  absl::Status CheckInterruption(const Progress& progress) const;

  const ProgressPublisher& publisher() const { return *publisher_; }
  const BakeRecord& bake() const { return bake_; }  // As it was when the cursor was opened.
  const std::string& job_id() const { return job_->record.id; }
  bool shares_bake() const { return job_->record.cached; }  // Whether another job had started or finished the bake.
  bool cached() const { return shares_bake() || bake_.state == BakeState::kSucceeded; }

 private:
  using LayoutOf = LogLayout (BakeFolder::*)(const BakeRecord&) const;

  template <class Value, class Reader>
  absl::StatusOr<std::optional<Value>> ReadLog(std::optional<Reader>& reader, LayoutOf layout_of,
                                               const Progress& progress, int sample, int index) EXCLUDES_LOCKS;
  absl::Status HandleReadError(const Progress& progress, const absl::Status& error) EXCLUDES_LOCKS;

  JobManager& manager_;
  const std::shared_ptr<Job> job_;
  const bool owns_job_;
  const BakeRecord bake_;
  const std::shared_ptr<ProgressPublisher> publisher_;
  const int earlier_interruptions_ = publisher_->Snapshot().interruptions;
  const ProgressPublisher::Subscription subscription_;
  std::optional<FrameReader> frames_;
  std::optional<RecordingReader> recording_;
  int generation_ = 0;  // The generation in which `frames_` and `recording_` were opened.
  std::optional<CompressedFileReader> scene_;
  int damage_reports_ = 0;
  std::optional<int> damaged_generation_;  // The generation in which it last found damage.
};

}  // namespace tumble::server
