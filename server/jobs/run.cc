#include "server/jobs/run.h"

#include "proto/common/field_error.h"
#include "proto/common/samples.h"
#include "proto/common/try.h"
#include "server/jobs/errors.h"
#include "server/jobs/result_messages.h"
#include "server/observe/log.h"
#include "server/store/recording_log.h"

namespace tumble::server {
namespace {

// The minimum time between publications. Waking the streams for each tiny frame would cost more than solving it.
constexpr double kPublishSeconds = 0.002;

// A large scene gets fewer checkpoints, so that they take at most this fraction of the time.
constexpr double kMaxCheckpointFraction = 0.05;

double SecondsSince(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

}  // namespace

Run::Run(RunPlan plan, Metrics& metrics)
    : plan_(std::move(plan)),
      output_(plan_.repair ? plan_.folder.RepairFolder() : plan_.folder),
      metrics_(metrics),
      frames_(plan_.bake.frames),
      solve_seconds_(plan_.bake.solve_seconds) {}

double Run::wall_seconds() const { return plan_.bake.solve_seconds + std::max(0.0, SecondsSince(start_)); }

absl::Status Run::Solve() {
  start_ = Clock::now();
  absl::Status status = CatchExceptions([this] {
    const MemoryScope scope(plan_.loaded.memory.get());
    return SolveAndStore();
  });
  memory().Trim();
  return status;
}

absl::Status Run::SolveAndStore() {
  TUMBLE_TRY_ASSIGN(Simulation simulation, Start());
  simulation.SetThreadStart([account = plan_.loaded.memory.get()] { ChargeThreadTo(account); });
  memory().Trim();
  generation_ = Uncharged([this] { return plan_.publisher->Rewind(frames_); });
  TUMBLE_TRY_ASSIGN(Writers writers, OpenWriters());
  TUMBLE_ASSERT(FramesIn(*metadata_.header, writers.frames.frames()) == frames_);

  absl::Status status = SolveFrames(simulation, writers);
  if (!status.ok() && !absl::IsAborted(status)) {
    if (stopped()) TrimKeptCheckpoints(writers);
    return status;
  }
  TUMBLE_TRY(PublishAndSync(simulation, writers));
  if (status.ok()) {
    v1::Summary summary = MakeSummary(metadata_, break_templates_, simulation);
    summary.set_solve_seconds(solve_seconds_);
    summary.set_reused_frames(reused_frames_);
    summary.set_checksum(checksum_.Hex());
    metadata_.summary = std::make_shared<const v1::Summary>(std::move(summary));
  }
  TUMBLE_TRY(output_.WriteMetadata(metadata_));
  if (status.ok()) KeepCheckpoint(simulation, writers);
  TrimKeptCheckpoints(writers);
  return status;
}

absl::StatusOr<Run::Writers> Run::OpenWriters() const {
  TUMBLE_TRY_ASSIGN(LogWriter frames, LogWriter::Open(output_.FrameLog(plan_.bake), kept_frames_));
  if (!metadata_.header->has_record()) return Writers{FrameWriter(std::move(frames))};
  TUMBLE_TRY_ASSIGN(LogWriter recording, LogWriter::Open(output_.RecordingLog(plan_.bake), kept_recording_));
  return Writers{FrameWriter(std::move(frames)), std::move(recording)};
}

absl::Status Run::SolveFrames(Simulation& simulation, Writers& writers) {
  Clock::time_point published_at;
  Clock::time_point saved_at = Clock::now();
  double save_interval = plan_.checkpoint_seconds;
  while (true) {
    // The frame of a restored checkpoint is already in the log.
    if (writers.frames.frames() == simulation.FrameIndex()) TUMBLE_TRY(AppendFrame(simulation, writers));
    TUMBLE_ASSERT(writers.frames.frames() == simulation.FrameIndex() + 1);
    if (simulation.Done()) return absl::OkStatus();
    const bool may_keep = keeper_ && keeper_->IsDue(simulation.FrameIndex());
    if (may_keep || SecondsSince(published_at) >= kPublishSeconds) {
      TUMBLE_TRY(Publish(simulation, writers));
      if (may_keep) KeepCheckpoint(simulation, writers);
      published_at = Clock::now();
    }
    if (const bool pausing = pausing_; pausing || SecondsSince(saved_at) >= save_interval) {
      saved_at = Clock::now();
      TUMBLE_TRY(WriteCheckpoint(simulation, writers));
      if (pausing) return absl::CancelledError();
      const double min_interval = SecondsSince(saved_at) / kMaxCheckpointFraction;
      if (save_interval > 0) save_interval = std::max(plan_.checkpoint_seconds, min_interval);
    }
    const Clock::time_point start = Clock::now();
    simulation.SetThreads(threads_);
    const Status stepped = simulation.StepFrame(stop_.get_token());
    AddSolveTime(start);
    TUMBLE_TRY(ToAbslStatus(stepped));
  }
}

absl::Status Run::AppendFrame(const Simulation& simulation, Writers& writers) {
  const int sample = simulation.FrameIndex();
  const std::vector<BodyVelocity> velocities = simulation.Velocities();
  TUMBLE_TRY(writers.frames.Append(simulation.Matrices(), MakeSpins(clock_, sample, velocities)));
  const v1::Record& record = metadata_.header->record();
  if (writers.recording) {
    TUMBLE_TRY(AppendRecording(MakeRecordingParts(record, velocities, simulation.Impacts()), *writers.recording));
  }
  checksum_.Add(std::as_bytes(simulation.Matrices()));
  if (sample % clock_.samples == 0) metrics_.frames_solved.Increment();
  return absl::OkStatus();
}

// Flushes the logs, reports their size, and lets the streams read the new frames.
absl::Status Run::Publish(const Simulation& simulation, Writers& writers) {
  TUMBLE_TRY(writers.frames.log().Flush());
  if (writers.recording) TUMBLE_TRY(writers.recording->Flush());
  const std::int64_t bytes = writers.frames.log().size().total() + writers.RecordingBytes() + checkpoint_bytes_ +
                             (keeper_ ? TotalBytes(keeper_->kept()) : 0);
  TUMBLE_TRY(Uncharged([&] { return plan_.on_write(bytes); }));
  for (const Break& event : simulation.Breaks().subspan(metadata_.breaks.size()))
    metadata_.breaks.push_back(MakeBreak(event, *metadata_.header, break_templates_));
  frames_ = FramesIn(*metadata_.header, writers.frames.frames());
  Uncharged([this] { plan_.publisher->Advance(generation_, frames_, metadata_); });
  return absl::OkStatus();
}

absl::Status Run::PublishAndSync(const Simulation& simulation, Writers& writers) {
  TUMBLE_TRY(Publish(simulation, writers));
  TUMBLE_TRY(writers.frames.log().Sync(output_.durability()));
  return writers.recording ? writers.recording->Sync(output_.durability()) : absl::OkStatus();
}

// The frames are synced first, so that a checkpoint on disk is never ahead of them.
absl::Status Run::WriteCheckpoint(const Simulation& simulation, Writers& writers) {
  TUMBLE_TRY(PublishAndSync(simulation, writers));
  absl::Status status = TryOptional([&]() -> absl::Status {
    Result<std::string> state = simulation.Save();
    TUMBLE_TRY(ToAbslStatus(state.status()));
    return output_.Write(Blob::kCheckpoint, *state);
  });
  if (status == OutOfMemoryError()) {
    const MemoryScope uncharged(nullptr);
    Log(LogLevel::kWarn, "skipped a checkpoint, because there is not enough memory to write it (--max-memory)",
        {{"bake", std::to_string(plan_.bake.number)}});
    return absl::OkStatus();
  }
  TUMBLE_TRY(status);
  checkpoint_bytes_ = SizeOrZero(output_.PathOf(Blob::kCheckpoint));
  Uncharged([&] { plan_.on_checkpoint(frames_, frames_ > resumed_frames_); });
  return absl::OkStatus();
}

// A bake that fits in memory must not fail because work that only saves time does not.
absl::Status Run::TryOptional(const std::function<absl::Status()>& work) const {
  const std::int64_t peak = memory().peak();
  absl::Status status = CatchExceptions(work);
  if (status == OutOfMemoryError()) plan_.loaded.memory->ClearRefusal(peak);
  return status;
}

// `outline.zst` counts once it is written.
CheckpointKeeper::Written Run::MeasureWritten(LogSize frames, std::int64_t recording_bytes) const {
  const auto size_of = [this](Blob blob) { return SizeOrZero(output_.PathOf(blob)); };
  return {frames, recording_bytes + size_of(Blob::kScene) + size_of(Blob::kMetadata)};
}

// A failure is ignored. If it is the disk's, the next write of frames meets it too.
void Run::KeepCheckpoint(const Simulation& simulation, Writers& writers) {
  if (!keeper_) return;
  TryOptional([&] {
    return keeper_->Consider(simulation, MeasureWritten(writers.frames.log().size(), writers.RecordingBytes()));
  }).IgnoreError();
  Uncharged([this] { plan_.on_keep(keeper_->kept()); });
}

void Run::TrimKeptCheckpoints(Writers& writers) {
  if (!keeper_) return;
  const MemoryScope uncharged(nullptr);
  keeper_->Trim(writers.frames.frames() - 1, MeasureWritten(writers.frames.log().size(), writers.RecordingBytes()));
}

void Run::AddSolveTime(Clock::time_point start) {
  const double seconds = SecondsSince(start);
  solve_seconds_ += seconds;
  metrics_.solve_seconds.Increment(seconds);
}

}  // namespace tumble::server
