#include "server/jobs/run.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <malloc.h>

#include <algorithm>
#include <utility>

#include "proto/common/try.h"
#include "server/compile/compile.h"
#include "server/compile/solver_status.h"
#include "server/jobs/describe.h"
#include "server/store/frame_reader.h"

namespace tumble::server {
namespace {

// Waking the readers for each tiny frame would cost more than solving it.
constexpr double kPublishSeconds = 0.002;

// Checkpoints of a large scene are spaced out, so that they take no more than this share of the time.
constexpr double kCheckpointShare = 0.05;

double SecondsSince(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

// glibc keeps what a thread frees for that thread, so a large request would go on counting beside its bake.
void ReturnFreedMemory(int bodies) {
  constexpr int kManyBodies = 5000;
  if (bodies >= kManyBodies) malloc_trim(0);
}

absl::StatusOr<Scene> ReadScene(const BakeFolder& folder) {
  TUMBLE_TRY_ASSIGN(const std::string bytes, folder.Read(Blob::kScene));
  v1::Scene message;
  if (!message.ParseFromString(bytes)) return Damaged(folder.PathOf(Blob::kScene));
  return Compile(message);
}

}  // namespace

Run::Run(RunPlan plan, Metrics& metrics)
    : plan_(std::move(plan)), metrics_(metrics), frames_(plan_.bake.frames), solve_seconds_(plan_.bake.solve_seconds) {}

double Run::wall_seconds() const { return plan_.bake.solve_seconds + SecondsSince(start_); }

absl::Status Run::Solve() {
  const absl::Cleanup trim = [this] { ReturnFreedMemory(plan_.bake.body_count); };
  FrameEnd end;
  TUMBLE_TRY_ASSIGN(Simulation simulation, Begin(end));
  ReturnFreedMemory(plan_.bake.body_count);
  generation_ = plan_.feed->Rewind(end.frames);
  if (end.frames == 0) plan_.folder.DiscardAllButScene();
  TUMBLE_TRY_ASSIGN(FrameWriter writer, FrameWriter::Open(plan_.folder.Layout(plan_.bake), end));

  absl::Status status = Advance(simulation, writer);
  if (!status.ok() && !absl::IsAborted(status)) return status;
  TUMBLE_TRY(Publish(simulation, writer));
  TUMBLE_TRY(writer.Sync(plan_.folder.durability()));
  if (status.ok()) {
    v1::Summary summary = DescribeEnd(*outline_.header, simulation);
    summary.set_solve_seconds(solve_seconds_);
    summary.set_checksum(checksum_.Hex());
    outline_.summary = std::make_shared<const v1::Summary>(std::move(summary));
  }
  TUMBLE_TRY(WriteOutline(plan_.folder, outline_));
  return status;
}

absl::StatusOr<Simulation> Run::Begin(FrameEnd& end) {
  TUMBLE_TRY_ASSIGN(const Scene scene, plan_.scene ? std::move(*plan_.scene) : ReadScene(plan_.folder));
  plan_.scene.reset();
  std::optional<Simulation> simulation = Resume(scene, end);
  if (stop_.stop_requested()) return absl::CancelledError();
  if (!simulation) {
    frames_ = 0;
    solve_seconds_ = 0;
    const Clock::time_point start = Clock::now();
    Result<Simulation> created = Simulation::Create(scene, stop_.get_token());
    if (!created.ok()) return ToAbslStatus(created.status());
    AddSolveTime(start);
    simulation = *std::move(created);
  }
  for (const Joint& joint : scene.joints) joint_ids_.push_back(joint.id);
  outline_.header = std::make_shared<const v1::Header>(DescribeStart(scene, *simulation, plan_.bake));
  return *std::move(simulation);
}

// Whatever is wrong with the checkpoint or the frames before it, starting over gives the same bits.
std::optional<Simulation> Run::Resume(const Scene& scene, FrameEnd& end) {
  const absl::StatusOr<std::string> checkpoint = plan_.folder.Read(Blob::kCheckpoint);
  const FrameLayout layout = plan_.folder.Layout(plan_.bake);
  absl::StatusOr<FrameReader> reader = FrameReader::Open(layout);
  if (!checkpoint.ok() || !reader.ok()) return std::nullopt;
  Result<Simulation> simulation = Simulation::Restore(scene, *checkpoint, stop_.get_token());
  if (!simulation.ok()) return std::nullopt;
  const int frames = simulation->FrameIndex() + 1;
  Checksum checksum;
  for (int frame = 0; frame < frames; ++frame) {
    for (int block = 0; block < layout.BlockCount(); ++block) {
      const absl::StatusOr<std::span<const Matrix>> matrices = reader->Read(frame, block);
      if (!matrices.ok() || stop_.stop_requested()) return std::nullopt;
      checksum.Add(std::as_bytes(*matrices));
    }
  }
  checksum_ = std::move(checksum);
  end = {frames, reader->data_bytes()};
  frames_ = frames;
  plan_.on_resume(frames);
  return *std::move(simulation);
}

absl::Status Run::Advance(Simulation& simulation, FrameWriter& writer) {
  Clock::time_point published;
  Clock::time_point saved = Clock::now();
  double seconds_to_save = plan_.checkpoint_seconds;
  while (true) {
    if (writer.frames() == simulation.FrameIndex()) {  // A checkpoint's own frame is there already.
      TUMBLE_TRY(writer.Append(simulation.Matrices()));
      checksum_.Add(std::as_bytes(simulation.Matrices()));
      metrics_.Add(Count::kFramesSolved);
    }
    if (writer.frames() >= static_cast<int>(outline_.header->frame_count())) return absl::OkStatus();
    if (SecondsSince(published) >= kPublishSeconds) {
      TUMBLE_TRY(Publish(simulation, writer));
      published = Clock::now();
    }
    if (const bool pausing = pausing_; pausing || SecondsSince(saved) >= seconds_to_save) {
      saved = Clock::now();
      TUMBLE_TRY(Checkpoint(simulation, writer));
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

absl::Status Run::Publish(const Simulation& simulation, FrameWriter& writer) {
  TUMBLE_TRY(writer.Flush());
  if (plan_.most_bytes > 0 && writer.bytes() > plan_.most_bytes) {
    return absl::OutOfRangeError(absl::StrCat("the bake's first ", writer.frames(),
                                              " frames take more than this server's whole disk quota of ",
                                              plan_.most_bytes, " bytes (--quota)"));
  }
  for (const Break& event : simulation.Breaks().subspan(outline_.breaks.size())) {
    v1::Break& message = outline_.breaks.emplace_back();
    message.set_joint(joint_ids_[event.joint]);
    message.set_time(event.time);
    message.set_frame(event.frame);
  }
  frames_ = writer.frames();
  plan_.feed->Advance(generation_, writer.frames(), outline_);
  return absl::OkStatus();
}

// The frames reach the disk first, so that no checkpoint is ever ahead of them.
absl::Status Run::Checkpoint(const Simulation& simulation, FrameWriter& writer) const {
  TUMBLE_TRY(writer.Sync(plan_.folder.durability()));
  Result<std::string> state = simulation.Save();
  TUMBLE_TRY(ToAbslStatus(state.status()));
  TUMBLE_TRY(plan_.folder.Write(Blob::kCheckpoint, *state));
  plan_.on_checkpoint(writer.frames());
  return absl::OkStatus();
}

void Run::AddSolveTime(Clock::time_point start) {
  const double seconds = SecondsSince(start);
  solve_seconds_ += seconds;
  metrics_.Add(Count::kSolveSeconds, seconds);
}

}  // namespace tumble::server
