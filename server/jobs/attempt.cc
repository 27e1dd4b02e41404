#include "server/jobs/attempt.h"

#include <absl/strings/str_cat.h>

namespace tumble::server {

void Attempt::Equip(std::unique_ptr<Workspace> workspace, std::unique_ptr<Run> run) {
  const MutexLock lock(mutex_);
  TUMBLE_ASSERT(run_ == nullptr);
  workspace_ = std::move(workspace);
  run_ = std::move(run);
  workspace_->Follow(bake_);
  if (stopped_ || pause_ != Pause::kNone) run_->Stop();
}

Run& Attempt::run() const {
  const MutexLock lock(mutex_);
  return *run_;
}

Workspace& Attempt::workspace() const {
  const MutexLock lock(mutex_);
  return *workspace_;
}

void Attempt::Follow(const Bake& bake) {
  const MutexLock lock(mutex_);
  if (bake.version <= bake_.version) return;
  if (bake.token != claimed_.token) return StopLocked(absl::OkStatus());
  bake_ = bake;
  if (workspace_ != nullptr) workspace_->Follow(bake);
  if (bake.phase == Phase::kPausing) PauseLocked(Pause::kPreempted);
  if (bake.ShouldStop()) StopLocked(bake.limit_error);
}

Bake Attempt::Latest() const {
  Bake latest;
  {
    const MutexLock lock(mutex_);
    latest = bake_;
  }
  AddProgress(latest);
  return latest;
}

void Attempt::AddProgress(Bake& bake) const {
  const MutexLock lock(mutex_);
  if (run_ == nullptr || bake.token != claimed_.token) return;
  bake.running_frames = run_->frames();
  bake.running_seconds = run_->solve_seconds();
  if (const std::int64_t bytes = output_bytes_; bytes >= 0)
    (run_->is_repair() ? bake.usage.repair : bake.usage.output) = bytes;
}

std::int64_t Attempt::MemoryNeeded() const {
  const MutexLock lock(mutex_);
  return std::max(claimed_.memory_needed, run_ == nullptr ? 0 : run_->memory().peak());
}

void Attempt::ShareThreads(int share) {
  const MutexLock lock(mutex_);
  if (run_ != nullptr) run_->SetThreads(std::max(1, std::min(share, bake_.demand.threads)));
}

void Attempt::Stop(const absl::Status& limit_error) {
  const MutexLock lock(mutex_);
  StopLocked(limit_error);
}

void Attempt::StopLocked(const absl::Status& limit_error) {
  stopped_ = true;
  limit_error_.Update(limit_error);
  if (run_ != nullptr) run_->Stop();
}

void Attempt::RequestPause(Pause reason) {
  const MutexLock lock(mutex_);
  PauseLocked(reason);
}

void Attempt::PauseLocked(Pause reason) {
  if (pause_ != Pause::kNone) return;
  pause_ = reason;
  paused_at_ = Clock::now();
  if (run_ != nullptr) run_->Pause();
}

void Attempt::CheckTimes(double solve_seconds, double pause_seconds) {
  const MutexLock lock(mutex_);
  if (run_ == nullptr) return;
  if (pause_ != Pause::kNone && Clock::now() - paused_at_ > std::chrono::duration<double>(pause_seconds)) {
    StopLocked(absl::OkStatus());
  }
  if (solve_seconds == 0 || run_->wall_seconds() <= solve_seconds) return;
  StopLocked(absl::OutOfRangeError(absl::StrCat("the bake exceeded this server's time limit of ", solve_seconds,
                                                " s (--max-solve-time) after ", run_->frames(), " of ",
                                                claimed_.frame_count, " frames")));
}

bool Attempt::IsEnding() const {
  const MutexLock lock(mutex_);
  return stopped_ || pause_ != Pause::kNone;
}

Attempt::Pause Attempt::pause() const {
  const MutexLock lock(mutex_);
  return pause_;
}

absl::Status Attempt::limit_error() const {
  const MutexLock lock(mutex_);
  return limit_error_;
}

}  // namespace tumble::server
