// The commands that write frames to files.
#include <absl/strings/str_cat.h>

#include <functional>
#include <iostream>
#include <utility>

#include "client/cli/commands.h"
#include "client/cli/interrupt.h"
#include "client/cli/progress_bar.h"
#include "client/cli/report.h"
#include "client/cli/session.h"
#include "client/export/outputs.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

// Writes the files, and shows warnings and progress.
class Reporter final : public BakeReceiver {
 public:
  Reporter(Outputs& outputs, const Flags& flags) : outputs_(outputs), bar_(flags.progress) {
    const std::string& server = flags.connect.server;
    bar_.ShowText(server.empty() ? "Starting" : "Waiting for " + server);
  }

  absl::Status Begin(const BakeInfo& info) override {
    bar_.Clear();
    for (const std::string& warning : info.warnings) Warn(warning);
    total_ = info.frame_count;
    return outputs_.Begin(info);
  }

  absl::Status Receive(const Frame& frame) override {
    bar_.ShowFrames(++done_, total_);
    return outputs_.Receive(frame);
  }

  void NoteDrop(const absl::Status& cause) override {
    bar_.Clear();
    Warn(absl::StrCat("reconnecting after ", done_, " frames: ", cause.message()));
  }

 private:
  Outputs& outputs_;
  ProgressBar bar_;
  int done_ = 0;
  int total_ = 0;
};

using Stream = std::function<absl::StatusOr<BakeOutcome>(const Session&, BakeReceiver&, const std::stop_token&)>;

v1::StreamOptions StreamOptionsOf(const Flags& flags) {
  v1::StreamOptions options;
  if (flags.first_frame) options.set_first_frame(*flags.first_frame);
  if (flags.last_frame) options.set_last_frame(*flags.last_frame);
  // --json and --require-settled tell of the whole bake, so they wait for it.
  options.set_allow_partial_summary(flags.last_frame && !flags.json && !flags.require_settled);
  return options;
}

absl::StatusOr<BakeOutcome> Receive(const Flags& flags, const Stream& stream, Outputs& outputs,
                                    const std::stop_token& stop) {
  TUMBLE_TRY_ASSIGN(const Session session, Session::Open(flags));
  Reporter reporter(outputs, flags);
  return Attribute(stream(session, reporter, stop), flags);
}

absl::StatusOr<BakeOutcome> StreamToFiles(const Flags& flags, const Stream& stream) {
  const Interrupt interrupt;
  Outputs outputs;
  for (const std::string& path : flags.outputs) TUMBLE_TRY(outputs.Add(path));
  absl::StatusOr<BakeOutcome> outcome = Receive(flags, stream, outputs, interrupt.token());
  const absl::Status status = outcome.ok() ? outputs.Prepare() : outcome.status();
  if (interrupt.token().stop_requested()) return absl::CancelledError("interrupted; nothing was written");
  TUMBLE_TRY(status);
  TUMBLE_TRY(outputs.Commit());
  return outcome;
}

ExitStatus Report(const absl::StatusOr<BakeOutcome>& outcome, const Flags& flags) {
  if (!outcome.ok()) return Conclude(outcome.status(), flags);
  const ExitStatus exit = Conclude(
      flags.json ? SummaryJson(*outcome, !flags.job.empty()) : SummaryLine(*outcome, flags.outputs, !flags.job.empty()),
      flags);
  if (exit != ExitStatus::kDone || !flags.require_settled || outcome->summary.settled()) return exit;
  std::cerr << "tumble: --require-settled is not met: " << DescribeUnsettled(*outcome) << '\n';
  return ExitStatus::kGateNotMet;
}

}  // namespace

ExitStatus RunBake(const Flags& flags) {
  absl::StatusOr<v1::Scene> scene = ReadScene(flags);
  if (!scene.ok()) return Conclude(scene.status(), flags);
  v1::BakeRequest request;
  *request.mutable_scene() = *std::move(scene);
  *request.mutable_run() = RunOptionsOf(flags);
  const Stream stream = [&request](const Session& session, BakeReceiver& receiver, const std::stop_token& stop) {
    return session->Bake(std::move(request), receiver, stop);
  };
  return Report(StreamToFiles(flags, stream), flags);
}

ExitStatus RunFetch(const Flags& flags) {
  v1::StreamJobRequest request;
  request.set_job_id(flags.job);
  *request.mutable_stream() = StreamOptionsOf(flags);
  const Stream stream = [&request](const Session& session, BakeReceiver& receiver, const std::stop_token& stop) {
    return session->StreamJob(request, receiver, stop);
  };
  return Report(StreamToFiles(flags, stream), flags);
}

}  // namespace tumble::client
