#include "server/jobs/feed.h"

#include <algorithm>
#include <utility>

#include "proto/common/try.h"

namespace tumble::server {

FeedState Feed::Look() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

void Feed::CopyBreaks(int first, int most, int last_frame, v1::Breaks& breaks) const {
  const std::scoped_lock lock(mutex_);
  const int end = std::min(state_.breaks, first + most);
  for (int i = first; i < end && breaks_[i].frame() <= last_frame; ++i) *breaks.add_breaks() = breaks_[i];
}

absl::Status Feed::Load(const BakeFolder& folder) {
  const std::scoped_lock loading(loading_);
  if (!Look().unloaded) return absl::OkStatus();
  TUMBLE_TRY_ASSIGN(const Outline outline, ReadOutline(folder));
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(state_.unloaded, false)) return absl::OkStatus();
  Adopt(outline);
  state_.summary = outline.summary;
  return absl::OkStatus();
}

Feed::Listener Feed::Listen(std::function<void()> wake) {
  const std::scoped_lock lock(mutex_);
  return listeners_.insert(listeners_.end(), std::move(wake));
}

void Feed::Unlisten(Listener listener) {
  const std::scoped_lock lock(mutex_);
  listeners_.erase(listener);
}

void Feed::Wake() {
  Change([] {});
}

int Feed::Rewind(int frames) {
  int generation = 0;
  Change([&] {
    generation = ++state_.generation;
    state_.frames = std::min(state_.frames, frames);
    state_.unloaded = false;
    state_.summary = nullptr;
    state_.failure = state_.setback = absl::OkStatus();
  });
  return generation;
}

void Feed::Advance(int generation, int frames, const Outline& so_far) {
  Change([&] {
    if (generation != state_.generation) return;
    state_.frames = frames;
    Adopt(so_far);
  });
}

void Feed::Finish(std::shared_ptr<const v1::Summary> summary, absl::Status failure) {
  Change([&] {
    state_.summary = std::move(summary);
    state_.failure = std::move(failure);
  });
}

void Feed::SetBack(absl::Status cause) {
  Change([&] {
    ++state_.setbacks;
    state_.setback = std::move(cause);
  });
}

void Feed::EndRepair(absl::Status failure) {
  Change([&] {
    ++state_.generation;
    state_.setback = absl::OkStatus();
    state_.repair_failure = std::move(failure);
  });
}

void Feed::Change(const std::function<void()>& change) {
  const std::scoped_lock lock(mutex_);
  change();
  for (const std::function<void()>& wake : listeners_) wake();
}

void Feed::Adopt(const Outline& outline) {
  state_.header = outline.header;
  for (std::size_t i = breaks_.size(); i < outline.breaks.size(); ++i) breaks_.push_back(outline.breaks[i]);
  state_.breaks = static_cast<int>(breaks_.size());
}

}  // namespace tumble::server
