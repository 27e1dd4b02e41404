// `tumble bake` and `tumble fetch`, which stream frames to files.
#include <absl/strings/str_cat.h>

#include <functional>
#include <utility>

#include "client/cli/backend.h"
#include "client/cli/bake_input.h"
#include "client/cli/commands.h"
#include "client/cli/common.h"
#include "client/cli/progress_bar.h"
#include "client/cli/report.h"
#include "client/cli/take.h"
#include "client/io/outputs.h"
#include "client/io/pieces.h"
#include "proto/common/try.h"
#include "solver/scene/derived.h"

namespace tumble::client {
namespace {

// Is called once the server has accepted the scene, before the first frame.
using OnBegin = std::function<absl::Status(const BakeInfo&)>;

// Passes the bake on to the output files, and shows warnings and progress.
class ProgressReporter final : public BakeReceiver {
 public:
  ProgressReporter(Outputs& outputs, const Flags& flags, ProgressBar& bar, OnBegin on_begin)
      : outputs_(outputs), flags_(flags), bar_(bar), on_begin_(std::move(on_begin)) {
    const std::string& server = flags.connect.server;
    bar_.ShowWaiting(server.empty() ? "Starting" : "Waiting for " + server);
  }
  ProgressReporter(const ProgressReporter&) = delete;
  ProgressReporter& operator=(const ProgressReporter&) = delete;
  ~ProgressReporter() override { bar_.DropFrames(total_ - done_, true); }

  absl::Status Begin(const BakeInfo& info) override {
    for (const std::string& warning : info.warnings) Warn(flags_.subject + warning);
    total_ = info.frame_count;
    bar_.BeginBake(total_);
    TUMBLE_TRY(on_begin_(info));
    return outputs_.Begin(info);
  }

  absl::Status Receive(const Frame& frame) override {
    if (frame.sample == 0) {
      ++done_;
      bar_.AddFrame();
    }
    return outputs_.Receive(frame);
  }

  absl::Status End(const BakeInfo& info) override {
    bar_.DropFrames(std::exchange(total_, done_) - done_, false);
    return outputs_.End(info);
  }

  void OnStreamDropped(const absl::Status& cause) override {
    Warn(absl::StrCat(flags_.subject, "reconnecting after ", done_, " frames: ", cause.message()));
  }

