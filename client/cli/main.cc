#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>
#include <string>

#include "client/cli/bake_command.h"
#include "client/cli/exit_status.h"
#include "server/app/not_empty.h"
#include "server/app/process.h"
#include "server/app/vector_bits_flag.h"
#include "tumble/simulation.h"

namespace tumble::client {
namespace {

constexpr const char* kFooter = R"(Examples:
  tumble bake shot.json -o shot.npy
  tumble bake shot.json -o shot.npy -o shot.csv --to 10 --require-settled
  tumble bake shot.json -o shot.jsonl --server farm:50051 --json
  make_scene | tumble bake - -o shot.npy

Exit status:
  0  baked, settled or not
  1  failed or interrupted
  2  bad usage or a bad scene
  3  worth retrying: the server is unreachable, draining or full
  4  baked and written, but --require-settled is not met)";

void DescribeBake(CLI::App& bake, BakeFlags& flags) {
  bake.add_option("scene", flags.scene, "A .json, .txtpb or .binpb file, or - for JSON on standard input")
      ->type_name("FILE")
      ->required();
  bake.add_option("-o,--output", flags.outputs, "A .npy, .jsonl or .csv file to write; may repeat")
      ->option_text("FILE REQUIRED")
      ->allow_extra_args(false)
      ->required();
  bake.add_option("--server", flags.server, "Bake there instead of in this process; default: $TUMBLE_SERVER")
      ->option_text("HOST:PORT")
      ->envname("TUMBLE_SERVER");
  bake.add_option("--threads", flags.threads, "The most solver threads; default: all. Never changes the result")
      ->option_text("N")
      ->check(server::NotEmpty())
      ->check(CLI::Range(1, 256));
  server::AddVectorBitsFlag(bake);
  bake.add_option("--to", flags.to_time, "End at this time instead of the scene's settings.to")
      ->type_name("SECONDS")
      ->check(server::NotEmpty());
  bake.add_flag("--require-settled", flags.require_settled, "Exit with 4 unless everything has come to rest");
  bake.add_flag("--json", flags.json, "Print the summary as one JSON object");
}

ExitStatus Main(int argc, char** argv) {
  server::ReserveStandardStreams();
  CLI::App app("Bakes rigid-body scenes into matrices, the same to the bit everywhere.", "tumble");
  app.set_version_flag("--version",
                       "tumble " TUMBLE_VERSION " (solver revision " + std::to_string(SolverRevision()) + ")");
  app.footer(kFooter);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return std::string("tumble: ") + error.what() + "\nRun with --help for usage and examples.\n";
  });
  BakeFlags flags;
  CLI::App& bake = *app.add_subcommand("bake", "Bake a scene, and write each body's matrix in each frame");
  DescribeBake(bake, flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::kBaked : ExitStatus::kBadInput;
  }
  if (bake.parsed()) return RunBake(flags);
  std::cerr << app.help();
  return ExitStatus::kBadInput;
}

}  // namespace
}  // namespace tumble::client

int main(int argc, char** argv) {
  try {
    return static_cast<int>(tumble::client::Main(argc, argv));
  } catch (const std::exception& error) {
    std::cerr << "tumble: " << error.what() << '\n';
    return static_cast<int>(tumble::client::ExitStatus::kFailed);
  }
}
