#include "server/jobs/progress_publisher.h"

#include <utility>

#include "proto/common/try.h"

namespace tumble::server {

Progress ProgressPublisher::Snapshot() const {
  const MutexLock lock(mutex_);
  return progress_;
}

v1::Breaks ProgressPublisher::CopyBreaks(int first, int count, int last_frame) const {
  const MutexLock lock(mutex_);
  v1::Breaks breaks;
  const int end = std::min(progress_.breaks, first + count);
  for (int i = first; i < end && breaks_[i].frame() <= last_frame; ++i) *breaks.add_breaks() = breaks_[i];
  return breaks;
}

Bake ProgressPublisher::bake() const {
  const MutexLock lock(mutex_);
  return bake_;
}

absl::Status ProgressPublisher::LoadMetadata(const BakeFolder& folder, const OpenReadable& open) {
  const MutexLock loading(loading_);
  if (!Snapshot().needs_metadata) return absl::OkStatus();
  const Bake before = bake();  // The file is at least as new as this.
  TUMBLE_TRY_ASSIGN(const BakeMetadata metadata, folder.ReadMetadata(open));
  const bool succeeded = before.state == BakeState::kSucceeded;
  if (succeeded && metadata.summary == nullptr) return Damaged(folder.PathOf(Blob::kMetadata));
  const MutexLock lock(mutex_);
  if (bake_.generation != before.generation) return absl::OkStatus();
  if (std::cmp_not_equal(metadata.header->solver_revision(), bake_.revision)) {
    return before.HasResult() ? Damaged(folder.PathOf(Blob::kMetadata)) : absl::AbortedError("the bake has restarted");
  }
  SetHeaderAndBreaks(metadata);
  if (succeeded) progress_.summary = metadata.summary;
  has_final_metadata_ = before.HasResult();
  progress_.needs_metadata = bake_.HasResult()
                                 ? !has_final_metadata_
                                 : bake_.shipped_breaks > std::max(before.shipped_breaks, progress_.breaks);
  return absl::OkStatus();
}

ProgressPublisher::Subscription ProgressPublisher::Subscribe(std::function<void()> wake) {
  const MutexLock lock(mutex_);
  return subscribers_.insert(subscribers_.end(), std::move(wake));
}

void ProgressPublisher::Unsubscribe(Subscription subscription) {
  const MutexLock lock(mutex_);
  subscribers_.erase(subscription);
}

void ProgressPublisher::Follow(const Bake& bake) {
  const MutexLock lock(mutex_);
  if (bake.version <= bake_.version) return;
  if (bake.generation != bake_.generation) StartGeneration(0);
  if (std::exchange(progress_.revision, bake.revision) != bake.revision) {
    progress_.header = nullptr;
    progress_.breaks = 0;
    breaks_.clear();
  }
  if (bake.interruptions != bake_.interruptions && !bake.retry_cause.ok()) {
    ++progress_.interruptions;
    progress_.interruption = bake.retry_cause;
  }
  progress_.failure = bake.failure;
  progress_.repair_failure = bake.repair_failure;
  if (bake.HasResult()) {
    progress_.frames = bake.frames;
    progress_.needs_metadata = bake.frames > 0 && !has_final_metadata_;
  } else if (bake.shipped_frames > 0) {
    progress_.frames = bake.shipped_frames;
    progress_.needs_metadata = progress_.header == nullptr || progress_.breaks < bake.shipped_breaks;
  }
  bake_ = bake;
  Notify();
}

void ProgressPublisher::StartGeneration(int frames) {
  progress_.frames = std::min(progress_.frames, frames);
  progress_.needs_metadata = false;
  progress_.interruption = absl::OkStatus();
  ++progress_.generation;
}

int ProgressPublisher::Rewind(int frames) {
  const MutexLock lock(mutex_);
  TUMBLE_ASSERT(!has_final_metadata_);
  StartGeneration(frames);
  Notify();
  return progress_.generation;
}

void ProgressPublisher::Advance(int generation, int frames, const BakeMetadata& metadata) {
  const MutexLock lock(mutex_);
  if (generation != progress_.generation) return;
  TUMBLE_ASSERT(frames >= progress_.frames && metadata.header != nullptr);
  progress_.frames = frames;
  SetHeaderAndBreaks(metadata);
  Notify();
}

void ProgressPublisher::Interrupt(absl::Status cause) {
  TUMBLE_ASSERT(!cause.ok());
  const MutexLock lock(mutex_);
  ++progress_.interruptions;
  progress_.interruption = std::move(cause);
  Notify();
}

void ProgressPublisher::Notify() const {
  for (const std::function<void()>& wake : subscribers_) wake();
}

void ProgressPublisher::SetHeaderAndBreaks(const BakeMetadata& metadata) {
  progress_.header = metadata.header;
  for (std::size_t i = breaks_.size(); i < metadata.breaks.size(); ++i) breaks_.push_back(metadata.breaks[i]);
  progress_.breaks = static_cast<int>(breaks_.size());
}

}  // namespace tumble::server
