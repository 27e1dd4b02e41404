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
#include "tumble/simulation.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

using server::NotEmpty;

constexpr const char* kFooter = R"(Examples:
  tumble bake shot.json -o shot.npy
  tumble bake shot.json -o shot.npy -o shot.csv --to 10 --until-settled
  tumble bake shot.json -o shot.usda --require-settled --max-overlap 0.005 --max-fallen 0
  tumble bake shot.json -o shot.npy --velocities blur.npy --impacts hits.csv
  tumble bake set.glb -o baked.glb -o look.html --active 'Rock*' --ground 0
  make_scene | tumble bake - -o shot.npy --json
  tumble batch shots/ -o baked/
  tumble batch shot.json -o wedge/ --vary friction=0.2,0.5,0.8 --vary 'bodies[rock*].mass=1:9:5'

  export TUMBLE_SERVER=farm:50051
  job=$(tumble submit shot.json)
  tumble fetch "$job" -o part.npy --frames 20:29
  tumble status "$job" --wait
  tumble jobs --state running

Exit status:
  0  done; a bake may be settled or not
  1  failed or interrupted
  2  bad usage or a bad scene
  3  worth retrying: the server is unreachable, draining or full
  4  baked and written, but a gate such as --require-settled is not met)";

enum class Where : std::uint8_t { kAnywhere, kOnServer, kHere };

// CLI11's own lets NaN pass, which no value exceeds.
CLI::Validator NotNegative() {
  const auto check = [](const std::string& text) {
    double number = 0;
    return absl::SimpleAtod(text, &number) && number >= 0 && std::isfinite(number)
               ? ""
               : Quote(text) + " is not a number of 0 or more";
  };
  return {check, ""};
}

void AddConnection(CLI::App& command, Where where, ConnectOptions& connect) {
  command.option_defaults()->group("Server (each may come from the environment: --tls-ca is TUMBLE_TLS_CA)");
  const auto add = [&command](const char* name, const char* kind, const char* variable, auto& value, const char* help) {
    return command.add_option(name, value, help)->option_text(kind)->envname(variable)->check(NotEmpty());
  };
  if (where == Where::kOnServer) {
    add("--server", "HOST:PORT REQUIRED", "TUMBLE_SERVER", connect.server, "The server")->required();
  } else {
    command.add_option("--server", connect.server, "Work there; if absent or empty, in this process")
        ->option_text("HOST:PORT")
        ->envname("TUMBLE_SERVER");
  }
  add("--route", "NAME", "TUMBLE_ROUTE", connect.route, "Behind a router, use the server with this --name")
      ->check(server::RouteCheck());
  command.add_flag("--tls", connect.tls, "Use TLS; the next four imply it")->option_text(" ")->envname("TUMBLE_TLS");
  add("--tls-ca", "FILE", "TUMBLE_TLS_CA", connect.tls_ca,
      "Who signed the server's certificate; default: the system's");
  add("--tls-name", "HOST", "TUMBLE_TLS_NAME", connect.tls_name, "The name on that certificate, if not the address");
  add("--tls-cert", "FILE", "TUMBLE_TLS_CERT", connect.tls_cert, "This client's certificate");
  add("--tls-key", "FILE", "TUMBLE_TLS_KEY", connect.tls_key, "Its private key");
  add("--token-file", "FILE", "TUMBLE_TOKEN_FILE", connect.token_file, "Send the first bearer token in it");
  command.add_flag("--allow-insecure", connect.allow_insecure, "Send it beyond loopback without TLS")
      ->option_text(" ")
      ->envname("TUMBLE_ALLOW_INSECURE");
  add("--retry-seconds", "SECONDS", "TUMBLE_RETRY_SECONDS", connect.retry_seconds,
      "How long to reconnect while waiting for a job; default: 30")
      ->check(CLI::Range(0.0, 1e6));
  command.option_defaults()->group("Options");
}

void AddJson(CLI::App& command, Flags& flags) { command.add_flag("--json", flags.json, "Print one JSON object"); }

void AddJob(CLI::App& command, Flags& flags) {
  command.add_option("job", flags.job, "What submit printed")
      ->option_text("ID REQUIRED")
      ->required()
      ->check(NotEmpty());
}

void AddJobs(CLI::App& command, Flags& flags) {
  command.add_option("job", flags.jobs, "What submit printed; may repeat")
      ->option_text("ID REQUIRED")
      ->required()
      ->check(NotEmpty());
}

