#include "client/cli/stream_to_files.h"

#include <absl/strings/str_cat.h>

#include <utility>

#include "client/cli/progress_bar.h"
#include "client/cli/session.h"
#include "client/cli/subject.h"
#include "client/io/outputs.h"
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

  absl::Status End(const BakeInfo& info) override {
    if (done_ < total_) bar_.ShowFrames(done_, done_);
    return outputs_.End(info);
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

v1::StreamOptions StreamOptionsOf(const Flags& flags) {
  v1::StreamOptions options;
  if (flags.first_frame) options.set_first_frame(*flags.first_frame);
  if (flags.last_frame) options.set_last_frame(*flags.last_frame);
  // --json and the gates tell of the whole bake, so they wait for it.
  options.set_allow_partial_summary(flags.last_frame && !flags.json && !flags.gates.Any());
  return options;
}

absl::StatusOr<BakeOutcome> Stream(const Session& session, const Flags& flags, v1::Scene scene, Outputs& outputs,
                                   const std::stop_token& stop) {
  Reporter reporter(outputs, flags);
  if (flags.job.empty()) {
    v1::BakeRequest request;
    *request.mutable_scene() = std::move(scene);
    *request.mutable_run() = RunOptionsOf(flags);
    return session->Bake(std::move(request), reporter, stop);
  }
  v1::StreamJobRequest request;
  request.set_job_id(flags.job);
  *request.mutable_stream() = StreamOptionsOf(flags);
  return session->StreamJob(request, reporter, stop);
}

absl::StatusOr<Subject> FindSubject(const Session& session, const Flags& flags, LoadedScene& loaded,
                                    const std::stop_token& stop) {
  if (flags.job.empty()) return SubjectOf(loaded, RunOptionsOf(flags).label(), flags);
  TUMBLE_TRY_ASSIGN(const v1::Job job, Attribute(session->GetJob(flags.job), flags));
  TUMBLE_TRY_ASSIGN(loaded.scene, Attribute(session->GetScene(flags.job, stop), flags));
  return SubjectOf(loaded, job.label(), flags);
}

// All but the commit.
absl::StatusOr<BakeOutcome> Fill(Outputs& outputs, const Flags& flags, LoadedScene loaded,
                                 const std::stop_token& stop) {
  TUMBLE_TRY_ASSIGN(const Session session, Session::Open(flags));
  Subject subject;
  if (outputs.ShowsShapes() || !flags.source.empty()) {
    TUMBLE_TRY_ASSIGN(subject, FindSubject(session, flags, loaded, stop));
  }
  TUMBLE_TRY_ASSIGN(BakeOutcome outcome,
                    Attribute(Stream(session, flags, std::move(loaded.scene), outputs, stop), flags));
  std::vector<std::string>& warnings = outcome.info.warnings;
  warnings.insert(warnings.begin(), loaded.warnings.begin(), loaded.warnings.end());
  TUMBLE_TRY_ASSIGN(const std::vector<std::string> late_warnings, outputs.Finish(subject, outcome));
  for (const std::string& warning : late_warnings) Warn(warnings.emplace_back(warning));
  return outcome;
}

}  // namespace

absl::StatusOr<BakeOutcome> StreamToFiles(const Flags& flags, LoadedScene loaded, const std::stop_token& stop) {
  Outputs outputs;
  for (const std::string& path : flags.outputs) TUMBLE_TRY(outputs.Add(path));
  if (!flags.velocities_file.empty()) TUMBLE_TRY(outputs.Add(flags.velocities_file, Content::kVelocities));
  if (!flags.impacts_file.empty()) TUMBLE_TRY(outputs.Add(flags.impacts_file, Content::kImpacts));
  absl::StatusOr<BakeOutcome> outcome = Fill(outputs, flags, std::move(loaded), stop);
  if (stop.stop_requested()) return absl::CancelledError("interrupted; nothing was written");
  TUMBLE_TRY(outcome.status());
  TUMBLE_TRY(outputs.Commit());
  return outcome;
}

}  // namespace tumble::client
