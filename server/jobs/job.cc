#include "server/jobs/job.h"

#include <absl/strings/str_cat.h>
#include <malloc.h>
#include <spdlog/spdlog.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <chrono>
#include <exception>
#include <new>
#include <utility>

#include "server/compile/solver_status.h"

namespace tumble::server {
namespace {

using Clock = std::chrono::steady_clock;

// Waking the reader for each tiny frame would cost more than solving it.
constexpr auto kPublishInterval = std::chrono::milliseconds(2);

// glibc keeps what a thread frees for that thread, so a large request would go on counting beside its bake.
void ReturnFreedMemory(std::size_t bodies) {
  constexpr std::size_t kManyBodies = 5000;
  if (bodies >= kManyBodies) malloc_trim(0);
}

}  // namespace

absl::Status ShuttingDownError() {
  return absl::UnavailableError("the server is shutting down; try again, or on another server");
}

absl::Status OutOfMemoryError() { return absl::ResourceExhaustedError("out of memory"); }

Job::Job(std::uint64_t number, Scene scene, std::filesystem::path temp_folder, std::function<int()> threads)
    : number_(number),
      settings_(scene.settings),
      temp_folder_(std::move(temp_folder)),
      threads_(std::move(threads)),
      ids_(OutputIds(scene)),
      scene_(std::move(scene)),
      breaks_(scene_.joints.size()) {
  for (const Joint& joint : scene_.joints) joint_ids_.push_back(joint.id);
}

void Job::Run() {
  if (!Publish([](JobProgress& progress) { progress.state = JobState::kRunning; })) return;
  spdlog::info("job {} started: {} bodies, {} frames", number_, ids_.size(), FrameCount(settings_));
  try {
    Finish(Solve());
  } catch (const std::bad_alloc&) {
    Finish(OutOfMemoryError());
  } catch (const std::exception& error) {
    Finish(absl::InternalError(error.what()));
  }
  ReturnFreedMemory(ids_.size());
}

void Job::Cancel(absl::Status reason) {
  Finish(std::move(reason));
  stop_.request_stop();
}

void Job::SetListener(std::function<void()> listener) {
  const std::lock_guard lock(mutex_);
  listener_ = std::move(listener);
}

JobProgress Job::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

absl::Status Job::Solve() {
  absl::StatusOr<std::unique_ptr<FrameLog>> log = FrameLog::Create(temp_folder_);
  if (!log.ok()) return log.status();
  log_ = *std::move(log);

  const std::stop_token stop = stop_.get_token();
  const Clock::time_point start = Clock::now();
  Result<Simulation> simulation = Simulation::Create(std::exchange(scene_, {}), stop);
  Clock::duration solving = Clock::now() - start;
  if (!simulation.ok()) return ToAbslStatus(simulation.status());
  warnings_ = simulation->Warnings();
  ReturnFreedMemory(ids_.size());

  XXH64_state_t checksum;
  XXH64_reset(&checksum, 0);
  const int frame_count = FrameCount(settings_);
  Clock::time_point published;
  absl::Status status;
  int frames = 0;
  int breaks = 0;
  const auto publish = [&] {
    Publish([&](JobProgress& progress) {
      progress.frames = frames;
      progress.breaks = breaks;
    });
  };
  while (status.ok()) {
    const std::span<const Matrix> matrices = simulation->Matrices();
    status = log_->Append(matrices);
    if (!status.ok()) break;
    XXH64_update(&checksum, matrices.data(), matrices.size_bytes());
    for (const Break& event : simulation->Breaks().subspan(breaks)) breaks_[breaks++] = event;
    if (++frames == frame_count) break;
    if (Clock::now() - published >= kPublishInterval) {
      publish();
      published = Clock::now();
    }
    const Clock::time_point step_start = Clock::now();
    simulation->SetThreads(threads_());
    status = ToAbslStatus(simulation->StepFrame(stop));
    solving += Clock::now() - step_start;
  }
  publish();
  result_ = {simulation->CheckRest(), simulation->Steps(), std::chrono::duration<double>(solving).count(),
             absl::StrCat(absl::Hex(XXH64_digest(&checksum), absl::kZeroPad16))};
  return status;
}

void Job::Finish(absl::Status status) {
  Publish([&](JobProgress& progress) {
    if (status.ok()) {
      spdlog::info("job {} baked in {:.3f} s: {}, checksum {}", number_, result_.solve_seconds,
                   result_.rest.settled ? "settled" : "not settled", result_.checksum);
    } else {
      spdlog::info("job {} ended: {}", number_, status.ToString());
    }
    progress.state = status.ok() ? JobState::kSucceeded : JobState::kFailed;
    progress.failure = std::move(status);
  });
}

bool Job::Publish(const std::function<void(JobProgress&)>& change) {
  std::function<void()> listener;
  {
    const std::lock_guard lock(mutex_);
    if (progress_.finished()) return false;
    change(progress_);
    listener = listener_;
  }
  if (listener) listener();
  return true;
}

}  // namespace tumble::server