constexpr const char* kGltfGroup = "glTF (a NAME may have wildcards, and each flag may repeat)";

void AddGltfList(CLI::App& command, const char* name, const char* kind, std::vector<std::string>& list,
                 const char* help) {
  command.add_option(name, list, help)
      ->option_text(kind)
      ->allow_extra_args(false)
      ->check(NotEmpty())
      ->group(kGltfGroup);
}

void AddGltfFile(CLI::App& command, GltfOptions& gltf) {
  AddGltfList(command, "--animation", "NAME", gltf.animations, "Play this one; default: all that agree");
  command.add_flag("--allow-outside-files", gltf.allow_outside_files, "Follow URIs that leave the file's folder")
      ->group(kGltfGroup);
}

void AddLoading(CLI::App& command, Flags& flags) {
  const auto add = [&command](const char* name, const char* kind, auto& value, const char* help) {
    command.add_option(name, value, help)->type_name(kind)->check(NotEmpty());
  };
  add("--to", "SECONDS", flags.load.to_time, "End at this time instead of the scene's settings.to");
  add("--fps", "NUMBER", flags.load.fps, "Frames a second, instead of the scene's");
  add("--substeps", "N", flags.load.substeps, "Substeps a frame, instead of the scene's");
  add("--ground", "HEIGHT", flags.load.ground, "Have an endless floor there");
  command.add_flag("--until-settled", flags.load.until_settled, "End as soon as all is at rest, or else at --to");
  const auto record = [&flags](const std::vector<std::string>& words) {
    for (const std::string& word : words)
      (word == "impacts" ? flags.load.record_impacts : flags.load.record_velocities) = true;
  };
  command
      .add_option_function<std::vector<std::string>>("--record", record, "Keep velocities or impacts too; may repeat")
      ->option_text("WORD")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->transform(CLI::IsMember({"velocities", "impacts"}, CLI::ignore_case));
  command.add_option("--min-impact-speed", flags.load.min_impact_speed, "Record no slower impact")
      ->option_text("M/S")
      ->check(NotEmpty())
      ->check(NotNegative());

  GltfOptions& gltf = flags.load.gltf;
  AddGltfList(command, "--active", "NAME", gltf.active, "Simulate these nodes");
  AddGltfList(command, "--passive", "NAME", gltf.passive, "Collide with these, which keep their own animation");
  AddGltfList(command, "--shape", "[NAME=]WORD", gltf.shapes, "Fit a box, sphere, capsule, cylinder, hull or mesh");
  AddGltfList(command, "--spring", "[NAME=]NUMBER", gltf.springs, "The spring of these bones, and of those below");
  AddGltfList(command, "--damper", "[NAME=]NUMBER", gltf.dampers, "Their damper");
  AddGltfList(command, "--rigid", "NAME", gltf.rigid, "Bones that follow their animation exactly");
  AddGltfFile(command, gltf);
}

void AddScene(CLI::App& command, Flags& flags) {
  command
      .add_option("scene", flags.scene, "A .json, .txtpb, .binpb, .gltf or .glb file, or - for JSON on standard input")
      ->type_name("FILE")
      ->required()
      ->check(NotEmpty());
  AddLoading(command, flags);
}

void AddShare(CLI::App& command, Flags& flags) {
  command.add_option("--threads", flags.threads, "The most solver threads; default: all. Never changes the result")
      ->option_text("N")
      ->check(NotEmpty())
      ->check(CLI::Range(1, 256));
  command.add_option("--priority", flags.priority, "In a server's queue, the highest starts first; default: 0")
      ->option_text("N")
      ->check(NotEmpty());
}

void AddRun(CLI::App& command, Flags& flags) {
  AddShare(command, flags);
  command.add_option("--label", flags.label, "What to call the job; default: the scene's file name")->type_name("TEXT");
}

