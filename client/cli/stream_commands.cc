// The commands that write frames to files.
#include <utility>

#include "client/cli/commands.h"
#include "client/cli/interrupt.h"
#include "client/cli/report.h"
#include "client/cli/session.h"
#include "client/cli/stream_to_files.h"

namespace tumble::client {
namespace {

absl::StatusOr<BakeOutcome> StreamUntilInterrupted(const Flags& flags, LoadedScene loaded) {
  const Interrupt interrupt;
  return StreamToFiles(flags, std::move(loaded), interrupt.token());
}

ExitStatus Judge(const absl::StatusOr<BakeOutcome>& outcome, const Flags& flags) {
  if (!outcome.ok()) return Conclude(outcome.status(), flags);
  const ExitStatus exit = Conclude(
      flags.json ? SummaryJson(*outcome, !flags.job.empty()) : SummaryText(*outcome, flags.outputs, !flags.job.empty()),
      flags);
  if (exit != ExitStatus::kDone) return exit;
  const v1::Summary& summary = outcome->summary;
  const std::vector<std::string> unmet =
      UnmetGates(flags.gates, summary.settled(), summary.has_report() ? &summary.report() : nullptr);
  for (const std::string& gate : unmet) Say(gate);
  return unmet.empty() ? ExitStatus::kDone : ExitStatus::kGateNotMet;
}

}  // namespace

ExitStatus RunBake(const Flags& flags) {
  absl::StatusOr<LoadedScene> loaded = ReadScene(flags);
  if (!loaded.ok()) return Conclude(loaded.status(), flags);
  // A file for them asks for them.
  if (!flags.velocities_file.empty()) loaded->scene.mutable_settings()->mutable_record()->set_velocities(true);
  if (!flags.impacts_file.empty()) loaded->scene.mutable_settings()->mutable_record()->set_impacts(true);
  return Judge(StreamUntilInterrupted(flags, *std::move(loaded)), flags);
}

ExitStatus RunFetch(const Flags& flags) { return Judge(StreamUntilInterrupted(flags, {}), flags); }

}  // namespace tumble::client
