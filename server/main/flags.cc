#include "server/main/flags.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdint>
#include <map>

#include "server/app/flag_checks.h"
#include "server/app/machine.h"
#include "server/app/vector_bits_flag.h"
#include "server/observe/quantities.h"
#include "tumble/simulation.h"

namespace tumble::server {
namespace {

constexpr const char* kFooter = R"(Examples:
  tumble-server
  tumble-server --data-dir /var/lib/tumble --quota 500G --retention 14d
  tumble-server --data-dir /var/lib/tumble --listen 0.0.0.0:50051 \
    --tls-cert server.pem --tls-key server.key --token-file tokens.txt

Each flag may come from the environment instead: --data-dir is TUMBLE_SERVER_DATA_DIR, and so on.
A SIZE is bytes, or has K, M, G or T after it. A TIME is seconds, or has m, h or d after it.
SIGTERM or Ctrl-C lets open streams finish; a second one stops them.)";

constexpr std::int64_t kMostItems = 1'000'000'000;

class Describer {
 public:
  explicit Describer(CLI::App& app) : app_(app) {}

  void Group(const char* name) { app_.option_defaults()->group(name); }

  CLI::Option* Text(const char* name, const char* kind, std::string& value, const char* help) {
    return app_.add_option(name, value, help)->type_name(kind)->default_str(value)->check(NotEmpty());
  }

  template <class Number>
  void Count(const char* name, Number& value, const char* help, std::int64_t least, std::int64_t most) {
    app_.add_option(name, value, help)
        ->type_name("N")
        ->capture_default_str()
        ->check(NotEmpty())
        ->check(CLI::Range(least, most).description(""));
  }

  template <class Bytes>
  void Size(const char* name, Bytes& value, const char* help, std::int64_t most = INT64_MAX) {
    const auto set = [name, &value, most](const std::string& text) {
      const std::optional<std::int64_t> bytes = ParseBytes(text);
      if (!bytes) throw CLI::ValidationError(name, "\"" + text + "\" is not a size, such as 500M or 2T");
      if (*bytes > most) throw CLI::ValidationError(name, "is at most " + FormatBytes(static_cast<double>(most)));
      const std::int64_t size = *bytes;
      value = size;
    };
    const std::optional<std::int64_t> usual = value;
    app_.add_option_function<std::string>(name, set, help)
        ->type_name("SIZE")
        ->default_str(usual ? FormatBytes(static_cast<double>(*usual)) : "");
  }

  void Time(const char* name, double& value, const char* help) {
    const auto set = [name, &value](const std::string& text) {
      const std::optional<double> seconds = ParseSeconds(text);
      if (!seconds) throw CLI::ValidationError(name, "\"" + text + "\" is not a time, such as 90, 15m, 12h or 30d");
      value = *seconds;
    };
    app_.add_option_function<std::string>(name, set, help)->type_name("TIME")->default_str(FormatSeconds(value));
  }

  template <class Value>
  void Choice(const char* name, Value& value, const char* help, const std::map<std::string, Value>& choices) {
    app_.add_option_function<std::string>(
            name, [&value, choices](const std::string& word) { value = choices.at(word); }, help)
        ->type_name("WORD")
        ->check(CLI::IsMember(choices).description(""));
  }