void AddGates(CLI::App& command, Gates& gates) {
  constexpr const char* kGroup = "Gates (a bake that fails one is still written, but the exit status is 4)";
  command.add_flag("--require-settled", gates.require_settled, "Everything must have come to rest")->group(kGroup);
  const auto add = [&](const char* name, const char* kind, auto& limit, const char* help) {
    command.add_option(name, limit, help)->option_text(kind)->check(NotEmpty())->check(NotNegative())->group(kGroup);
  };
  add("--max-overlap", "METRES", gates.max_overlap, "The deepest overlap in any frame");
  add("--max-fallen", "N", gates.max_fallen, "Bodies that fell out of the world");
  add("--max-energy-gain", "JOULES", gates.max_energy_gain, "All the energy that came from nowhere");
  add("--max-breaks", "N", gates.max_breaks, "Joints that broke");
}

void AddWatching(CLI::App& command, Flags& flags) {
  AddGates(command, flags.gates);
  command.add_flag("--progress", flags.progress, "Print progress as plain lines, for a program to read");
}

void AddOutputs(CLI::App& command, Flags& flags) {
  command
      .add_option("-o,--output", flags.outputs, "A .npy, .jsonl, .csv, .glb, .gltf, .usda or .html file; may repeat")
      ->option_text("FILE REQUIRED")
      ->allow_extra_args(false)
      ->required();
  command.add_option("--velocities", flags.velocities_file, "A .npy file for each body's velocity in each frame")
      ->option_text("FILE")
      ->check(NotEmpty());
  command.add_option("--impacts", flags.impacts_file, "A .csv file for each impact's time, bodies, point and impulse")
      ->option_text("FILE")
      ->check(NotEmpty());
  command.add_option("--source", flags.source, "Write glTF as this file, with the bake added by the nodes' names")
      ->option_text("FILE")
      ->check(NotEmpty());
  AddWatching(command, flags);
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
  server::AddVectorBitsFlag(command);
}

void DescribeBatch(CLI::App& command, Flags& flags) {
  BatchFlags& batch = flags.batch;
  const auto add = [&command](const char* name, const char* kind, auto& value, const char* help) {
    return command.add_option(name, value, help)->option_text(kind)->check(NotEmpty());
  };
  add("scenes", "PATH REQUIRED", batch.inputs, "Scene files, and folders of them")->required();
  add("-o,--output", "DIR REQUIRED", batch.folder, "The folder for the bakes, and for results.csv")->required();
  add("--format", "WORD", batch.formats, "npy (the default), jsonl, csv, glb, gltf, usda or html; may repeat")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->transform(CLI::IsMember(OutputFormats(), CLI::ignore_case));
  add("--vary", "FIELD=VALUES", batch.sweeps, "Bake once for each of A,B,C or FIRST:LAST:COUNT; may repeat")
      ->allow_extra_args(false);
  CLI::Option* task = add("--task", "N", batch.task, "Bake only this one, counted from 0, as a farm's task does");
  CLI::Option* gather = command.add_flag("--gather", batch.gather, "Bake nothing, and make the table")->excludes(task);
  CLI::Option* json = command.add_flag("--json", flags.json, "Print the table as one JSON object");
  command.add_flag("--pending", batch.pending, "Bake nothing, and print the numbers of the tasks that are not done")
      ->excludes(task, gather, json)
      ->option_text(" ");
  for (CLI::Option* flag : {gather, json}) flag->option_text(" ");  // Or the help lists what each excludes.
  AddWatching(command, flags);
  AddShare(command, flags);
  server::AddVectorBitsFlag(command);
  AddLoading(command, flags);
}

void DescribeValidate(CLI::App& command, Flags& flags) {
  AddScene(command, flags);
  AddJson(command, flags);
}

void DescribeConvert(CLI::App& command, Flags& flags) {
  AddScene(command, flags);
  command.add_option("-o,--output", flags.outputs, "A .json, .txtpb or .binpb file to write")
      ->option_text("FILE REQUIRED")
      ->expected(1)
      ->allow_extra_args(false)
      ->required();
}

void DescribeSubmit(CLI::App& command, Flags& flags) {
  AddScene(command, flags);
  AddJson(command, flags);
  AddRun(command, flags);
  command.add_option("--request-id", flags.request_id, "Makes it safe to repeat: the same id gives the same job")
      ->option_text("TEXT")
      ->check(NotEmpty());
}

void DescribeFetch(CLI::App& command, Flags& flags) {
  AddJob(command, flags);
  AddOutputs(command, flags);
  command
      .add_option_function<std::string>(
          "--frames", [&flags](const std::string& text) { ReadFrames(text, flags); },
          "Only these, both included, by the scene's numbers; also A:, :B or A")
      ->type_name("A:B");
  command.add_flag("--json", flags.json, "Wait for the whole bake, and print its summary as one JSON object");
  AddGltfFile(command, flags.load.gltf);
}