 private:
  Outputs& outputs_;
  const Flags& flags_;
  ProgressBar& bar_;
  OnBegin on_begin_;
  int done_ = 0;
  int total_ = 0;
};

v1::StreamOptions StreamOptionsOf(const Flags& flags) {
  v1::StreamOptions options;
  if (flags.first_frame) options.set_first_frame(*flags.first_frame);
  if (flags.last_frame) options.set_last_frame(*flags.last_frame);
  // --json and the gates describe the whole bake, so they wait for it to finish.
  options.set_allow_partial_summary(flags.last_frame && !flags.json && !flags.gates.Any());
  return options;
}

// It uses up the scene, except with a cache, after whose failure the scene is needed again.
absl::StatusOr<BakeOutcome> Stream(const Client& client, Cache* cache, const Flags& flags, v1::Scene& scene,
                                   BakeReceiver& reporter, const std::stop_token& stop) {
  if (cache != nullptr) {
    v1::SubmitJobRequest request;
    request.mutable_scene()->Swap(&scene);
    *request.mutable_run() = RunOptionsOf(flags);
    absl::StatusOr<BakeOutcome> outcome = cache->Bake(request, reporter, stop);
    request.mutable_scene()->Swap(&scene);
    return outcome;
  }
  if (flags.job.empty()) {
    v1::BakeRequest request;
    *request.mutable_scene() = std::move(scene);
    *request.mutable_run() = RunOptionsOf(flags);
    return client.Bake(std::move(request), reporter, stop);
  }
  v1::StreamJobRequest request;
  request.set_job_id(flags.job);
  *request.mutable_stream() = StreamOptionsOf(flags);
  return client.StreamJob(request, reporter, stop);
}

// Writes the outputs, but does not commit them.
absl::StatusOr<BakeOutcome> WriteOutputs(Outputs& outputs, Backend& backend, Cache* cache, const Flags& flags,
                                         LoadedScene& loaded, ProgressBar& bar, const std::stop_token& stop) {
  TUMBLE_TRY_ASSIGN(const Client client, cache != nullptr ? cache->client() : backend.OpenServer());
  BakeInput input;
  if (outputs.NeedsShapes() || !flags.source.empty()) {
    TUMBLE_TRY_ASSIGN(input, GatherBakeInput(client, flags, outputs, loaded, stop));
  }
  // Cutting waits for the server, which refuses too many pieces much sooner than they could be cut.
  const auto cut = [&](const BakeInfo& info) -> absl::Status {
    if (!outputs.NeedsShapes()) return absl::OkStatus();
    TUMBLE_TRY(CutPieces(input, stop));
    if (input.fractured.empty() || OutputIds(input.scene) == info.ids) return absl::OkStatus();
    return absl::FailedPreconditionError(
        "the bake's pieces were cut by another solver revision; use that release of tumble to write their meshes");
  };
  ProgressReporter reporter(outputs, flags, bar, cut);
  TUMBLE_TRY_ASSIGN(BakeOutcome outcome,
                    AddErrorSource(Stream(client, cache, flags, loaded.scene, reporter, stop), flags));
  if (cache == nullptr) outcome.header.clear_job_id();
  std::vector<std::string>& warnings = outcome.info.warnings;
  warnings.insert(warnings.begin(), loaded.warnings.begin(), loaded.warnings.end());
  // These warnings are known last but listed first, because Blender's panel and the like show only the first few.
  const std::vector<std::string> findings = ReportWarnings(outcome.summary.report());
  for (const std::string& warning : findings) Warn(flags.subject + warning);
  warnings.insert(warnings.begin(), findings.begin(), findings.end());
  TUMBLE_TRY_ASSIGN(const std::vector<std::string> late_warnings, outputs.Finish(input, outcome));
  for (const std::string& warning : late_warnings) Warn(flags.subject + warnings.emplace_back(warning));
  return outcome;
}

absl::StatusOr<BakeOutcome> WriteFiles(Backend& backend, Cache* cache, const Flags& flags, LoadedScene& loaded,
                                       ProgressBar& bar, const std::stop_token& stop) {
  Outputs outputs;
  for (const std::string& path : flags.outputs) TUMBLE_TRY(outputs.Add(path));
  if (!flags.velocities_file.empty()) TUMBLE_TRY(outputs.Add(flags.velocities_file, Content::kVelocities));
  if (!flags.impacts_file.empty()) TUMBLE_TRY(outputs.Add(flags.impacts_file, Content::kImpacts));
  if (!flags.breaks_file.empty()) TUMBLE_TRY(outputs.Add(flags.breaks_file, Content::kBreaks));
  if (!flags.in_betweens_file.empty()) TUMBLE_TRY(outputs.Add(flags.in_betweens_file, Content::kInBetweens));
  absl::StatusOr<BakeOutcome> outcome = WriteOutputs(outputs, backend, cache, flags, loaded, bar, stop);
  if (stop.stop_requested()) return absl::CancelledError("interrupted; nothing was written");
  TUMBLE_TRY(outcome.status());
  TUMBLE_TRY(outputs.Commit());
  return outcome;
}

absl::StatusOr<BakeOutcome> StreamUntilInterrupted(const Flags& flags, LoadedScene loaded) {
  const InterruptHandler interrupt;
  Backend backend(flags);
  TUMBLE_TRY(Take(backend).Keep(flags, loaded, interrupt.token()));
  ProgressBar bar(flags.progress);
  return StreamToFiles(backend, flags, std::move(loaded), bar, interrupt.token());
}

// Writes the files, and then prints the summary and any failed gates.
ExitStatus StreamAndReport(const Flags& flags, LoadedScene loaded) {
  const absl::StatusOr<BakeOutcome> outcome = StreamUntilInterrupted(flags, std::move(loaded));
  if (!outcome.ok()) return PrintResult(outcome.status(), flags);
  const bool fetched = !flags.job.empty();
  const std::string text = flags.json ? SummaryJson(*outcome, fetched) : SummaryText(*outcome, flags.outputs, fetched);
  const ExitStatus exit = PrintResult(text, flags);
  if (exit != ExitStatus::kDone) return exit;
  const v1::Summary& summary = outcome->summary;
  const std::vector<std::string> unmet =
      UnmetGates(flags.gates, summary.settled(), summary.has_report() ? &summary.report() : nullptr);
  for (const std::string& gate : unmet) PrintMessage(gate);
  return unmet.empty() ? ExitStatus::kDone : ExitStatus::kGateNotMet;
}

}  // namespace

absl::StatusOr<BakeOutcome> StreamToFiles(Backend& backend, const Flags& flags, LoadedScene loaded, ProgressBar& bar,
                                          const std::stop_token& stop) {
  if (Cache* cache = backend.CacheIfUsable()) {
    absl::StatusOr<BakeOutcome> outcome = WriteFiles(backend, cache, flags, loaded, bar, stop);
    if (!Cache::IsToBlame(outcome.status())) return outcome;
    Warn(absl::StrCat(flags.subject, "baking again without the cache: ", outcome.status().message()));
  }
  return WriteFiles(backend, nullptr, flags, loaded, bar, stop);
}

ExitStatus RunBake(const Flags& flags) {
  absl::StatusOr<LoadedScene> loaded = ReadScene(flags);
  if (!loaded.ok()) return PrintResult(loaded.status(), flags);
  // Asking for a file of velocities or impacts turns on their recording.
  if (!flags.velocities_file.empty()) loaded->scene.mutable_settings()->mutable_record()->set_velocities(true);
  if (!flags.impacts_file.empty()) loaded->scene.mutable_settings()->mutable_record()->set_impacts(true);
  return StreamAndReport(flags, *std::move(loaded));
}

ExitStatus RunFetch(const Flags& flags) { return StreamAndReport(flags, {}); }

}  // namespace tumble::client
