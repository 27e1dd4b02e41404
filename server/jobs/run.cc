#include "server/jobs/run.h"

#include <algorithm>
#include <utility>

#include "proto/common/field_error.h"
#include "proto/common/try.h"
#include "proto/convert/convert_scene.h"
#include "server/jobs/errors.h"
#include "server/jobs/readout.h"
#include "server/store/frame_reader.h"

namespace tumble::server {
namespace {

// Waking the readers for each tiny frame would cost more than solving it.
constexpr double kPublishSeconds = 0.002;

// Checkpoints of a large scene are spaced out, so that they take no more than this share of the time.
constexpr double kCheckpointShare = 0.05;

double SecondsSince(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

template <class Work>
auto Uncharged(const Work& work) {
  const MemoryScope scope(nullptr);
  return work();
}

}  // namespace

absl::StatusOr<Scene> ReadScene(const BakeFolder& folder) {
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
  absl::Status status = Guarded([this] {
    const MemoryScope scope(plan_.held.memory.get());
    return SolveAndStore();
  });
  memory().Trim();
  return status;
}

absl::Status Run::SolveAndStore() {
  Ends ends;
  TUMBLE_TRY_ASSIGN(Simulation simulation, Begin(ends));
  simulation.SetThreadStart([account = plan_.held.memory.get()] { ChargeThreadTo(account); });
  memory().Trim();
  generation_ = Uncharged([&] { return plan_.feed->Rewind(ends.frames.frames); });
  if (ends.frames.frames == 0) output_.DiscardAllButScene();
  TUMBLE_TRY(MakeFolder(output_.path(), output_.durability()));
  TUMBLE_TRY_ASSIGN(Writers writers, OpenWriters(ends));

  absl::Status status = Advance(simulation, writers);
  if (!status.ok() && !absl::IsAborted(status)) return status;
  TUMBLE_TRY(Publish(simulation, writers));
  TUMBLE_TRY(Sync(writers));
  if (status.ok()) {
    v1::Summary summary = DescribeEnd(outline_, simulation);
    summary.set_solve_seconds(solve_seconds_);
    summary.set_checksum(checksum_.Hex());
    outline_.summary = std::make_shared<const v1::Summary>(std::move(summary));
  }
  TUMBLE_TRY(WriteOutline(output_, outline_));
  return status;
}

absl::StatusOr<Simulation> Run::Begin(Ends& ends) {
  std::optional<Scene>& held = plan_.held.scene;
  TUMBLE_TRY_ASSIGN(const Scene scene, held ? std::move(*held) : ReadScene(plan_.folder));
  held.reset();
  const std::int64_t peak = memory().peak();
  absl::StatusOr<Simulation> simulation;
  if (absl::Status thrown = Guarded([&] { simulation = Resume(scene, ends); }); !thrown.ok()) simulation = thrown;
  // Starting over gives the same bits, if the checkpoint or a frame before it is damaged, or if it is too large to
  // load.
  if (absl::IsDataLoss(simulation.status()) || absl::IsOutOfRange(memory().Refusal("the checkpoint"))) {
    plan_.held.memory->ForgetRefusal(peak);
    ends = {};
    frames_ = 0;
    solve_seconds_ = 0;
    const Clock::time_point start = Clock::now();
    Result<Simulation> created = Simulation::Create(scene, stop_.get_token());
    TUMBLE_TRY(ToAbslStatus(created.status()));
    AddSolveTime(start);
    simulation = *std::move(created);
  }
  TUMBLE_TRY(simulation.status());
  draft_breaks_ = DraftBreaks(scene);
  outline_.header = std::make_shared<const v1::Header>(DescribeStart(scene, *simulation, plan_.bake));
  return simulation;
}

// Fails with kDataLoss if there is nothing sound to carry on from.
absl::StatusOr<Simulation> Run::Resume(const Scene& scene, Ends& ends) {
  TUMBLE_TRY_ASSIGN(const std::string checkpoint, output_.Read(Blob::kCheckpoint));
  const FrameLayout layout = output_.Layout(plan_.bake);
  TUMBLE_TRY_ASSIGN(FrameReader reader, FrameReader::Open(layout));
  Result<Simulation> simulation = Simulation::Restore(scene, checkpoint, stop_.get_token());
  TUMBLE_TRY(ToAbslStatus(simulation.status()));
  const int frames = simulation->FrameIndex() + 1;
  Checksum checksum;
  for (int frame = 0; frame < frames; ++frame) {
    if (stopped() || pausing_) return absl::CancelledError();
    for (int block = 0; block < layout.BlockCount(); ++block) {
      TUMBLE_TRY_ASSIGN(const std::span<const Matrix> matrices, reader.Read(frame, block));
      checksum.Add(std::as_bytes(matrices));
    }
  }
  if (scene.settings.record.velocities || scene.settings.record.impacts) {
    TUMBLE_TRY_ASSIGN(ExtrasReader extras, ExtrasReader::Open(output_.ExtrasLayout(plan_.bake)));
    TUMBLE_TRY_ASSIGN(ends.extras, extras.Verify(frames));
  }
  checksum_ = std::move(checksum);
  ends.frames = {frames, reader.data_bytes()};
  frames_ = resumed_frames_ = frames;
  checkpoint_bytes_ = SizeOrZero(output_.PathOf(Blob::kCheckpoint));
  Uncharged([&] { plan_.on_resume(frames); });
  return *std::move(simulation);
}

absl::StatusOr<Run::Writers> Run::OpenWriters(const Ends& ends) const {
  TUMBLE_TRY_ASSIGN(FrameWriter frames, FrameWriter::Open(output_.Layout(plan_.bake), ends.frames));
  if (!outline_.header->has_record()) return Writers{std::move(frames)};
  TUMBLE_TRY_ASSIGN(ExtrasWriter extras, ExtrasWriter::Open(output_.ExtrasLayout(plan_.bake), ends.extras));
  return Writers{std::move(frames), std::move(extras)};
}

absl::Status Run::Advance(Simulation& simulation, Writers& writers) {
  Clock::time_point published;
  Clock::time_point saved = Clock::now();
  double seconds_to_save = plan_.checkpoint_seconds;
  while (true) {
    // A checkpoint's own frame is there already.
    if (writers.frames.frames() == simulation.FrameIndex()) TUMBLE_TRY(Append(simulation, writers));
    if (simulation.Done()) return absl::OkStatus();
    if (SecondsSince(published) >= kPublishSeconds) {
      TUMBLE_TRY(Publish(simulation, writers));
      published = Clock::now();
    }
    if (const bool pausing = pausing_; pausing || SecondsSince(saved) >= seconds_to_save) {
      saved = Clock::now();
      TUMBLE_TRY(Checkpoint(simulation, writers));
      if (pausing) return absl::CancelledError();
      if (seconds_to_save > 0)
        seconds_to_save = std::max(plan_.checkpoint_seconds, SecondsSince(saved) / kCheckpointShare);
    }
    const Clock::time_point start = Clock::now();
    simulation.SetThreads(threads_);
    const Status stepped = simulation.StepFrame(stop_.get_token());
    AddSolveTime(start);
    TUMBLE_TRY(ToAbslStatus(stepped));
  }
}

absl::Status Run::Append(const Simulation& simulation, Writers& writers) {
  TUMBLE_TRY(writers.frames.Append(simulation.Matrices()));
  if (writers.extras) TUMBLE_TRY(writers.extras->Append(DescribeExtras(outline_.header->record(), simulation)));
  checksum_.Add(std::as_bytes(simulation.Matrices()));
  metrics_.Add(Count::kFramesSolved);
  return absl::OkStatus();
}

absl::Status Run::Publish(const Simulation& simulation, Writers& writers) {
  FrameWriter& writer = writers.frames;
  TUMBLE_TRY(writer.Flush());
  if (writers.extras) TUMBLE_TRY(writers.extras->Flush());
  const std::int64_t bytes = writer.bytes() + (writers.extras ? writers.extras->bytes() : 0) + checkpoint_bytes_;
  TUMBLE_TRY(Uncharged([&] { return plan_.on_write(bytes); }));
  for (const Break& event : simulation.Breaks().subspan(outline_.breaks.size())) {
    v1::Break& message = outline_.breaks.emplace_back(draft_breaks_[event.joint]);
    message.set_time(event.time);
    message.set_frame(event.frame);
  }
  frames_ = writer.frames();
  Uncharged([&] { plan_.feed->Advance(generation_, writer.frames(), outline_); });
  return absl::OkStatus();
}

absl::Status Run::Sync(Writers& writers) const {
  TUMBLE_TRY(writers.frames.Sync(plan_.folder.durability()));
  return writers.extras ? writers.extras->Sync(plan_.folder.durability()) : absl::OkStatus();
}

// The frames reach the disk first, so that no checkpoint is ever ahead of them.
absl::Status Run::Checkpoint(const Simulation& simulation, Writers& writers) {
  TUMBLE_TRY(Publish(simulation, writers));
  TUMBLE_TRY(Sync(writers));
  const std::int64_t peak = memory().peak();
  absl::Status status = Guarded([&]() -> absl::Status {
    Result<std::string> state = simulation.Save();
    TUMBLE_TRY(ToAbslStatus(state.status()));
    return output_.Write(Blob::kCheckpoint, *state);
  });
  if (status == OutOfMemoryError()) {  // A bake that fits must not fail for a copy of itself.
    plan_.held.memory->ForgetRefusal(peak);
    Uncharged([this] {
      Log(LogLevel::kWarn, "skipped a checkpoint, for which there is no memory (--max-memory)",
          {{"bake", std::to_string(plan_.bake.number)}});
    });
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
  metrics_.Add(Count::kSolveSeconds, seconds);
}

}  // namespace tumble::server
