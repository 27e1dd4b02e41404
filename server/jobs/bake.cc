#include "server/jobs/bake.h"

#include <absl/strings/escaping.h>
#include <sys/random.h>

#include "proto/common/route.h"
#include "server/admission/bake_key.h"
#include "server/admission/check_limits.h"
#include "server/jobs/run.h"

namespace tumble::server {

BakeRecord NewBakeRecord(std::string scene_digest, const Scene& expanded) {
  return {.scene_digest = std::move(scene_digest),
          .revision = SolverRevision(),
          .body_count = static_cast<int>(OutputCount(expanded)),
          .frame_count = FrameCount(expanded.settings),
          .first_frame = expanded.settings.first_frame};
}

absl::StatusOr<std::string> NewJobId(const std::string& server_name, const std::string& route) {
  std::string bytes(16, '\0');
  if (getrandom(bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    return absl::InternalError("cannot get random numbers for a job id");
  }
  return MakeJobId(absl::BytesToHexString(bytes), server_name, route);
}

bool Bake::IsPending() const {
  return in_table && (record.state == BakeState::kUnfinished || repairing) &&
         std::ranges::any_of(jobs, [](const auto& entry) { return !entry.second->ended; });
}

bool Bake::IsReusable() const {
  if (NeedsScene()) return true;
  return repair_failure.ok() && (record.failure.ok() || HasResult() || absl::IsInvalidArgument(record.failure));
}

std::shared_ptr<ProgressPublisher> Bake::Publisher() {
  std::shared_ptr<ProgressPublisher> shared = publisher.lock();
  if (shared != nullptr) return shared;
  const int frames = HasResult() ? record.frames : 0;
  publisher = shared = std::make_shared<ProgressPublisher>(
      Progress{.frames = frames, .needs_metadata = frames > 0, .failure = record.failure});
  return shared;
}

void Bake::StopAtLimit(const absl::Status& cause) {
  TUMBLE_ASSERT(run != nullptr && !cause.ok());
  limit_error.Update(cause);
  run->Stop();
}

void Bake::LogEvent(LogLevel level, const std::string& message) const {
  constexpr int kMaxLines = 100;
  int lines = 0;
  for (auto entry = jobs.rbegin(); entry != jobs.rend() && lines < kMaxLines; ++entry) {
    if (entry->second->ended) continue;
    Log(level, message, {{"job", entry->second->record.id}, {"bake", std::to_string(record.number)}});
    ++lines;
  }
  if (lines == 0) Log(level, message, {{"bake", std::to_string(record.number)}});
}

void Job::End(const absl::Status& cause) {
  TUMBLE_ASSERT(!cause.ok());
  if (ended) return;
  record.ending = cause;
  ended = true;
  if (const std::shared_ptr<ProgressPublisher> publisher = bake->publisher.lock()) publisher->WakeSubscribers();
}

}  // namespace tumble::server
