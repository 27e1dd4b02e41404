#include "server/jobs/run.h"

#include "proto/common/field_error.h"
#include "proto/common/samples.h"
#include "proto/common/try.h"
#include "proto/convert/convert_scene.h"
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

// Runs `work` outside the run's memory account, so that the budget cannot interrupt a change to shared state.
template <class Work>
auto Uncharged(const Work& work) {
  const MemoryScope scope(nullptr);
  return work();
}

}  // namespace

absl::StatusOr<Scene> ReadStoredScene(const BakeFolder& folder) {
  TUMBLE_TRY_ASSIGN(const std::string bytes, folder.Read(Blob::kScene));
  v1::Scene message;
  if (!message.ParseFromString(bytes)) return Damaged(folder.PathOf(Blob::kScene));
  return ConvertScene(message);
}

Run::Run(RunPlan plan, Metrics& metrics)
    : plan_(std::move(plan)),
      output_(plan_.repair ? plan_.folder.RepairFolder() : plan_.folder),
      metrics_(metrics),
      frames_(plan_.bake.frames),
      solve_seconds_(plan_.bake.solve_seconds) {}

double Run::wall_seconds() const { return plan_.bake.solve_seconds + SecondsSince(start_); }

absl::Status Run::Solve() {
  absl::Status status = CatchExceptions([this] {
    const MemoryScope scope(plan_.loaded.memory.get());
    return SolveAndStore();
  });
  memory().Trim();
  return status;
}

absl::Status Run::SolveAndStore() {
  TUMBLE_TRY_ASSIGN(Simulation simulation, ResumeOrCreate());
  simulation.SetThreadStart([account = plan_.loaded.memory.get()] { ChargeThreadTo(account); });
  memory().Trim();
  generation_ = Uncharged([this] { return plan_.publisher->Rewind(frames_); });
  if (frames_ == 0) output_.DiscardAllButScene();
  TUMBLE_TRY(MakeFolder(output_.path(), output_.durability()));
  TUMBLE_TRY_ASSIGN(Writers writers, OpenWriters());
  TUMBLE_ASSERT(FramesIn(*metadata_.header, writers.frames.frames()) == frames_);

  absl::Status status = SolveFrames(simulation, writers);
  if (!status.ok() && !absl::IsAborted(status)) return status;
  TUMBLE_TRY(PublishAndSync(simulation, writers));
  if (status.ok()) {
    v1::Summary summary = MakeSummary(metadata_, break_templates_, simulation);
    summary.set_solve_seconds(solve_seconds_);
    summary.set_checksum(checksum_.Hex());
    metadata_.summary = std::make_shared<const v1::Summary>(std::move(summary));
  }
  TUMBLE_TRY(output_.WriteMetadata(metadata_));
  return status;
}

absl::StatusOr<Simulation> Run::ResumeOrCreate() {
  std::optional<Scene>& loaded = plan_.loaded.scene;
  TUMBLE_TRY_ASSIGN(Scene scene, loaded ? std::move(*loaded) : ReadStoredScene(plan_.folder));
  loaded.reset();
  TUMBLE_TRY_ASSIGN(scene, WithPieces(std::move(scene), stop_.get_token()));
  const std::int64_t peak = memory().peak();
  absl::StatusOr<Simulation> simulation;
  if (absl::Status thrown = CatchExceptions([&] { simulation = Resume(scene); }); !thrown.ok()) simulation = thrown;
  // Start from the first frame if the checkpoint is missing or too large to load, or if it or an earlier frame is
  // damaged. The result has the same bits.
  if (absl::IsDataLoss(simulation.status()) || absl::IsOutOfRange(memory().CheckRefusal("the checkpoint"))) {
    plan_.loaded.memory->ClearRefusal(peak);
    kept_frames_ = kept_recording_ = {};
    checksum_ = Checksum();
    frames_ = 0;
    solve_seconds_ = 0;
    const Clock::time_point start = Clock::now();
    Result<Simulation> created = Simulation::Create(scene, stop_.get_token());
    TUMBLE_TRY(ToAbslStatus(created.status()));
    AddSolveTime(start);
    simulation = *std::move(created);
  }
  TUMBLE_TRY(simulation.status());
  break_templates_ = MakeBreakTemplates(scene);
  metadata_.header = std::make_shared<const v1::Header>(MakeHeader(scene, *simulation, plan_.bake));
  clock_ = ClockOf(*metadata_.header);
  return simulation;
}

// Restores the checkpoint, and verifies every frame up to it. Fails with kDataLoss if anything is missing or damaged.
absl::StatusOr<Simulation> Run::Resume(const Scene& scene) {
  TUMBLE_TRY_ASSIGN(const std::string checkpoint, output_.Read(Blob::kCheckpoint));
  const LogLayout layout = output_.FrameLog(plan_.bake);
  TUMBLE_TRY_ASSIGN(LogFiles files, LogFiles::Open(layout));
  FrameReader reader(std::move(files));
  Result<Simulation> simulation = Simulation::Restore(scene, checkpoint, stop_.get_token());
  TUMBLE_TRY(ToAbslStatus(simulation.status()));
  const int frames = simulation->FrameIndex() + 1;
  for (int frame = 0; frame < frames; ++frame) {
    if (stopped() || pausing_) return absl::CancelledError();
    for (int block = 0; block < layout.BlockCount(); ++block) {
      TUMBLE_TRY_ASSIGN(const std::span<const Matrix> matrices, reader.Read(frame, block));
      checksum_.Add(std::as_bytes(matrices));
    }
  }
  if (scene.settings.record.velocities || scene.settings.record.impacts) {
    TUMBLE_TRY_ASSIGN(LogFiles recording, LogFiles::Open(output_.RecordingLog(plan_.bake)));
    TUMBLE_TRY_ASSIGN(kept_recording_, RecordingReader(std::move(recording)).Verify(frames));
  }
  kept_frames_ = reader.size_read();
  frames_ = resumed_frames_ = simulation->FrameIndex() / scene.settings.samples + 1;
  checkpoint_bytes_ = SizeOrZero(output_.PathOf(Blob::kCheckpoint));
  Uncharged([&] { plan_.on_resume(frames_); });
  return *std::move(simulation);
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
    if (SecondsSince(published_at) >= kPublishSeconds) {
      TUMBLE_TRY(Publish(simulation, writers));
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
  const std::int64_t log_bytes =
      writers.frames.log().size().total() + (writers.recording ? writers.recording->size().total() : 0);
  TUMBLE_TRY(Uncharged([&] { return plan_.on_write(log_bytes + checkpoint_bytes_); }));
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
  const std::int64_t peak = memory().peak();
  absl::Status status = CatchExceptions([&]() -> absl::Status {
    Result<std::string> state = simulation.Save();
    TUMBLE_TRY(ToAbslStatus(state.status()));
    return output_.Write(Blob::kCheckpoint, *state);
  });
  if (status == OutOfMemoryError()) {  // A bake that fits in memory must not fail because its checkpoint does not.
    plan_.loaded.memory->ClearRefusal(peak);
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

void Run::AddSolveTime(Clock::time_point start) {
  const double seconds = SecondsSince(start);
  solve_seconds_ += seconds;
  metrics_.solve_seconds.Increment(seconds);
}

}  // namespace tumble::server
