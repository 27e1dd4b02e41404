#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <exception>
#include <iostream>
#include <string>

#include "server/app/not_empty.h"
#include "server/app/process.h"
#include "server/app/server.h"
#include "server/app/vector_bits_flag.h"
#include "tumble/simulation.h"

namespace tumble::server {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

constexpr const char* kExamples = R"(Examples:
  tumble-server
  tumble-server --listen 0.0.0.0:50051 --workers 4

There is no authentication yet: listen beyond loopback only on a network that you trust.
SIGTERM or Ctrl-C lets accepted bakes finish; a second one stops them.
Frames wait for slow readers in TMPDIR.)";

struct Flags {
  ServerOptions server = {.listen = "127.0.0.1:50051", .workers = UsableCores(), .threads = UsableCores()};
  double drain_seconds = 25;
  std::string log_level = "info";
};

void Describe(CLI::App& app, Flags& flags) {
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version",
                       "tumble-server " TUMBLE_VERSION " (solver revision " + std::to_string(SolverRevision()) + ")");
  app.footer(kExamples);
  app.get_formatter()->column_width(28);
  const auto add_number = [&app](const char* name, auto& value, const char* help, auto least, auto most) {
    app.add_option(name, value, help)
        ->type_name("N")
        ->check(NotEmpty())
        ->check(CLI::Range(least, most).description(""));
  };
  app.add_option("--listen", flags.server.listen, "Where to listen; port 0 picks a free one")
      ->type_name("HOST:PORT")
      ->check(NotEmpty());
  add_number("--workers", flags.server.workers, "Bakes that run at once", 1, 1024);
  add_number("--threads", flags.server.threads, "Solver threads, shared among the running bakes", 1, 1024);
  AddVectorBitsFlag(app);
  add_number("--queue", flags.server.queue_length, "Bakes that may wait for a worker; more are refused", 0, 100'000);
  add_number("--drain-seconds", flags.drain_seconds, "How long accepted bakes get to finish after SIGTERM", 0.0, 1e6);
  app.add_option("--log-level", flags.log_level, "debug, info, warn or error")
      ->type_name("LEVEL")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}).description(""));
}

void Drain(Server& server, double seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  server.StartDraining();
  spdlog::info("draining: {} bakes have {} s to finish", server.open_streams(), seconds);
  while (server.open_streams() > 0) {
    if (std::chrono::steady_clock::now() >= deadline || WaitForStopSignal(std::chrono::milliseconds(20))) {
      spdlog::warn("stopping {} unfinished bakes", server.open_streams());
      return;
    }
  }
}

int Serve(const Flags& flags) {
  absl::StatusOr<std::unique_ptr<Server>> server = Server::Start(flags.server);
  if (!server.ok()) {
    spdlog::error("{}", std::string(server.status().message()));
    return absl::IsInvalidArgument(server.status()) ? kBadUsage : kFailure;
  }
  spdlog::info("tumble-server " TUMBLE_VERSION ", solver revision {} on {}, {} workers, {} threads", SolverRevision(),
               VectorTarget(), flags.server.workers, flags.server.threads);
  spdlog::info("listening on {}", (*server)->address());
  while (!WaitForStopSignal(std::chrono::hours(1))) {
  }
  Drain(**server, flags.drain_seconds);
  server->reset();
  spdlog::info("stopped");
  return 0;
}

int Main(int argc, char** argv) {
  ReserveStandardStreams();
  CaptureSignals();
  CLI::App app("Bakes rigid-body scenes for gRPC clients.", "tumble-server");
  Flags flags;
  Describe(app, flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  flags.server.threads = std::min(flags.server.threads, UsableCores());  // More would only wait for each other.
  spdlog::set_default_logger(spdlog::stderr_color_mt("tumble"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(spdlog::level::from_str(flags.log_level));
  QuietLibraryLogs();
  return Serve(flags);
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
