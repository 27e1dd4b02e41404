#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <malloc.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <exception>
#include <iostream>
#include <map>
#include <string>

#include "client/cli/commands.h"
#include "client/io/outputs.h"
#include "server/app/flag_checks.h"
#include "server/app/process.h"
#include "server/app/vector_bits_flag.h"
#include "server/jobs/job_options.h"
#include "server/observe/quantities.h"
#include "tumble/simulation.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr const char* kFooter = R"(Examples:
  tumble bake shot.json -o shot.npy
  tumble bake shot.json -o shot.npy -o shot.csv --to 10 --until-settled
  tumble bake shot.json -o shot.usda --require-settled --max-overlap 0.005 --max-fallen 0
  tumble bake shot.json -o shot.npy --velocities blur.npy --impacts hits.csv
  tumble bake set.glb -o baked.glb -o preview.html --active 'Rock*' --ground 0
  tumble bake set.usd -o baked.usdc --active /World/Rocks --fracture /World/Wall=200
  tumble bake shot.json -o new.npy --cache cache/ --take old.jsonl --keep '*' --keep 'wall/12:30'
  make_scene | tumble bake - -o shot.npy --json
  tumble batch shots/ -o baked/
  tumble batch shot.json -o takes/ --vary seed=1..10
  tumble batch shot.json -o wedge/ --vary friction=0.2,0.5,0.8 --vary 'bodies[rock*].mass=1:9:5'

  export TUMBLE_SERVER=farm:50051
  job=$(tumble submit shot.json)
  tumble fetch "$job" -o part.npy --frames 20:29
  tumble status "$job" --wait
  tumble jobs --state running

Exit status:
  0  success, whether or not the bake settled
  1  the command failed or was interrupted
  2  a flag, the scene or the take is invalid
  3  try again later: the server is unreachable, shutting down or full
  4  the bake was written, but it failed a gate such as --require-settled)";

constexpr const char* kServerGroup = "Server (each flag has an environment variable: --tls-ca is TUMBLE_TLS_CA)";
constexpr const char* kImportGroup =
    "glTF and USD scenes (a NAME can contain wildcards, and each flag can be repeated)";
constexpr const char* kGltfGroup = "glTF scenes";
constexpr const char* kUsdGroup = "USD output";
constexpr const char* kGateGroup = "Gates (a bake that fails one is still written, but the exit status is 4)";

enum class ServerUse : std::uint8_t { kOptional, kRequired, kNone };

// CLI11's own validator accepts NaN, and a limit of NaN would never be exceeded.
CLI::Validator NotNegative() {
  const auto check = [](const std::string& text) {
    double number = 0;
    return absl::SimpleAtod(text, &number) && number >= 0 && std::isfinite(number)
               ? ""
               : Quote(text) + " is not a number of 0 or more";
  };
  return {check, ""};
}

// Adds an option whose value must not be empty. The help shows `placeholder` after its name.
CLI::Option* AddOption(CLI::App& command, const char* name, const char* placeholder, auto& value, const char* help) {
  return command.add_option(name, value, help)->option_text(placeholder)->check(server::NotEmpty());
}

// Adds an option that can be repeated, with one argument each time.
CLI::Option* AddList(CLI::App& command, const char* name, const char* placeholder, std::vector<std::string>& values,
                     const char* help) {
  return AddOption(command, name, placeholder, values, help)->allow_extra_args(false);
}