void DescribeStatus(CLI::App& command, Flags& flags) {
  AddJob(command, flags);
  command.add_flag("--wait", flags.wait, "Wait for its end, and exit with 0 only if it succeeds");
  AddJson(command, flags);
}

void DescribeJobs(CLI::App& command, Flags& flags) {
  command.add_option("--state", flags.state, "Only those queued, running, succeeded, failed or cancelled")
      ->option_text("WORD")
      ->check(CLI::IsMember({"queued", "running", "succeeded", "failed", "cancelled"}, CLI::ignore_case));
  command.add_option("--limit", flags.limit, "The most to list; default: 50. 0 is all")
      ->option_text("N")
      ->check(NotEmpty())
      ->check(CLI::Range(0, 1'000'000'000));
  AddJson(command, flags);
}

void DescribeHealth(CLI::App& command, Flags& flags) {
  command.add_option("--timeout", flags.timeout_seconds, "How long to wait for the answer; default: 5")
      ->option_text("SECONDS")
      ->check(NotEmpty())
      ->check(CLI::Range(0.001, 1e6));
}

struct Command {
  const char* name;
  const char* help;
  Where where;
  void (*describe)(CLI::App& command, Flags& flags);
  ExitStatus (*run)(const Flags& flags);
};

constexpr std::array<Command, 13> kCommands = {{
    {"bake", "Bake a scene, and write each body's matrix in each frame", Where::kAnywhere, DescribeBake, RunBake},
    {"batch", "Bake a folder of scenes, or one over many values", Where::kAnywhere, DescribeBatch, RunBatch},
    {"validate", "Check a scene without baking it", Where::kAnywhere, DescribeValidate, RunValidate},
    {"convert", "Write a scene in another format, to read or edit it", Where::kHere, DescribeConvert, RunConvert},
    {"schema", "Print a JSON Schema of scenes, for editors", Where::kHere, [](CLI::App&, Flags&) {}, RunSchema},
    {"submit", "Queue a scene on a server, and print the job's id", Where::kOnServer, DescribeSubmit, RunSubmit},
    {"fetch", "Write a job's frames, waiting for those not yet solved", Where::kOnServer, DescribeFetch, RunFetch},
    {"status", "Show where a job stands", Where::kOnServer, DescribeStatus, RunStatus},
    {"jobs", "List a server's jobs, the newest first", Where::kOnServer, DescribeJobs, RunJobs},
    {"cancel", "Stop jobs", Where::kOnServer, AddJobs, RunCancel},
    {"delete", "Forget jobs, and free their bakes", Where::kOnServer, AddJobs, RunDelete},
    {"info", "Show a server's version, load and limits", Where::kOnServer, AddJson, RunInfo},
    {"health", "Exit with 0 if a server takes work", Where::kOnServer, DescribeHealth, RunHealth},
}};

// CLI11 would only list the words that it did not expect, backwards.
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
  CLI::App app("Bakes rigid-body scenes into matrices, the same to the bit everywhere.", "tumble");
  app.set_version_flag("--version",
                       "tumble " TUMBLE_VERSION " (solver revision " + std::to_string(SolverRevision()) + ")");
  app.footer(kFooter);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return "tumble: " + EscapeControls(error.what()) + "\nRun with --help for usage and examples.\n";
  });
  app.require_subcommand(0, 1);
  // CLI11 reads the environment for the commands that were not chosen too, so each has flags of its own.
  std::map<std::string, Flags> flags;
  for (const Command& command : kCommands) {
    CLI::App& described = *app.add_subcommand(command.name, command.help);
    command.describe(described, flags[command.name]);
    server::ReadWholeNumbersAsDecimal(described);
    if (command.where != Where::kHere) AddConnection(described, command.where, flags[command.name].connect);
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
  mallopt(M_ARENA_MAX, 1);  // A bake passes from thread to thread, and each should reuse what the last one freed.
  try {
    return static_cast<int>(tumble::client::Main(argc, argv));
  } catch (const std::exception& error) {
    std::cerr << "tumble: " << tumble::EscapeControls(error.what()) << '\n';
    return static_cast<int>(tumble::client::ExitStatus::kFailed);
  }
}
