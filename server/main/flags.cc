#include "server/main/flags.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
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
  tumble-server --database postgres://tumble@db/tumble --object-store s3://bakes/tumble

You can also set any flag with an environment variable: --data-dir is TUMBLE_SERVER_DATA_DIR, and so on.
A farm takes its store's address and keys from AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
A SIZE is in bytes, or has the suffix K, M, G or T. A TIME is in seconds, or has the suffix m, h or d.
After SIGTERM or Ctrl-C, the server waits for open streams to finish. A second signal ends them at once.)";

constexpr std::int64_t kMaxCount = 1'000'000'000;
constexpr double kMinLeaseSeconds = 5;  // A server renews its lease once a second.

// Adds each kind of flag to the parser, with its checks. The variable's current value is shown as the default.
class FlagBuilder {
 public:
  explicit FlagBuilder(CLI::App& app) : app_(app) {}

  void Group(const char* name) { app_.option_defaults()->group(name); }

  CLI::Option* Text(const char* name, const char* kind, std::string& value, const char* help) {
    return app_.add_option(name, value, help)->type_name(kind)->default_str(value)->check(NotEmpty());
  }

  template <class Number>
  void Count(const char* name, Number& value, const char* help, std::int64_t min, std::int64_t max) {
    app_.add_option(name, value, help)
        ->type_name("N")
        ->capture_default_str()
        ->check(NotEmpty())
        ->check(CLI::Range(min, max).description(""));
  }

  template <class Bytes>
  void Size(const char* name, Bytes& value, const char* help, std::int64_t max = INT64_MAX) {
    const auto set = [name, &value, max](const std::string& text) {
      const std::optional<std::int64_t> bytes = ParseBytes(text);
      if (!bytes) throw CLI::ValidationError(name, "\"" + text + "\" is not a size, such as 500M or 2T");
      if (*bytes > max) throw CLI::ValidationError(name, "must be at most " + FormatBytes(max));
      value = std::int64_t{*bytes};
    };
    const std::optional<std::int64_t> default_value = value;
    app_.add_option_function<std::string>(name, set, help)
        ->type_name("SIZE")
        ->default_str(default_value ? FormatBytes(*default_value) : "");
  }