void AddConnection(CLI::App& command, ServerUse use, ConnectOptions& connect) {
  command.option_defaults()->group(kServerGroup);
  const auto add = [&](const char* name, const char* placeholder, const char* variable, auto& value, const char* help) {
    return AddOption(command, name, placeholder, value, help)->envname(variable);
  };
  if (use == ServerUse::kRequired) {
    add("--server", "HOST:PORT REQUIRED", "TUMBLE_SERVER", connect.server, "The server's address")->required();
  } else {
    command.add_option("--server", connect.server, "The server to use; if absent or empty, work on this machine")
        ->option_text("HOST:PORT")
        ->envname("TUMBLE_SERVER");
  }
  command.add_flag("--tls", connect.tls, "Use TLS; the other TLS flags imply it")
      ->option_text(" ")
      ->envname("TUMBLE_TLS");
  add("--tls-ca", "FILE", "TUMBLE_TLS_CA", connect.tls_ca, "The certificate authority to trust; default: the system's");
  add("--tls-name", "HOST", "TUMBLE_TLS_NAME", connect.tls_name, "The host name to expect on the server's certificate");
  add("--tls-cert", "FILE", "TUMBLE_TLS_CERT", connect.tls_cert, "This client's certificate");
  add("--tls-key", "FILE", "TUMBLE_TLS_KEY", connect.tls_key, "This client's private key");
  add("--token-file", "FILE", "TUMBLE_TOKEN_FILE", connect.token_file, "Send the first bearer token in this file");
  command.add_flag("--allow-insecure", connect.allow_insecure, "Allow the token to leave this machine without TLS")
      ->option_text(" ")
      ->envname("TUMBLE_ALLOW_INSECURE");
  add("--retry-seconds", "SECONDS", "TUMBLE_RETRY_SECONDS", connect.retry_seconds,
      "How long to try to reconnect after losing the connection; default: 30")
      ->check(CLI::Range(0.0, 1e6));
  command.option_defaults()->group("Options");
}

void AddJson(CLI::App& command, Flags& flags) {
  command.add_flag("--json", flags.json, "Print one JSON object instead of text");
}

void AddJob(CLI::App& command, Flags& flags) {
  AddOption(command, "job", "ID REQUIRED", flags.job, "The job's id, as printed by submit")->required();
}

void AddJobs(CLI::App& command, Flags& flags) {
  AddOption(command, "job", "ID REQUIRED", flags.jobs, "One or more job ids, as printed by submit")->required();
}

void AddGltfFile(CLI::App& command, ImportOptions& import) {
  AddList(command, "--animation", "NAME", import.animations,
          "Play this animation; default: all, skipping any that conflict")
      ->group(kGltfGroup);
  command
      .add_flag("--allow-outside-files", import.allow_outside_files,
                "Allow buffers and images outside the file's folder")
      ->group(kGltfGroup);
}

void AddLoading(CLI::App& command, LoadOptions& load) {
  AddOption(command, "--to", "SECONDS", load.to_time, "Override the time at which the bake ends");
  AddOption(command, "--fps", "NUMBER", load.fps, "Override the number of frames per second");
  AddOption(command, "--substeps", "N", load.substeps, "Override the number of substeps per frame");
  AddOption(command, "--seed", "N", load.seed, "Override the seed; each gives another variation, and 0 gives none");
  AddOption(command, "--ground", "HEIGHT", load.ground, "Turn the ground on, at this height in metres");
  command.add_flag("--until-settled", load.until_settled, "End the bake early once everything is at rest");
  const auto record = [&load](const std::vector<std::string>& words) {
    for (const std::string& word : words) (word == "impacts" ? load.record_impacts : load.record_velocities) = true;
  };
  command.add_option_function<std::vector<std::string>>("--record", record, "Also record velocities, impacts or both")
      ->option_text("WORD")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->transform(CLI::IsMember({"velocities", "impacts"}, CLI::ignore_case));
  AddOption(command, "--min-impact-speed", "M/S", load.min_impact_speed, "Do not record impacts slower than this")
      ->check(NotNegative());

  ImportOptions& import = load.import;
  const char* group = kImportGroup;
  const auto add = [&](const char* name, const char* placeholder, std::vector<std::string>& values, const char* help) {
    AddList(command, name, placeholder, values, help)->group(group);
  };
  add("--active", "NAME", import.active, "Simulate these objects");
  add("--passive", "NAME", import.passive, "Make these objects obstacles, which keep their own animation");
  add("--shape", "[NAME=]WORD", import.shapes, "The collision shape: box, sphere, capsule, cylinder, hull or mesh");
  add("--fracture", "NAME=PIECES", import.fractures, "Cut these objects into about this many pieces, and glue them");
  add("--material", "[NAME=]WORD", import.materials,
      "What they are made of: concrete (the default), brick, glass or wood");
  add("--anchor", "NAME", import.anchors, "Also glue the pieces to these objects, where they touch");
  group = kGltfGroup;
  add("--spring", "[NAME=]NUMBER", import.springs, "The spring of these bones and the bones below them");
  add("--damper", "[NAME=]NUMBER", import.dampers, "The damper of these bones and the bones below them");
  add("--radius", "[NAME=]METRES", import.radii, "Make these bones and the bones below them collide, with this radius");
  add("--rigid", "NAME", import.rigid, "Make these bones follow their animation exactly");
  command.add_flag("--stretchy", import.stretchy, "Let all bones change their lengths")->group(kGltfGroup);
  AddGltfFile(command, import);
}

