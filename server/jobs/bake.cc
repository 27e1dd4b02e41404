#include "server/jobs/bake.h"

#include <absl/strings/escaping.h>
#include <absl/time/clock.h>
#include <sys/random.h>

#include <algorithm>

#include "proto/common/route.h"
#include "server/admission/bake_key.h"
#include "server/admission/check_limits.h"
#include "server/jobs/feed.h"
#include "server/jobs/run.h"
#include "tumble/simulation.h"

namespace tumble::server {

Milliseconds Now() {
  return std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

std::string NowAsText() { return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::Now(), absl::UTCTimeZone()); }

BakeRecord RecordOf(const Scene& scene) {
  return {.scene_digest = SceneDigest(scene),
          .revision = SolverRevision(),
          .body_count = OutputCount(scene),
          .frame_count = FrameCount(scene.settings),
          .first_frame = scene.settings.first_frame};
}

absl::StatusOr<std::string> NewJobId(const std::string& server_name, const std::string& route) {
  std::string bytes(16, '\0');
  if (getrandom(bytes.data(), bytes.size(), 0) != std::ssize(bytes)) return absl::InternalError("no random numbers");
  return MakeJobId(absl::BytesToHexString(bytes), server_name, route);
}

bool Bake::Wanted() const {
  return listed && (record.state == BakeState::kUnfinished || repairing) &&
         std::ranges::any_of(jobs, [](const auto& entry) { return !entry.second->ended; });
}

bool Bake::Reusable() const {
  if (NeedsScene()) return true;
  return repair_failure.ok() && (record.failure.ok() || HasResult() || absl::IsInvalidArgument(record.failure));
}

std::shared_ptr<Feed> Bake::ShareFeed() {
  std::shared_ptr<Feed> shared = feed.lock();
  if (shared != nullptr) return shared;
  const int frames = HasResult() ? record.frames : 0;
  feed = shared =
      std::make_shared<Feed>(FeedState{.frames = frames, .unloaded = frames > 0, .failure = record.failure});
  return shared;
}

std::int64_t Bake::RunBytes() const { return HasResult() ? footprint.repair : footprint.output; }

void Bake::StopAtLimit(const absl::Status& cause) {
  past_limit.Update(cause);
  run->Stop();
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