  template <class Seconds>
  void Time(const char* name, Seconds& value, const char* help, double min = 0) {
    const auto set = [name, &value, min](const std::string& text) {
      const std::optional<double> seconds = ParseSeconds(text);
      if (!seconds) throw CLI::ValidationError(name, "\"" + text + "\" is not a time, such as 90, 15m, 12h or 30d");
      if (*seconds < min) throw CLI::ValidationError(name, "must be at least " + FormatSeconds(min));
      value = double{*seconds};
    };
    const std::optional<double> default_value = value;
    app_.add_option_function<std::string>(name, set, help)
        ->type_name("TIME")
        ->default_str(default_value ? FormatSeconds(*default_value) : "");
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

void AddServerFlags(CLI::App& app, FlagBuilder& add, Flags& flags) {
  JobOptions& jobs = flags.server.jobs;
  add.Text("--listen", "HOST:PORT", flags.server.listen, "Address to listen on. Port 0 picks a free port");
  add.Count("--workers", jobs.workers, "Number of bakes that run at the same time", 1, 1024);
  add.Count("--threads", jobs.threads, "Total solver threads, divided among the running bakes", 1, 1024);
  AddVectorBitsFlag(app);
  add.Time("--drain-seconds", flags.drain_seconds, "How long open streams may continue after SIGTERM");
  add.Time("--exit-when-idle", flags.idle_seconds,
           "Exit after this long with no work and an empty queue, or 0 for never");
  add.Group("Storage");
  add.Text("--data-dir", "DIR", flags.server.data_dir, "Folder that keeps jobs across restarts [temporary, in TMPDIR]");
  add.Size("--quota", jobs.limits.quota_bytes,
           "Disk space for all bakes, or 0 for no limit [90% of available; a farm: 0]");
  add.Time("--retention", jobs.limits.retention_seconds,
           "How long an unused bake is kept, or 0 to keep it for ever [30 d]");
  add.Time("--checkpoint-interval", jobs.checkpoint_seconds, "Time between checkpoints, or 0 for every frame");
  add.Count("--kept-checkpoints", jobs.kept_percent,
            "Percent that checkpoints for later edits may add to a bake's size", 0, kMaxKeptPercent);
}

void AddFarmFlags(FlagBuilder& add, Flags& flags) {
  add.Group("Farm");
  CLI::Option* database =
      add.Text("--database", "URL", flags.farm.database, "PostgreSQL for the queue, as postgres://USER@HOST/NAME");
  CLI::Option* store =
      add.Text("--object-store", "URL", flags.farm.object_store, "S3 for the frames, as s3://BUCKET/PREFIX");
  database->needs(store);
  store->needs(database);
  add.Size("--cache-size", flags.farm.cache_bytes, "Disk space for this server's copies of the frames that it streams");
  add.Time("--lease", flags.server.jobs.lease_seconds, "How long a server may be silent before it loses its bakes",
           kMinLeaseSeconds);
  CLI::Option* import =
      add.Text("--import", "DIR", flags.import_folder, "Copy a data folder's jobs into the farm, and exit")
          ->needs(database);
  const auto check_name = [](const std::string& name) {
    return IsName(name) ? "" : std::string("must be ") + kNameRule;
  };
  add.Text("--import-project", "NAME", flags.import_project, "Project for the imported jobs that have no owner")
      ->needs(import)
      ->check(check_name);
}

void AddAccessFlags(CLI::App& app, FlagBuilder& add, AccessOptions& access) {
  add.Group("Access");
  add.Text("--tls-cert", "FILE", access.tls_cert, "The server's certificate chain, in PEM format");
  add.Text("--tls-key", "FILE", access.tls_key, "The certificate's private key, in PEM format");
  add.Text("--tls-client-ca", "FILE", access.tls_client_ca, "Require a client certificate signed by a CA in this file");
  add.Text("--certificate-file", "FILE", access.certificate_file,
           "Accept only these common names, each with its role= and project=");
  add.Text("--token-file", "FILE", access.token_file,
           "Require one of these tokens, each with any name=, role= and project=");
  app.add_flag("--allow-insecure", access.allow_insecure, "Allow a non-loopback address without TLS or authentication");
}

void AddLimitFlags(FlagBuilder& add, Limits& limits) {
  add.Group("Limits");
  add.Count("--queue", limits.queue_length, "Maximum number of bakes waiting for a worker", 0, 100'000);
  add.Count("--max-open-calls", limits.open_calls, "Maximum open streams plus scenes being checked", 1, 1'000'000);
  add.Count("--owner-share", limits.owner_percent, "Percent of the free queue, calls and quota that one owner may take",
            1, 100);
  add.Size("--max-request-size", limits.request_bytes, "Maximum size of a scene as a gRPC message", kLargestRequest);
  add.Count("--max-bodies", limits.bodies, "Maximum number of bodies and bones in a scene", 1, kMaxCount);
  add.Count("--max-joints", limits.joints, "Maximum number of joints in a scene", 0, kMaxCount);
  add.Count("--max-items", limits.items, "Maximum keys, parts, forces and other list entries", 0, kMaxCount);
  add.Count("--max-frames", limits.frames, "Maximum number of frames in a bake", 1, kMostFrames);
  add.Count("--max-substeps", limits.substeps, "Maximum number of substeps per frame", 1, kMostSubsteps);
  add.Count("--max-mesh-size", limits.mesh_size, "Maximum number of points or triangles in a shape", 0, kMaxCount);
  add.Count("--max-nesting", limits.nesting, "Maximum depth of nested compounds and refs", 0, kDeepestShape);
  add.Size("--max-output-size", limits.output_bytes, "Maximum result size, at 128 bytes per body per sample");
  add.Size("--max-memory", limits.memory_bytes, "Memory budget for all running bakes, or 0 for no limit");
  add.Time("--max-solve-time", limits.solve_seconds, "How long one bake may run, or 0 for no limit");
}

void AddMonitoringFlags(CLI::App& app, FlagBuilder& add, Flags& flags) {
  add.Group("Logs, metrics and health");
  add.Choice("--log-level", flags.log_level, "Lowest level to log: debug, info, warning or error [info]",
             {{"debug", LogLevel::kDebug},
              {"info", LogLevel::kInfo},
              {"warn", LogLevel::kWarn},
              {"warning", LogLevel::kWarn},
              {"error", LogLevel::kError}});
  add.Choice("--log-format", flags.log_format, "Log format: json or text [text on a terminal, otherwise json]",
             {{"json", LogFormat::kJson}, {"text", LogFormat::kText}});
  add.Text("--metrics-listen", "HOST:PORT", flags.metrics_listen, "Address on which to serve Prometheus /metrics");
  app.add_flag("--public-metrics", flags.public_metrics, "Allow a non-loopback metrics address, without TLS or tokens");
  add.Text("--health-listen", "HOST:PORT", flags.server.health_listen,
           "Extra address for health checks only, without TLS");
}

// Gives each flag its environment variable, and shows its default in the help. The names have SERVER in them to keep
// them apart from the client's, because one container may run both programs.
void AddVariablesAndDefaults(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr() || option == app.get_version_ptr()) continue;
    option->envname("TUMBLE_SERVER_" +
                    absl::AsciiStrToUpper(absl::StrReplaceAll(option->get_lnames()[0], {{"-", "_"}})));
    if (option->get_expected_min() == 0) {
      option->option_text(" ");
    } else {
      const std::string default_value = option->get_default_str();
      if (!default_value.empty()) option->description(option->get_description() + " [" + default_value + "]");
      if (option->get_option_text().empty()) option->option_text(option->get_type_name());
    }
  }
}

// Refuses empty variables, which CLI11 treats as absent: that would silently turn off the tokens or the data folder.
// Returns the unknown variables. They are not errors, because Kubernetes sets some for a Service named tumble-server.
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

std::string WithoutUrls(const std::string& text) {
  return absl::StrJoin(absl::StrSplit(text, ' '), " ", [](std::string* out, absl::string_view word) {
    const std::size_t scheme = word.find("://");
    absl::StrAppend(out, word.substr(0, scheme), scheme == absl::string_view::npos ? "" : "://...");
  });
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
  FlagBuilder add(app);
  AddServerFlags(app, add, flags);
  AddFarmFlags(add, flags);
  AddAccessFlags(app, add, flags.server.access);
  AddLimitFlags(add, limits);
  AddMonitoringFlags(app, add, flags);
  ReadWholeNumbersAsDecimal(app);
  AddVariablesAndDefaults(app);
  try {
    app.parse(argc, argv);
    flags.unknown_variables = CheckEnvironment(app);
  } catch (const CLI::ParseError& error) {
    // CLI11 quotes the arguments that it does not expect, and a misspelt --database would leave a password among them.
    if (error.get_exit_code() == 0) return app.exit(error);
    return app.exit(CLI::ParseError(WithoutUrls(error.what()), kBadUsage));
  }
  int& threads = flags.server.jobs.threads;
  threads = std::min(threads, UsableCores());  // More threads than cores would only wait for each other.
  if (limits.memory_bytes > 0) {
    limits.waiting_request_bytes = std::min(limits.waiting_request_bytes, limits.memory_bytes / 4);
  }
  return std::nullopt;
}

}  // namespace tumble::server