void AddTake(CLI::App& command, Flags& flags) {
  CLI::Option* take = AddOption(command, "--take", "JOB_OR_FILE", flags.take,
                                "An approved bake for --keep: a job's id, or a .jsonl, .csv or .npy file");
  CLI::Option* keep =
      AddList(command, "--keep", "PATTERN[:FRAME]", flags.keeps,
              "Make these bodies replay the take, up to that frame; can be repeated, and the last wins");
  take->needs(keep);
  keep->needs(take);
}

void AddCache(CLI::App& command, Flags& flags) {
  AddOption(command, "--cache", "DIR", flags.cache, "Keep bakes in this folder, and solve only what has changed");
  const auto read = [&flags](const std::string& text) {
    const std::optional<std::int64_t> bytes = server::ParseBytes(text);
    if (!bytes) throw CLI::ValidationError("--cache-size", Quote(text) + " is not a size, such as 500M or 2T");
    flags.cache_bytes = *bytes;
  };
  command.add_option_function<std::string>("--cache-size", read, "The most that the cache keeps; default: 10G")
      ->type_name("SIZE");
  AddOption(command, "--kept-checkpoints", "PERCENT", flags.kept_percent,
            "What checkpoints may add to a cached bake; default: 15")
      ->check(CLI::Range(0, server::kMaxKeptPercent));
}

void AddCacheOfTake(CLI::App& command, Flags& flags) {
  AddOption(command, "--cache", "DIR", flags.cache, "The cache that has the job of --take");
}

void AddScene(CLI::App& command, Flags& flags) {
  AddOption(command, "scene", "FILE REQUIRED", flags.scene,
            "A .json, .txtpb, .binpb, glTF or USD file, or - for JSON on standard input")
      ->required();
  AddLoading(command, flags.load);
  AddTake(command, flags);
}

void AddScheduling(CLI::App& command, Flags& flags) {
  AddOption(command, "--threads", "N", flags.threads, "The maximum number of solver threads; default: all cores")
      ->check(CLI::Range(1, 256));
  AddOption(command, "--priority", "N", flags.priority, "Jobs with a higher priority start first; default: 0");
}

void AddRun(CLI::App& command, Flags& flags) {
  AddScheduling(command, flags);
  command.add_option("--label", flags.label, "A name for the job; default: the scene's file name")->type_name("TEXT");
}

void AddGatesAndProgress(CLI::App& command, Flags& flags) {
  Gates& gates = flags.gates;
  command.add_flag("--require-settled", gates.require_settled, "Everything must have come to rest")->group(kGateGroup);
  const auto add = [&](const char* name, const char* placeholder, auto& limit, const char* help) {
    AddOption(command, name, placeholder, limit, help)->check(NotNegative())->group(kGateGroup);
  };
  add("--max-overlap", "METRES", gates.max_overlap, "The deepest overlap allowed; any pass-through exceeds it");
  add("--max-fallen", "N", gates.max_fallen, "How many bodies may fall out of the world");
  add("--max-energy-gain", "JOULES", gates.max_energy_gain, "How much energy may come from nowhere, in total");
  add("--max-breaks", "N", gates.max_breaks, "How many joints and bonds may break");
  add("--max-joint-conflicts", "N", gates.max_joint_conflicts, "How many joints may be forced open");
  add("--max-pass-throughs", "N", gates.max_pass_throughs, "How many pairs of bodies may pass through each other");
  command.add_flag("--progress", flags.progress, "Print progress as plain lines, for a script to read");
}

