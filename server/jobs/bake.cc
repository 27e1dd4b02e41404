#include "server/jobs/bake.h"

#include <algorithm>

#include "server/jobs/feed.h"

namespace tumble::server {

Milliseconds Now() {
  return std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

Bake::~Bake() {
  if (!listed) folder.DiscardAll();
}

bool Bake::Wanted() const {
  return listed && record.state == BakeState::kUnfinished &&
         std::ranges::any_of(jobs, [](const auto& entry) { return !entry.second->ended; });
}

bool Bake::Reusable() const {
  return record.failure.ok() || absl::IsAborted(record.failure) || absl::IsInvalidArgument(record.failure) ||
         NeedsScene();
}

std::shared_ptr<Feed> Bake::ShareFeed() {
  std::shared_ptr<Feed> shared = feed.lock();
  if (shared != nullptr) return shared;
  const bool has_frames = record.state == BakeState::kSucceeded || absl::IsAborted(record.failure);
  const int frames = has_frames ? record.frames : 0;
  feed = shared =
      std::make_shared<Feed>(FeedState{.frames = frames, .unloaded = frames > 0, .failure = record.failure});
  return shared;
}

void Bake::Tell(LogLevel level, const std::string& message) const {
  constexpr int kMostLines = 100;
  int lines = 0;
  for (auto entry = jobs.rbegin(); entry != jobs.rend() && lines < kMostLines; ++entry) {
    if (entry->second->ended) continue;
    Log(level, message, {{"job", entry->second->record.id}, {"bake", std::to_string(record.number)}});
    ++lines;
  }
  if (lines == 0) Log(level, message, {{"bake", std::to_string(record.number)}});
}

void Job::End(const absl::Status& cause) {
  if (ended) return;
  record.ending = cause;
  ended = true;
  if (const std::shared_ptr<Feed> feed = bake->feed.lock()) feed->Wake();
}

}  // namespace tumble::server
