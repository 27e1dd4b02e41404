#include "client/cli/common.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "client/cli/batch/sweep.h"
#include "client/io/scene/scene_files.h"
#include "proto/common/field_error.h"
#include "proto/common/try.h"
#include "proto/common/wire.h"
#include "server/app/machine.h"
#include "server/app/process.h"
#include "server/app/server.h"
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

absl::StatusOr<Client> OpenClient(const Flags& flags) {
  if (!flags.connect.server.empty()) {
    TUMBLE_TRY_ASSIGN(Connection connection, Connect(flags.connect));
    return Client(std::move(connection));
  }
  struct Embedded {
    server::Metrics metrics;
    std::unique_ptr<server::Server> server;
  };
  const server::JobOptions jobs = {.threads = server::UsableCores(),
                                   .checkpoint_seconds = std::numeric_limits<double>::infinity(),
                                   .limits = server::Limits::None()};
  const auto embedded = std::make_shared<Embedded>();
  TUMBLE_TRY_ASSIGN(embedded->server, server::Server::Start({.jobs = jobs}, embedded->metrics));
  return Client({.embedded_server = embedded, .channel = embedded->server->InProcessChannel()});
}

absl::StatusOr<LoadedScene> ReadScene(const Flags& flags) {
  absl::StatusOr<LoadedScene> loaded = LoadScene(flags.scene, flags.load);
  if (!loaded.ok()) return Prefixed(SceneName(flags), loaded.status());
  flags.scene_text = loaded->text;
  for (const std::string& warning : loaded->warnings) Warn(warning);
  return loaded;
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

void PrintMessage(const std::string& message) { std::cerr << "tumble: " + EscapeControls(message) + '\n'; }

void Warn(const std::string& warning) { PrintMessage("warning: " + warning); }

}  // namespace tumble::client
