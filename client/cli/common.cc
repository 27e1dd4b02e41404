#include "client/cli/common.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>
#include <utility>

#include "client/cli/batch/sweep.h"
#include "client/cli/progress_bar.h"
#include "client/io/scene/scene_files.h"
#include "proto/common/field_error.h"
#include "proto/common/try.h"
#include "proto/common/wire.h"
#include "proto/convert/convert_scene.h"
#include "server/app/process.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

absl::Status Prefixed(const std::string& prefix, const absl::Status& status, const char* suffix = "") {
  return {status.code(), absl::StrCat(prefix, ": ", status.message(), suffix)};
}

std::string SceneName(const Flags& flags) { return flags.scene == "-" ? "standard input" : flags.scene; }

// Whether --vary set this field. If so, the line in the file has a different value, and would be misleading.
bool IsVaried(const std::string& path, const Flags& flags) {
  return std::ranges::any_of(flags.batch.sweeps, [&path](const std::string& text) {
    const absl::StatusOr<Sweep> sweep = Sweep::Parse(text);
    return sweep.ok() && absl::StrContains(path + "[", "." + NameOf(sweep->field()) + "[");
  });
}

// Returns the flag that overrode this field of the scene, or null.
const char* FlagThatSet(const std::string& path, const LoadOptions& load) {
  if (load.to_time && path == "scene.settings.to") return "--to";
  if (load.fps && path == "scene.settings.fps") return "--fps";
  if (load.substeps && path == "scene.settings.substeps") return "--substeps";
  return load.ground && path == "scene.settings.ground.height" ? "--ground" : nullptr;
}

absl::Status InSceneFile(const absl::Status& status, const v1::FieldError& error, const Flags& flags) {
  if (const char* flag = FlagThatSet(error.field(), flags.load)) return Prefixed(flag, status);
  std::string message(status.message());
  if (flags.scene_text != nullptr && !IsVaried(error.field(), flags)) {
    message = WithLine(*flags.scene_text, error, message);
  }
  return Prefixed(SceneName(flags), {status.code(), message});
}

}  // namespace

InterruptHandler::InterruptHandler() {
  server::CaptureSignals();
  waiter_ = std::thread([this] {
    while (!server::WaitForStopSignal(std::chrono::hours(1))) {
    }
    stop_.request_stop();
  });
}

InterruptHandler::~InterruptHandler() {
  pthread_kill(waiter_.native_handle(), SIGINT);  // Wakes the thread, so that it ends.
  waiter_.join();
  server::ReleaseSignals();
}

absl::StatusOr<JobList> NewestJobs(const Client& client, v1::JobState state, int limit) {
  v1::ListJobsRequest request;
  request.set_state(state);
  JobList list;
  do {
    request.set_page_size(limit == 0 ? UINT32_MAX : limit - list.jobs.size());
    TUMBLE_TRY_ASSIGN(const v1::ListJobsResponse page, client.ListJobs(request));
    list.jobs.insert(list.jobs.end(), page.jobs().begin(), page.jobs().end());
    request.set_page_token(page.next_page_token());
    list.has_older = !page.next_page_token().empty();
  } while (list.has_older && (limit == 0 || std::ssize(list.jobs) < limit));
  return list;
}

absl::StatusOr<LoadedScene> ReadScene(const Flags& flags) {
  absl::StatusOr<LoadedScene> loaded = LoadScene(flags.scene, flags.load);
  if (!loaded.ok()) return Prefixed(SceneName(flags), loaded.status());
  flags.scene_text = loaded->text;
  for (const std::string& warning : loaded->warnings) Warn(warning);
  return loaded;
}

absl::StatusOr<Scene> ConvertWithoutReplays(v1::Scene& message) {
  google::protobuf::RepeatedPtrField<v1::Replay> replays;  // They can be far too large to copy.
  replays.Swap(message.mutable_replays());
  v1::Scene copy = message;
  replays.Swap(message.mutable_replays());
  copy.DiscardUnknownFields();
  copy.clear_solver_revision();
  return ConvertScene(copy);
}

std::string LabelFor(const std::string& file_name) {
  return nlohmann::json::parse(nlohmann::json(file_name).dump(-1, ' ', false, nlohmann::json::error_handler_t::ignore));
}

v1::RunOptions RunOptionsOf(const Flags& flags) {
  v1::RunOptions run;
  run.set_threads(flags.threads);
  run.set_priority(flags.priority);
  run.set_label(
      flags.label.value_or(flags.scene == "-" ? "" : LabelFor(std::filesystem::path(flags.scene).filename())));
  return run;
}

absl::Status AddErrorSource(const absl::Status& status, const Flags& flags) {
  const std::optional<v1::FieldError> error = FieldErrorOf(status);
  const bool about_scene = error ? error->field().starts_with("scene") : absl::IsInvalidArgument(status);
  if (about_scene && !flags.scene.empty()) return InSceneFile(status, error.value_or(v1::FieldError()), flags);
  const std::string server = "server " + flags.connect.server;
  if (absl::IsUnauthenticated(status)) {
    return Prefixed(server, status,
                    status.message() == kNeedsToken         ? "; give --token-file"
                    : status.message() == kNeedsCertificate ? "; give --tls-cert and --tls-key"
                                                            : "");
  }
  return ExitStatusOf(status) == ExitStatus::kRetry && !flags.connect.server.empty() ? Prefixed(server, status)
                                                                                     : status;
}

ExitStatus ExitStatusOf(const absl::Status& status) {
  if (status.ok()) return ExitStatus::kDone;
  if (absl::IsUnavailable(status) || absl::IsResourceExhausted(status)) return ExitStatus::kRetry;
  const bool bad_input = absl::IsInvalidArgument(status) || absl::IsOutOfRange(status) || absl::IsAlreadyExists(status);
  return bad_input ? ExitStatus::kBadInput : ExitStatus::kFailed;
}

ExitStatus ExitStatusOf(const absl::Status& status, const Flags& flags) {
  const ExitStatus exit = ExitStatusOf(status);
  return exit == ExitStatus::kRetry && flags.connect.server.empty() ? ExitStatus::kFailed : exit;
}

ExitStatus PrintResult(const absl::StatusOr<std::string>& text, const Flags& flags) {
  if (!text.ok()) {
    PrintMessage(std::string(text.status().message()));
    return ExitStatusOf(text.status(), flags);
  }
  if (std::cout << EscapeControls(*text) << '\n' << std::flush) return ExitStatus::kDone;
  PrintMessage("the work is done, but its result could not be written to standard output");
  return ExitStatus::kFailed;
}

void PrintMessage(const std::string& message) {
  ProgressBar::Clear();
  std::cerr << "tumble: " + EscapeControls(message) + '\n';
}

void Warn(const std::string& warning) { PrintMessage("warning: " + warning); }

}  // namespace tumble::client
