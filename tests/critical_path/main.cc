// Bakes a scene for a number of modelled threads, and prints where the time went as JSON. See timed_pool.h.
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include <chrono>
#include <exception>
#include <iostream>

#include "client/io/scene/scene_files.h"
#include "proto/convert/convert_scene.h"
#include "tests/critical_path/timed_pool.h"
#include "tumble/simulation.h"

namespace tumble {
namespace {

absl::Status Measure(const std::string& path, int threads) {
  const absl::StatusOr<client::LoadedScene> loaded = client::LoadScene(path);
  if (!loaded.ok()) return loaded.status();
  const absl::StatusOr<Scene> scene = ConvertScene(loaded->scene);
  if (!scene.ok()) return scene.status();

  const auto start = std::chrono::steady_clock::now();
  Result<Simulation> simulation = Simulation::Create(*scene);
  if (!simulation.ok()) return absl::InvalidArgumentError(simulation.status().message());
  simulation->SetThreads(threads);
  while (!simulation->Done()) {
    if (const Status status = simulation->StepFrame(); !status.ok()) return absl::AbortedError(status.message());
  }
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  const auto [work, span, barriers] = TimesOfLoops();
  absl::PrintF(R"({"seconds": %.6f, "serial_seconds": %.6f, "critical_path_seconds": %.6f, "barriers": %d})"
               "\n",
               seconds, seconds - work, seconds - work + span, barriers);
  return absl::OkStatus();
}

}  // namespace
}  // namespace tumble

int main(int argc, char** argv) try {
  int threads = 0;
  const absl::Status status = argc == 3 && absl::SimpleAtoi(argv[2], &threads)
                                  ? tumble::Measure(argv[1], threads)
                                  : absl::InvalidArgumentError("usage: critical_path SCENE THREADS");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