void AddUsdOutput(CLI::App& command, UsdOptions& usd) {
  const auto read_units = [&usd](const std::string& text) {
    const std::map<std::string, double> units = {{"m", 1},      {"dm", 0.1},    {"cm", 0.01},
                                                 {"mm", 0.001}, {"in", 0.0254}, {"ft", 0.3048}};
    const auto unit = units.find(absl::AsciiStrToLower(text));
    if (unit == units.end()) throw CLI::ValidationError("--usd-units", Quote(text) + " is not m, dm, cm, mm, in or ft");
    usd.metres_per_unit = unit->second;
  };
  const auto read_axis = [&usd](const std::string& word) { usd.up_axis = word == "y" ? UpAxis::kY : UpAxis::kZ; };
  command.option_defaults()->group(kUsdGroup);
  command.add_option_function<std::string>("--usd-units", read_units, "m (the default), dm, cm, mm, in or ft")
      ->option_text("UNIT");
  command.add_option_function<std::string>("--usd-up-axis", read_axis, "y or z; default: the scene's")
      ->option_text("AXIS")
      ->transform(CLI::IsMember({"y", "z"}, CLI::ignore_case));
  command.add_flag("--usd-prims", usd.prim_each, "Give each body a prim, and use no PointInstancer");
  command.add_flag("--usd-no-sublayer", usd.no_sublayer, "Do not sublayer the USD scene; your shot will do that");
  command.option_defaults()->group("Options");
}

void AddOutputs(CLI::App& command, Flags& flags) {
  AddList(command, "-o,--output", "FILE REQUIRED", flags.outputs,
          "A .npy, .jsonl, .csv, .glb, .gltf, .usda, .usdc, .usd or .html file to write; can be repeated")
      ->required();
  AddOption(command, "--velocities", "FILE", flags.velocities_file, "Write each body's velocities to this .npy file");
  AddOption(command, "--impacts", "FILE", flags.impacts_file, "Write each impact to this .csv file");
  AddOption(command, "--in-betweens", "FILE", flags.in_betweens_file,
            "Write the keys that motion blur needs between the frames to this .npy file");
  AddOption(command, "--breaks", "FILE", flags.breaks_file, "Write each broken joint and bond to this .csv file");
  AddOption(command, "--source", "FILE", flags.source, "The glTF or USD file that the scene came from, for its meshes");
  AddUsdOutput(command, flags.usd);
  AddGatesAndProgress(command, flags);
}

void ReadFrames(const std::string& text, Flags& flags) {
  const auto read = [&text](const std::string& part) {
    int frame = 0;
    if (text.empty() || (!part.empty() && !absl::SimpleAtoi(part, &frame))) {
      throw CLI::ValidationError("--frames", "\"" + text + "\" is not a range; give A:B, A:, :B or one frame's number");
    }
    return part.empty() ? std::nullopt : std::optional(frame);
  };
  const std::size_t colon = text.find(':');
  flags.first_frame = read(text.substr(0, colon));
  flags.last_frame = colon == std::string::npos ? flags.first_frame : read(text.substr(colon + 1));
}

void DescribeBake(CLI::App& command, Flags& flags) {
  AddScene(command, flags);
  AddOutputs(command, flags);
  AddJson(command, flags);
  AddRun(command, flags);
  AddCache(command, flags);
  server::AddVectorBitsFlag(command);
}

