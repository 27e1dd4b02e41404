#include "server/jobs/progress_publisher.h"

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

absl::Status ProgressPublisher::LoadMetadata(const BakeFolder& folder) {
  const MutexLock loading(loading_);
  if (!Snapshot().needs_metadata) return absl::OkStatus();
  TUMBLE_TRY_ASSIGN(const BakeMetadata metadata, folder.ReadMetadata());
  const MutexLock lock(mutex_);
  if (!std::exchange(progress_.needs_metadata, false)) return absl::OkStatus();
  SetHeaderAndBreaks(metadata);
  progress_.summary = metadata.summary;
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

void ProgressPublisher::WakeSubscribers() {
  const MutexLock lock(mutex_);
  Notify();
}

int ProgressPublisher::Rewind(int frames) {
  const MutexLock lock(mutex_);
  progress_.frames = std::min(progress_.frames, frames);
  progress_.needs_metadata = false;
  progress_.summary = nullptr;
  progress_.failure = progress_.interruption = absl::OkStatus();
  ++progress_.generation;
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

void ProgressPublisher::Finish(std::shared_ptr<const v1::Summary> summary, absl::Status failure) {
  TUMBLE_ASSERT(summary != nullptr || !failure.ok());
  const MutexLock lock(mutex_);
  progress_.summary = std::move(summary);
  progress_.failure = std::move(failure);
  Notify();
}

void ProgressPublisher::Interrupt(absl::Status cause) {
  TUMBLE_ASSERT(!cause.ok());
  const MutexLock lock(mutex_);
  ++progress_.interruptions;
  progress_.interruption = std::move(cause);
  Notify();
}

void ProgressPublisher::FinishRepair(absl::Status failure) {
  const MutexLock lock(mutex_);
  ++progress_.generation;
  progress_.interruption = absl::OkStatus();
  progress_.repair_failure = std::move(failure);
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