 private:
  CLI::App& app_;
};

void DescribeWork(CLI::App& app, Describer& add, Flags& flags) {
  JobOptions& jobs = flags.server.jobs;
  add.Text("--listen", "HOST:PORT", flags.server.listen, "Where to listen; port 0 picks a free one");
  add.Text("--name", "NAME", jobs.server_name, "Begin job ids with this, so that a router can find their server")
      ->check(RouteCheck());
  add.Count("--workers", jobs.workers, "Bakes that run at once", 1, 1024);
  add.Count("--threads", jobs.threads, "Solver threads, shared among the running bakes", 1, 1024);
  AddVectorBitsFlag(app);
  add.Time("--drain-seconds", flags.drain_seconds, "How long open streams get to finish after SIGTERM");
  add.Group("Store");
  add.Text("--data-dir", "DIR", flags.server.data_dir, "Where jobs outlive the process; default: a folder in TMPDIR");
  add.Size("--quota", jobs.limits.quota_bytes, "What all bakes may take; 0: any; default: 90% of the disk's room");
  add.Time("--retention", jobs.limits.retention_seconds, "How long an unused bake is kept; 0: for ever");
  add.Time("--checkpoint-interval", jobs.checkpoint_seconds, "The work that a crash may cost; 0: one frame");
}

void DescribeAccess(CLI::App& app, Describer& add, AccessOptions& access) {
  add.Group("Access");
  add.Text("--tls-cert", "FILE", access.tls_cert, "The server's certificate chain, in PEM");
  add.Text("--tls-key", "FILE", access.tls_key, "Its private key, in PEM");
  add.Text("--tls-client-ca", "FILE", access.tls_client_ca, "Require a client certificate signed by one of these");
  add.Text("--token-file", "FILE", access.token_file, "Require one of these bearer tokens, one on each line");
  app.add_flag("--allow-insecure", access.allow_insecure, "Listen beyond loopback without TLS or authentication");
}

void DescribeLimits(Describer& add, Limits& limits) {
  add.Group("Limits");
  add.Count("--queue", limits.queue_length, "Bakes that may wait for a worker", 0, 100'000);
  add.Count("--max-open-calls", limits.open_calls, "Streams and scenes being handled at once", 1, 1'000'000);
  add.Size("--max-request-size", limits.request_bytes, "A scene, as a message", kLargestRequest);
  add.Count("--max-bodies", limits.bodies, "Bodies and bones", 1, kMostItems);
  add.Count("--max-joints", limits.joints, "Joints", 0, kMostItems);
  add.Count("--max-items", limits.items, "Keys, parts, forces and all other entries of lists", 0, kMostItems);
  add.Count("--max-frames", limits.frames, "Frames in a bake", 1, kMostFrames);
  add.Count("--max-substeps", limits.substeps, "Substeps a frame", 1, kMostSubsteps);
  add.Count("--max-mesh-size", limits.mesh_size, "Points, or triangles, of one shape", 0, kMostItems);
  add.Count("--max-nesting", limits.nesting, "Compounds and refs within each other", 0, kDeepestShape);
  add.Size("--max-output-size", limits.output_bytes, "128 bytes for each body in each frame");
  add.Size("--max-memory", limits.memory_bytes, "What all running bakes may hold; 0: any");
  add.Time("--max-solve-time", limits.solve_seconds, "How long one bake may run; 0: any time");
}

void DescribeWatching(CLI::App& app, Describer& add, Flags& flags) {
  add.Group("Logs, metrics and health");
  add.Choice("--log-level", flags.log_level, "debug, info (the default), warning or error",
             {{"debug", LogLevel::kDebug},
              {"info", LogLevel::kInfo},
              {"warn", LogLevel::kWarn},
              {"warning", LogLevel::kWarn},
              {"error", LogLevel::kError}});
  add.Choice("--log-format", flags.log_format, "json or text; default: text on a terminal, and else json",
             {{"json", LogFormat::kJson}, {"text", LogFormat::kText}});
  add.Text("--metrics-listen", "HOST:PORT", flags.metrics_listen, "Serve Prometheus metrics there, at /metrics");
  app.add_flag("--public-metrics", flags.public_metrics, "Let that be beyond loopback; it is plain HTTP");
  add.Text("--health-listen", "HOST:PORT", flags.server.health_listen, "Answer health checks there too, without TLS");
}

// The client's own variables have no SERVER in them, for one container may run both programs.
void AllowEnvironment(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr() || option == app.get_version_ptr()) continue;
    option->envname("TUMBLE_SERVER_" +
                    absl::AsciiStrToUpper(absl::StrReplaceAll(option->get_lnames()[0], {{"-", "_"}})));
    if (option->get_expected_min() == 0) {
      option->option_text(" ");
    } else {
      const std::string usual = option->get_default_str();
      if (!usual.empty()) option->description(option->get_description() + " [" + usual + "]");
      if (option->get_option_text().empty()) option->option_text(option->get_type_name());
    }
  }
}

// CLI11 takes an empty variable for an absent one, which would turn off the tokens or the data folder unseen. One with
// an unknown name only earns a warning, since Kubernetes sets some for a service called tumble-server.
std::vector<std::string> CheckEnvironment(CLI::App& app) {
  std::vector<std::string> unknown;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::string name = text.substr(0, text.find('='));
    if (!name.starts_with("TUMBLE_SERVER_")) continue;
    const auto options = app.get_options([&name](const CLI::Option* option) { return option->get_envname() == name; });
    if (options.empty()) {
      unknown.push_back(name);
    } else if (text == name + "=" && options[0]->empty()) {
      throw CLI::ValidationError(name, "needs a value, but is empty");
    }
  }
  return unknown;
}

}  // namespace

std::optional<int> ReadFlags(int argc, char** argv, Flags& flags) {
  flags.server = {.listen = "127.0.0.1:50051", .jobs = {.workers = UsableCores(), .threads = UsableCores()}};
  Limits& limits = flags.server.jobs.limits;
  limits.memory_bytes = UsableMemory() / 4 * 3;  // The rest is for uploads, streams, the job table and the allocator.
  if (isatty(STDERR_FILENO) == 1) flags.log_format = LogFormat::kText;

  CLI::App app("Bakes rigid-body scenes for gRPC clients, and keeps the results.", "tumble-server");
  app.set_version_flag("--version",
                       "tumble-server " TUMBLE_VERSION " (solver revision " + std::to_string(SolverRevision()) + ")");
  app.footer(kFooter);
  app.get_formatter()->column_width(30);
  Describer add(app);
  DescribeWork(app, add, flags);
  DescribeAccess(app, add, flags.server.access);
  DescribeLimits(add, limits);
  DescribeWatching(app, add, flags);
  ReadWholeNumbersAsDecimal(app);
  AllowEnvironment(app);
  try {
    app.parse(argc, argv);
    flags.unknown_variables = CheckEnvironment(app);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  int& threads = flags.server.jobs.threads;
  threads = std::min(threads, UsableCores());  // More would only wait for each other.
  if (limits.memory_bytes > 0) {
    limits.waiting_request_bytes = std::min(limits.waiting_request_bytes, limits.memory_bytes / 4);
  }
  return std::nullopt;
}

}  // namespace tumble::server