void DescribeBatch(CLI::App& command, Flags& flags) {
  BatchFlags& batch = flags.batch;
  AddOption(command, "scenes", "PATH REQUIRED", batch.inputs, "Scene files, or folders of them")->required();
  AddOption(command, "-o,--output", "DIR REQUIRED", batch.folder, "The folder to write the bakes to")->required();
  AddList(command, "--format", "WORD", batch.formats,
          "Any of npy (the default), jsonl, csv, glb, gltf, usda, usdc, usd and html")
      ->delimiter(',')
      ->transform(CLI::IsMember(OutputFormats(), CLI::ignore_case));
  AddList(command, "--vary", "FIELD=VALUES", batch.sweeps,
          "Bake each value in A,B,C, FIRST..LAST or FIRST:LAST:COUNT; can be repeated");
  CLI::Option* task = AddOption(command, "--task", "N", batch.task, "Bake only this task, counted from 0");
  CLI::Option* gather =
      command.add_flag("--gather", batch.gather, "Write the table and the page without baking")->excludes(task);
  CLI::Option* json = command.add_flag("--json", flags.json, "Print the table of results as one JSON object");
  CLI::Option* pending =
      command.add_flag("--pending", batch.pending, "List the tasks that are not done, without baking");
  pending->excludes(task, gather, json);
  for (CLI::Option* flag : {gather, json, pending}) flag->option_text(" ");  // Keeps "Excludes: ..." out of the help.
  AddGatesAndProgress(command, flags);
  AddScheduling(command, flags);
  AddOption(command, "--workers", "N", batch.workers,
            "How many tasks bake at once; default: one for each core, or the server's or farm's workers")
      ->check(CLI::Range(1, 1024));
  AddCache(command, flags);
  server::AddVectorBitsFlag(command);
  AddLoading(command, flags.load);
  AddTake(command, flags);
  AddUsdOutput(command, flags.usd);
}

void DescribeValidate(CLI::App& command, Flags& flags) {
  AddScene(command, flags);
  AddCacheOfTake(command, flags);
  AddJson(command, flags);
}

void DescribeConvert(CLI::App& command, Flags& flags) {
  AddScene(command, flags);
  AddCacheOfTake(command, flags);
  AddList(command, "-o,--output", "FILE REQUIRED", flags.outputs, "A .json, .txtpb or .binpb file to write")
      ->expected(1)
      ->required();
  command.add_flag("--expand", flags.expand, "Write the pieces of each fractured body in its place");
}

void DescribeSubmit(CLI::App& command, Flags& flags) {
  AddScene(command, flags);
  AddJson(command, flags);
  AddRun(command, flags);
  AddOption(command, "--request-id", "TEXT", flags.request_id, "Makes retries safe: the same id returns the same job");
}

void DescribeFetch(CLI::App& command, Flags& flags) {
  AddJob(command, flags);
  AddOutputs(command, flags);
  const auto read = [&flags](const std::string& text) { ReadFrames(text, flags); };
  command.add_option_function<std::string>("--frames", read, "Write only frames A to B, inclusive; also A:, :B or A")
      ->type_name("A:B");
  command.add_flag("--json", flags.json, "Wait for the whole bake, and print its summary as one JSON object");
  AddGltfFile(command, flags.load.import);
}

void DescribeStatus(CLI::App& command, Flags& flags) {
  AddJob(command, flags);
  command.add_flag("--wait", flags.wait, "Wait for the job to end, and exit with 0 only if it succeeded");
  AddJson(command, flags);
}

