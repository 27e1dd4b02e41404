#include "tests/bench/peers/driver.h"

#include <chrono>
#include <cstdio>
#include <exception>

#include "tests/bench/peers/input_error.h"
#include "tests/bench/peers/npy_writer.h"

namespace tumble::bench {
namespace {

void Bake(const Options& options, MakeWorld make_world) {
  const Scene scene = ReadScene(options.scene);
  const std::unique_ptr<World> world = make_world(scene, options);
  const int count = static_cast<int>(scene.bodies.size());
  NpyWriter output(options.output, scene.frames, count);
  for (const Body& body : scene.bodies) output.Write(body.pose);
  std::chrono::duration<double> solving(0);
  for (int frame = 1; frame < scene.frames; ++frame) {
    const auto start = std::chrono::steady_clock::now();
    world->StepFrame();
    solving += std::chrono::steady_clock::now() - start;
    for (int i = 0; i < count; ++i) output.Write(scene.bodies[i].active ? world->PoseOf(i) : scene.bodies[i].pose);
  }
  output.Close();
  std::printf("{\"solve_seconds\": %.9f}\n", solving.count());
}

}  // namespace

int RunDriver(int argc, char** argv, MakeWorld make_world) {
  try {
    Bake(ReadOptions({argv + 1, argv + argc}), make_world);
    return 0;
  } catch (const InputError& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace tumble::bench
