#include <absl/strings/str_cat.h>
#include <prometheus/exposer.h>

#include <cstdlib>
#include <iostream>
#include <utility>

#include "proto/common/try.h"
#include "server/app/process.h"
#include "server/farm/import.h"
#include "server/main/flags.h"
#include "tumble/simulation.h"

namespace tumble::server {
namespace {

absl::StatusOr<std::unique_ptr<prometheus::Exposer>> ServeMetrics(const Flags& flags, const Metrics& metrics) {
  if (flags.metrics_listen.empty()) return nullptr;
  TUMBLE_TRY_ASSIGN(Address address, ParseListenAddress(flags.metrics_listen));
  if (!address.IsLoopback() && !flags.public_metrics) {
    return absl::InvalidArgumentError(flags.metrics_listen +
                                      " is not a loopback address, and metrics are served without TLS or "
                                      "authentication; add --public-metrics to allow that");
  }
  std::unique_ptr<prometheus::Exposer> exposer;
  try {
    exposer = std::make_unique<prometheus::Exposer>(address.ToString());
  } catch (const std::runtime_error&) {
    return CannotListen(flags.metrics_listen);
  }
  exposer->RegisterCollectable(metrics.registry);
  address.port = exposer->GetListeningPorts().front();
  Log(LogLevel::kInfo, "serving metrics", {{"url", "http://" + address.ToString() + "/metrics"}});
  return exposer;
}

// A farm's parts may all be starting at once.
absl::StatusOr<Farm> OpenFarmWhenUp(const FarmOptions& options) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(30);
  for (absl::Status reported;;) {
    absl::StatusOr<Farm> farm = Farm::Open(options);
    if (!IsOutage(farm) || Clock::now() >= deadline) return farm;
    if (std::exchange(reported, farm.status()) != farm.status())
      Log(LogLevel::kWarn, absl::StrCat("waiting, because ", reported.message()));
    if (WaitForStopSignal(std::chrono::milliseconds(500))) return absl::CancelledError();
  }
}

// Returns at a stop signal, or after `idle_seconds` without work. Meanwhile it reloads the credentials, counts the
// dropped log lines, and logs their number once the log is being read again.
void AwaitStop(Server& server, double idle_seconds, Metrics& metrics) {
  std::int64_t counted = 0;
  std::int64_t reported = 0;
  Clock::time_point busy_at = Clock::now();
  while (!WaitForStopSignal(std::chrono::milliseconds(500))) {
    if (idle_seconds == 0 || !server.IsIdle()) busy_at = Clock::now();
    if (idle_seconds > 0 && Clock::now() - busy_at > std::chrono::duration<double>(idle_seconds)) {
      return Log(LogLevel::kInfo, "leaving, because the queue is empty (--exit-when-idle)");
    }
    server.ReloadCredentials();
    const std::int64_t dropped = DroppedLogLines();
    metrics.log_lines_dropped.Increment(dropped - std::exchange(counted, dropped));
    if (dropped == reported || IsLogBehind()) continue;
    Log(LogLevel::kWarn, absl::StrCat("dropped ", dropped - std::exchange(reported, dropped),
                                      " log lines while standard error was not read"));
  }
}

void Drain(Server& server, double seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  Log(LogLevel::kInfo, absl::StrCat("draining: ", server.open_calls(), " open calls have ", seconds, " s to finish"));
  server.StartDraining();
  while (!server.IsDrained()) {
    if (std::chrono::steady_clock::now() >= deadline || WaitForStopSignal(std::chrono::milliseconds(20))) {
      const int calls = server.open_calls();
      return Log(LogLevel::kWarn, calls > 0 ? absl::StrCat("ending ", calls, " unfinished calls")
                                            : "stopping the bakes that were not handed over in time");
    }
  }
}

absl::Status Import(const Flags& flags) {
  ReleaseSignals();  // An import can be stopped at any moment.
  TUMBLE_TRY_ASSIGN(Farm farm, OpenFarmWhenUp(flags.farm));
  return ImportDataFolder(flags.import_folder, flags.import_project, farm);
}

absl::Status Serve(const Flags& flags) {
  const JobOptions& jobs = flags.server.jobs;
  Log(LogLevel::kInfo,
      absl::StrCat("tumble-server " TUMBLE_VERSION ", solver revision ", SolverRevision(), " on ", VectorTarget(), ", ",
                   jobs.workers, " workers, ", jobs.threads, " threads"),
      {{"data_dir", flags.server.data_dir}});
  for (const std::string& name : flags.unknown_variables) {
    Log(LogLevel::kWarn, absl::StrCat("ignoring the environment variable ", name, ", which matches no flag"));
  }
  Metrics metrics;
  TUMBLE_TRY_ASSIGN(const std::unique_ptr<prometheus::Exposer> exposer, ServeMetrics(flags, metrics));
  ServerOptions options = flags.server;
  if (!flags.farm.database.empty()) {
    options.open_farm = [&flags]() -> absl::StatusOr<Backend> {
      TUMBLE_TRY_ASSIGN(Farm farm, OpenFarmWhenUp(flags.farm));
      return OpenFarmBackend(std::move(farm), flags.farm, flags.server.data_dir);
    };
  }
  absl::StatusOr<std::unique_ptr<Server>> started = Server::Start(options, metrics);
  if (absl::IsCancelled(started.status())) return absl::OkStatus();
  TUMBLE_TRY_ASSIGN(std::unique_ptr<Server> server, std::move(started));
  Log(LogLevel::kInfo, "listening", {{"address", server->address()}});
  AwaitStop(*server, flags.idle_seconds, metrics);
  Drain(*server, flags.drain_seconds);
  server = nullptr;
  Log(LogLevel::kInfo, "stopped");
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  ReserveStandardStreams();
  CaptureSignals();
  Flags flags;
  if (const std::optional<int> status = ReadFlags(argc, argv, flags)) return *status;
  StartLog(flags.log_level, flags.log_format);
  QuietLibraryLogs(!flags.server.access.token_file.empty());
  AllowManyFiles();
  const absl::Status status = flags.import_folder.empty() ? Serve(flags) : Import(flags);
  if (!status.ok()) Log(LogLevel::kError, std::string(status.message()));
  const int exit_status = status.ok() ? 0 : absl::IsInvalidArgument(status) ? kBadUsage : kFailure;
  if (!FlushLog()) std::_Exit(exit_status);  // A normal exit would block until standard error is read.
  return exit_status;
}

}  // namespace
}  // namespace tumble::server

int main(int argc, char** argv) {
  try {
    return tumble::server::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "tumble-server: " << error.what() << '\n';
    return tumble::server::kFailure;
  }
}