void DescribeJobs(CLI::App& command, Flags& flags) {
  AddOption(command, "--state", "WORD", flags.state, "List only queued, running, succeeded, failed or cancelled jobs")
      ->check(CLI::IsMember({"queued", "running", "succeeded", "failed", "cancelled"}, CLI::ignore_case));
  AddOption(command, "--limit", "N", flags.limit, "How many jobs to list, or 0 for all; default: 50")
      ->check(CLI::Range(0, 1'000'000'000));
  AddJson(command, flags);
}

void DescribeHealth(CLI::App& command, Flags& flags) {
  AddOption(command, "--timeout", "SECONDS", flags.timeout_seconds, "How long to wait for an answer; default: 5")
      ->check(CLI::Range(0.001, 1e6));
}

struct Command {
  const char* name;
  const char* help;
  ServerUse server;
  void (*describe)(CLI::App& command, Flags& flags);
  ExitStatus (*run)(const Flags& flags);
};

constexpr std::array<Command, 13> kCommands = {{
    {"bake", "Simulate a scene, and write the result to files", ServerUse::kOptional, DescribeBake, RunBake},
    {"batch", "Bake a folder of scenes, or a wedge of one scene", ServerUse::kOptional, DescribeBatch, RunBatch},
    {"validate", "Check a scene without baking it", ServerUse::kOptional, DescribeValidate, RunValidate},
    {"convert", "Save a scene in another format", ServerUse::kOptional, DescribeConvert, RunConvert},
    {"schema", "Print a JSON Schema of scene files, for editors", ServerUse::kNone, [](auto&, auto&) {}, RunSchema},
    {"submit", "Queue a scene on a server, and print the job's id", ServerUse::kRequired, DescribeSubmit, RunSubmit},
    {"fetch", "Write a job's frames, waiting for any not solved yet", ServerUse::kRequired, DescribeFetch, RunFetch},
    {"status", "Show a job's progress", ServerUse::kRequired, DescribeStatus, RunStatus},
    {"jobs", "List a server's jobs, newest first", ServerUse::kRequired, DescribeJobs, RunJobs},
    {"cancel", "Stop jobs", ServerUse::kRequired, AddJobs, RunCancel},
    {"delete", "Delete jobs and their stored frames", ServerUse::kRequired, AddJobs, RunDelete},
    {"info", "Show a server's version, load and limits", ServerUse::kRequired, AddJson, RunInfo},
    {"health", "Exit with 0 if a server is accepting work", ServerUse::kRequired, DescribeHealth, RunHealth},
}};

// Gives a clear error for an unknown command. CLI11 would only list the unexpected words, in reverse order.
void RequireCommandFirst(const std::string& word) {
  if (word == "-h" || word == "--help" || word == "--version") return;
  std::string names;
  for (const Command& command : kCommands) {
    if (word == command.name) return;
    names.append(names.empty() ? "" : ", ").append(command.name);
  }
  throw CLI::ValidationError(Quote(word) + " is not a command; begin with one of " + names +
                             ", and put flags after it");
}

ExitStatus Main(int argc, char** argv) {
  server::ReserveStandardStreams();
  CLI::App app("Bakes rigid-body simulations, with identical results on every machine.", "tumble");
  app.set_version_flag("--version",
                       "tumble " TUMBLE_VERSION " (solver revision " + std::to_string(SolverRevision()) + ")");
  app.footer(kFooter);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return "tumble: " + EscapeControls(error.what()) + "\nRun with --help for usage and examples.\n";
  });
  app.require_subcommand(0, 1);
  // CLI11 also reads environment variables for the commands that were not chosen, so each command gets its own Flags.
  std::map<std::string, Flags> flags;
  for (const Command& command : kCommands) {
    CLI::App& described = *app.add_subcommand(command.name, command.help);
    command.describe(described, flags[command.name]);
    server::ReadWholeNumbersAsDecimal(described);
    if (command.server != ServerUse::kNone) AddConnection(described, command.server, flags[command.name].connect);
  }
  try {
    if (argc > 1) RequireCommandFirst(argv[1]);
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::kDone : ExitStatus::kBadInput;
  }
  for (const Command& command : kCommands) {
    if (!app.got_subcommand(command.name)) continue;
    server::QuietLibraryLogs(!flags[command.name].connect.token_file.empty());
    return command.run(flags[command.name]);
  }
  std::cerr << app.help();
  return ExitStatus::kBadInput;
}

}  // namespace
}  // namespace tumble::client

int main(int argc, char** argv) {
  // A bake moves between threads. With a single arena, each thread reuses the memory that the previous one freed.
  mallopt(M_ARENA_MAX, 1);
  // By default, this grows with the largest block that has been freed, and the heap then keeps more than it needs.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  try {
    return static_cast<int>(tumble::client::Main(argc, argv));
  } catch (const std::exception& error) {
    std::cerr << "tumble: " << tumble::EscapeControls(error.what()) << '\n';
    return static_cast<int>(tumble::client::ExitStatus::kFailed);
  }
}
