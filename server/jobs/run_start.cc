// The part of Run that finds the latest state to start from: its own checkpoint, one that another bake has kept, or
// else the first frame. The result has the same bits in each case.
#include <absl/strings/str_cat.h>

#include "proto/common/field_error.h"
#include "proto/common/try.h"
#include "proto/convert/convert_scene.h"
#include "server/jobs/errors.h"
#include "server/jobs/result_messages.h"
#include "server/jobs/run.h"
#include "server/observe/log.h"
#include "server/store/recording_log.h"

namespace tumble::server {
namespace {

bool HasRecording(const Settings& settings) { return settings.record.velocities || settings.record.impacts; }

// The frames of which the simulation has passed every sample.
int WholeFrames(const Simulation& simulation, const Settings& settings) {
  return (simulation.FrameIndex() + (simulation.Done() ? settings.samples : 1)) / settings.samples;
}

}  // namespace

absl::StatusOr<Scene> ReadStoredScene(const BakeFolder& folder) {
  const absl::StatusOr<std::string> bytes = folder.Read(Blob::kScene);
  if (!absl::IsDataLoss(bytes.status())) TUMBLE_TRY(bytes.status());
  v1::Scene message;
  if (!bytes.ok() || !message.ParseFromString(*bytes))
    return absl::DataLossError("the stored scene is missing or damaged");
  absl::StatusOr<Scene> scene = ConvertScene(message);
  const std::optional<v1::FieldError> error = FieldErrorOf(scene.status());
  if (!error || error->reason() != v1::FIELD_ERROR_REASON_UNKNOWN_FIELD) return scene;
  // During a rolling upgrade, the bake must wait for a server like the one that accepted it.
  return absl::ResourceExhaustedError(
      absl::StrCat("the scene needs a server of a newer release: ", scene.status().message()));
}

absl::StatusOr<Simulation> Run::Start() {
  std::optional<Scene>& loaded = plan_.loaded.scene;
  TUMBLE_TRY_ASSIGN(Scene scene, loaded ? std::move(*loaded) : ReadStoredScene(plan_.folder));
  loaded.reset();
  TUMBLE_TRY_ASSIGN(scene, WithPieces(std::move(scene), stop_.get_token()));
  History history = plan_.repair || plan_.kept_percent == 0 ? History() : DigestHistory(scene);
  TUMBLE_TRY_ASSIGN(Simulation simulation, RestoreOrCreate(scene, history));
  break_templates_ = MakeBreakTemplates(scene);
  metadata_.header = std::make_shared<const v1::Header>(MakeHeader(scene, simulation, plan_.bake));
  clock_ = ClockOf(*metadata_.header);
  if (history.empty()) {
    output_.DiscardKeptCheckpoints();
  } else {
    keeper_.emplace(output_.path(), scene.settings, std::move(history), plan_.kept_percent, simulation.FrameIndex(),
                    MeasureWritten(kept_frames_, kept_recording_.total()));
    Uncharged([this] { plan_.on_keep(keeper_->kept()); });
  }
  return simulation;
}

absl::StatusOr<Simulation> Run::RestoreOrCreate(const Scene& scene, const History& history) {
  const std::vector<ReusableBake> others =
      Aside([&] { return plan_.find_reusable(history, SampleCount(scene.settings) - 1); });
  const int own_frames = plan_.bake.frames;  // 0 also if the catalog lags behind its checkpoint.
  if (others.empty() || own_frames == 0 || others[0].checkpoint.sample / scene.settings.samples < own_frames) {
    const std::int64_t peak = memory().peak();
    absl::StatusOr<Simulation> simulation;
    if (absl::Status thrown = CatchExceptions([&] { simulation = Resume(scene); }); !thrown.ok()) simulation = thrown;
    // Go on if the checkpoint is missing or too large to load, or if it or an earlier frame is damaged.
    if (!absl::IsDataLoss(simulation.status()) && !absl::IsOutOfRange(memory().CheckRefusal("the checkpoint"))) {
      return simulation;
    }
    plan_.loaded.memory->ClearRefusal(peak);
  }
  for (const ReusableBake& other : others) {
    TUMBLE_TRY(StartOver());
    absl::StatusOr<Simulation> simulation;
    const absl::Status status = TryOptional([&] { return (simulation = Reuse(scene, other)).status(); });
    if (status.ok() || absl::IsCancelled(status)) return simulation;
    const MemoryScope uncharged(nullptr);
    Log(LogLevel::kWarn, absl::StrCat("cannot reuse the frames of bake ", other.bake.number, ": ", status.message()),
        {{"bake", std::to_string(plan_.bake.number)}});
  }
  TUMBLE_TRY(StartOver());
  const Clock::time_point start = Clock::now();
  Result<Simulation> created = Simulation::Create(scene, stop_.get_token());
  TUMBLE_TRY(ToAbslStatus(created.status()));
  AddSolveTime(start);
  return *std::move(created);
}

// Withdraws and deletes whatever the bake has written so far.
absl::Status Run::StartOver() {
  if (stopped()) return absl::CancelledError();
  Uncharged([this] { plan_.publisher->Rewind(0); });
  kept_frames_ = kept_recording_ = {};
  checksum_ = Checksum();
  frames_ = reused_frames_ = 0;
  solve_seconds_ = 0;
  output_.DiscardAllButScene();
  return MakeFolder(output_.path(), output_.durability());
}

// Restores the checkpoint, and verifies every frame up to it. Fails with kDataLoss if anything is missing or damaged.
absl::StatusOr<Simulation> Run::Resume(const Scene& scene) {
  TUMBLE_TRY_ASSIGN(const std::string checkpoint, output_.Read(Blob::kCheckpoint));
  Result<Simulation> simulation = Simulation::Restore(scene, checkpoint, stop_.get_token());
  TUMBLE_TRY(ToAbslStatus(simulation.status()));
  const int samples = simulation->FrameIndex() + 1;
  TUMBLE_TRY_ASSIGN(kept_frames_,
                    VerifyFrames(output_.FrameLog(plan_.bake), samples, std::bind_front(&Run::AddStoredBlock, this)));
  if (HasRecording(scene.settings)) {
    TUMBLE_TRY_ASSIGN(LogFiles recording, LogFiles::Open(output_.RecordingLog(plan_.bake)));
    TUMBLE_TRY_ASSIGN(kept_recording_, RecordingReader(std::move(recording)).Verify(samples));
  }
  frames_ = resumed_frames_ = simulation->FrameIndex() / scene.settings.samples + 1;
  reused_frames_ = std::min(plan_.reused_frames, WholeFrames(*simulation, scene.settings));
  checkpoint_bytes_ = SizeOrZero(output_.PathOf(Blob::kCheckpoint));
  Uncharged([&] { plan_.on_resume(frames_, kept_frames_, kept_recording_); });
  return *std::move(simulation);
}

// Restores another bake's checkpoint, and copies all that it has up to there. That bake may be deleted at any moment.
absl::StatusOr<Simulation> Run::Reuse(const Scene& scene, const ReusableBake& other) {
  const int samples = other.checkpoint.sample + 1;
  TUMBLE_TRY_ASSIGN(const BakeFolder source, Aside([&] { return plan_.borrow(other); }));
  TUMBLE_TRY_ASSIGN(LogFiles frames, LogFiles::Open(source.FrameLog(other.bake)));
  std::optional<RecordingReader> recording;
  if (HasRecording(scene.settings)) {
    TUMBLE_TRY_ASSIGN(LogFiles files, LogFiles::Open(source.RecordingLog(other.bake)));
    recording.emplace(std::move(files));
  }
  const Clock::time_point start = Clock::now();
  TUMBLE_TRY_ASSIGN(std::string checkpoint, ReadKept(source.path(), other.checkpoint));
  Result<Simulation> simulation = Simulation::Restore(scene, std::exchange(checkpoint, {}), stop_.get_token());
  TUMBLE_TRY(ToAbslStatus(simulation.status()));
  if (simulation->FrameIndex() + 1 != samples) return Damaged(source.path());
  AddSolveTime(start);
  for (const KeptCheckpoint& kept : ListKept(source.path())) {
    if (kept.sample < samples) CopyKept(source.path(), kept, output_.path()).IgnoreError();
  }

  // This makes room under the quota, perhaps by evicting the other bake, whose open files stay readable.
  frames_ = other.checkpoint.sample / scene.settings.samples + 1;
  TUMBLE_TRY(Uncharged([&] { return plan_.on_write(other.checkpoint.log_bytes); }));
  TUMBLE_TRY_ASSIGN(kept_frames_, CopyFrames(std::move(frames), output_.FrameLog(plan_.bake), samples,
                                             std::bind_front(&Run::AddStoredBlock, this)));
  if (recording) {
    TUMBLE_TRY_ASSIGN(kept_recording_, CopyRecording(*recording, samples));
  }
  resumed_frames_ = frames_;
  reused_frames_ = WholeFrames(*simulation, scene.settings);
  Uncharged([&] { plan_.on_reuse(reused_frames_, other.bake.number); });
  return *std::move(simulation);
}

absl::StatusOr<LogSize> Run::CopyRecording(RecordingReader& from, int samples) const {
  TUMBLE_TRY_ASSIGN(LogWriter log, LogWriter::Open(output_.RecordingLog(plan_.bake), {}));
  for (int sample = 0; sample < samples; ++sample) {
    if (stopped() || pausing_) return absl::CancelledError();
    TUMBLE_TRY_ASSIGN(const std::vector<v1::FrameChunk> parts, from.ReadFrame(sample));
    TUMBLE_TRY(AppendRecording(parts, log));
  }
  TUMBLE_TRY(log.Flush());
  return log.size();
}

absl::Status Run::AddStoredBlock(std::span<const Matrix> matrices) {
  if (stopped() || pausing_) return absl::CancelledError();
  checksum_.Add(std::as_bytes(matrices));
  return absl::OkStatus();
}

}  // namespace tumble::server
