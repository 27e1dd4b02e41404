#include "client/cli/session.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "client/cli/batch/sweep.h"
#include "client/io/scene/locate_field.h"
#include "proto/common/field_error.h"
#include "proto/common/try.h"
#include "proto/common/wire.h"
#include "server/app/machine.h"
#include "server/app/server.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

absl::Status Prefixed(const std::string& prefix, const absl::Status& status, const char* suffix = "") {
  return {status.code(), absl::StrCat(prefix, ": ", status.message(), suffix)};
}

std::string SceneName(const Flags& flags) { return flags.scene == "-" ? "standard input" : flags.scene; }

// The file's line would mislead for a value that --vary gave.
bool IsVaried(const std::string& path, const Flags& flags) {
  return std::ranges::any_of(flags.batch.sweeps, [&path](const std::string& text) {
    const absl::StatusOr<Sweep> sweep = Sweep::Parse(text);
    return sweep.ok() && absl::StrContains(path + "[", "." + NameOf(sweep->path.field()) + "[");
  });
}

// The flag that replaced this field of the scene, or null.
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

std::string DefaultLabel(const Flags& flags) {
  return flags.scene == "-" ? "" : LabelFor(std::filesystem::path(flags.scene).filename());
}

}  // namespace

struct Session::Embedded {
  server::Metrics metrics;
  std::unique_ptr<server::Server> server;
};

Session::Session(std::shared_ptr<Embedded> embedded, Connection connection)
    : embedded_(std::move(embedded)), client_(std::move(connection)) {}

absl::StatusOr<Session> Session::Open(const Flags& flags) {
  if (!flags.connect.server.empty()) {
    TUMBLE_TRY_ASSIGN(Connection connection, Connect(flags.connect));
    return Session(nullptr, std::move(connection));
  }
  const server::JobOptions jobs = {.threads = server::UsableCores(),
                                   .checkpoint_seconds = std::numeric_limits<double>::infinity(),
                                   .limits = server::Limits::None()};
  const auto embedded = std::make_shared<Embedded>();
  TUMBLE_TRY_ASSIGN(embedded->server, server::Server::Start({.jobs = jobs}, embedded->metrics));
  return Session(embedded, {embedded->server->InProcessChannel()});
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
  run.set_label(flags.label.value_or(DefaultLabel(flags)));
  return run;
}

absl::Status Attribute(const absl::Status& status, const Flags& flags) {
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

ExitStatus ExitStatusOf(const absl::Status& status, const Flags& flags) {
  const ExitStatus exit = ExitStatusOf(status);
  return exit == ExitStatus::kRetry && flags.connect.server.empty() ? ExitStatus::kFailed : exit;
}

ExitStatus Conclude(const absl::StatusOr<std::string>& text, const Flags& flags) {
  if (!text.ok()) {
    Say(std::string(text.status().message()));
    return ExitStatusOf(text.status(), flags);
  }
  if (std::cout << EscapeControls(*text) << '\n' << std::flush) return ExitStatus::kDone;
  Say("the work is done, but standard output cannot take its report");
  return ExitStatus::kFailed;
}

void Say(const std::string& news) { std::cerr << "tumble: " + EscapeControls(news) + '\n'; }

void Warn(const std::string& warning) { Say("warning: " + warning); }

}  // namespace tumble::client
