#include "client/cli/bake_command.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <spdlog/spdlog.h>

#include <iostream>
#include <memory>
#include <utility>

#include "client/cli/interrupt.h"
#include "client/cli/progress_bar.h"
#include "client/cli/report.h"
#include "client/export/outputs.h"
#include "client/load/load_scene.h"
#include "client/sdk/client.h"
#include "server/app/process.h"
#include "server/app/server.h"

namespace tumble::client {
namespace {

// Writes the files, and shows warnings and progress.
class Reporter final : public BakeReceiver {
 public:
  explicit Reporter(Outputs& outputs) : outputs_(outputs) {}

  void ShowWaiting(const std::string& server) { bar_.ShowText(server.empty() ? "Starting" : "Waiting for " + server); }

  absl::Status Begin(const BakeInfo& info) override {
    bar_.Clear();
    for (const std::string& warning : info.warnings) std::cerr << "tumble: warning: " << warning << '\n';
    total_ = info.frame_count;
    return outputs_.Begin(info);
  }

  absl::Status Receive(const Frame& frame) override {
    bar_.ShowFrames(++done_, total_);
    return outputs_.Receive(frame);
  }

 private:
  Outputs& outputs_;
  ProgressBar bar_;
  int done_ = 0;
  int total_ = 0;
};

absl::Status Prefixed(const std::string& prefix, const absl::Status& status) {
  return {status.code(), absl::StrCat(prefix, ": ", status.message())};
}

std::string SceneName(const BakeFlags& flags) { return flags.scene == "-" ? "standard input" : flags.scene; }

absl::StatusOr<BakeOutcome> CallService(const BakeFlags& flags, v1::BakeRequest request, Outputs& outputs,
                                        const std::stop_token& stop) {
  std::unique_ptr<server::Server> embedded;
  absl::StatusOr<std::shared_ptr<grpc::Channel>> channel;
  if (flags.server.empty()) {
    auto started = server::Server::Start({.listen = "", .threads = server::UsableCores()});
    if (!started.ok()) return started.status();
    embedded = *std::move(started);
    channel = embedded->InProcessChannel();
  } else {
    channel = Connect(flags.server);
  }
  if (!channel.ok()) return channel.status();

  Reporter reporter(outputs);
  reporter.ShowWaiting(flags.server);
  absl::StatusOr<BakeOutcome> outcome = Bake(*channel, std::move(request), reporter, stop);
  const ExitStatus exit = ExitStatusOf(outcome.status());
  if (exit == ExitStatus::kBadInput) {
    const bool from_flag = flags.to_time && absl::StartsWith(outcome.status().message(), "settings.to:");
    return Prefixed(from_flag ? "--to" : SceneName(flags), outcome.status());
  }
  if (exit == ExitStatus::kRetry && !flags.server.empty()) return Prefixed("server " + flags.server, outcome.status());
  return outcome;
}

absl::StatusOr<BakeOutcome> BakeToFiles(const BakeFlags& flags) {
  absl::StatusOr<v1::Scene> scene = LoadScene(flags.scene);
  if (!scene.ok()) return Prefixed(SceneName(flags), scene.status());
  v1::BakeRequest request;
  *request.mutable_scene() = *std::move(scene);
  if (flags.to_time) request.mutable_scene()->mutable_settings()->set_to_time(*flags.to_time);
  request.mutable_run()->set_threads(flags.threads);

  const Interrupt interrupt;
  Outputs outputs;
  for (const std::string& path : flags.outputs) {
    if (absl::Status status = outputs.Add(path); !status.ok()) return status;
  }
  absl::StatusOr<BakeOutcome> outcome = CallService(flags, std::move(request), outputs, interrupt.token());
  absl::Status status = outcome.ok() ? outputs.Prepare() : outcome.status();
  if (interrupt.token().stop_requested()) return absl::CancelledError("interrupted; nothing was written");
  if (status.ok()) status = outputs.Commit();
  if (!status.ok()) return status;
  return outcome;
}

}  // namespace

ExitStatus RunBake(const BakeFlags& flags) {
  spdlog::set_level(spdlog::level::off);  // The embedded service's log.
  server::QuietLibraryLogs();
  const absl::StatusOr<BakeOutcome> outcome = BakeToFiles(flags);
  if (!outcome.ok()) {
    std::cerr << "tumble: " << outcome.status().message() << '\n';
    const ExitStatus exit = ExitStatusOf(outcome.status());
    return exit == ExitStatus::kRetry && flags.server.empty() ? ExitStatus::kFailed : exit;
  }
  std::cout << (flags.json ? SummaryJson(*outcome) : SummaryLine(*outcome, flags.outputs)) << '\n' << std::flush;
  if (!std::cout) {
    std::cerr << "tumble: the bake is written, but standard output cannot take its summary\n";
    return ExitStatus::kFailed;
  }
  if (flags.require_settled && !outcome->summary.settled()) {
    std::cerr << "tumble: --require-settled is not met: " << DescribeUnsettled(*outcome) << '\n';
    return ExitStatus::kGateNotMet;
  }
  return ExitStatus::kBaked;
}

}  // namespace tumble::client
