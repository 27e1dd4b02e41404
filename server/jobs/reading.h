#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "server/jobs/bake.h"
#include "server/jobs/feed.h"
#include "server/store/blob.h"
#include "server/store/extras.h"
#include "server/store/frame_reader.h"

namespace tumble::server {

class JobManager;

// One reader's hold on a job, which keeps its bake from eviction. Damage that it finds is repaired, and meanwhile looks
// like frames that are yet to be solved. For one thread at a time.
class Reading {
 public:
  // Call with the state locked. `wake` is called whenever there may be more to read.
  Reading(JobManager& manager, std::shared_ptr<Job> job, bool owns_job, std::function<void()> wake);
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;

  // A job that it owns ends with it.
  ~Reading();

  // Fails if the job was cancelled or deleted.
  absl::StatusOr<FeedState> Look();

  // Of a frame that `seen` has. Absent if it has been taken back since; look again when woken.
  absl::StatusOr<std::optional<std::span<const Matrix>>> Read(const FeedState& seen, int frame, int block);

  // Likewise.
  absl::StatusOr<std::optional<v1::FrameChunk>> ReadExtras(const FeedState& seen, int frame, int part);

  // Appends some more of the scene as a message, and returns whether that was all.
  absl::StatusOr<bool> ReadScene(std::string& bytes);

  bool AwaitsRepair(const FeedState& seen) const { return damaged_generation_ == seen.generation; }

  // Why the bake is held up, if that began during this reading.
  absl::Status Setback(const FeedState& seen) const;

  const Feed& feed() const { return *feed_; }
  const BakeRecord& bake() const { return bake_; }  // As it was at the start.
  const std::string& job_id() const { return job_->record.id; }
  bool cached() const { return job_->record.cached || bake_.state == BakeState::kSucceeded; }

 private:
  void CloseIfStale(const FeedState& seen);
  absl::Status Report(const FeedState& seen, const absl::Status& fault);

  JobManager& manager_;
  const std::shared_ptr<Job> job_;
  const bool owns_job_;
  const BakeRecord bake_;
  const std::shared_ptr<Feed> feed_;
  const int earlier_setbacks_;
  const Feed::Listener listener_;
  std::optional<FrameReader> frames_;
  std::optional<ExtrasReader> extras_;
  int generation_ = 0;  // In which those two were opened.
  std::optional<BlobReader> scene_;
  int faults_ = 0;
  std::optional<int> damaged_generation_;  // In which it last found damage.
};

}  // namespace tumble::server
