// Fuzz targets for the scene loaders, the scene compiler, and the first frames of any scene that they accept.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <future>
#include <iostream>
#include <stop_token>

#include "client/io/scene/json_scene.h"
#include "client/io/scene/scene_files.h"
#include "proto/common/field_error.h"
#include "proto/common/try.h"
#include "proto/convert/convert_scene.h"
#include "server/admission/bake_key.h"
#include "server/admission/check_limits.h"
#include "server/store/data_folder.h"
#include "tests/fuzz/targets.h"
#include "tumble/simulation.h"

namespace tumble::fuzz {
namespace {

absl::Status LoadAndConvert(const char* name, std::string_view bytes, const client::LoadOptions& options = {}) {
  const absl::StatusOr<client::LoadedScene> loaded = client::LoadScene(WriteScratchFile(name, bytes), options);
  Insist(loaded.ok() || absl::IsInvalidArgument(loaded.status()), "a bad file is reported as an invalid argument");
  TUMBLE_TRY(loaded.status());
  Insist(v1::Scene().ParseFromString(loaded->scene.SerializeAsString()), "a loaded scene can be sent to a server");
  const absl::StatusOr<Scene> scene = ConvertScene(loaded->scene);
  if (!scene.ok()) {
    const std::string message(scene.status().message());
    return {scene.status().code(),
            loaded->text == nullptr
                ? message
                : client::WithLine(*loaded->text, FieldErrorOf(scene.status()).value_or(v1::FieldError()), message)};
  }
  const absl::StatusOr<v1::Scene> again =
      client::ParseJsonScene(client::SerializeScene(loaded->scene, "a.json").value());
  Insist(again.ok(), "a converted scene can be read back");
  Insist(ConvertScene(*again).ok(), "a converted scene is still valid");
  return absl::OkStatus();
}

template <class Numbers>
bool AreFinite(const Numbers& numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

void CheckOutputIsFinite(const Simulation& simulation) {
  Insist(std::ranges::all_of(simulation.Matrices(), AreFinite<Matrix>), "matrices are finite");
  for (const BodyVelocity& velocity : simulation.Velocities()) {
    Insist(AreFinite(velocity.linear) && AreFinite(velocity.angular), "velocities are finite");
  }
  for (const ImpactEvent& impact : simulation.Impacts()) {
    Insist(AreFinite(impact.point) && AreFinite(impact.impulse) && AreFinite(Range{impact.time, impact.speed}),
           "impacts are finite");
  }
  for (const Break& event : simulation.Breaks()) {
    Insist(AreFinite(event.position) && AreFinite(event.normal) && AreFinite(Range{event.area, event.force}),
           "breaks are finite");
  }
  const Report report = simulation.MakeReport();
  std::vector<double> numbers = report.kinetic_energy;
  for (const Report::Mover& mover : report.moving) {
    numbers.push_back(mover.speed + mover.spin + mover.point_speed + mover.rest_speed);
  }
  for (const Report::EnergyGain& gain : report.energy_gains) numbers.push_back(gain.energy);
  for (const Report::JointConflict& conflict : report.joint_conflicts) numbers.push_back(conflict.gap + conflict.angle);
  if (report.deepest_overlap) numbers.push_back(report.deepest_overlap->depth);
  Insist(AreFinite(numbers), "the report is finite");
}

absl::Status Step(const Scene& scene, const std::stop_token& stop) {
  constexpr int kFrames = 3;
  Result<Simulation> simulation = Simulation::Create(scene, stop);
  TUMBLE_TRY(ToAbslStatus(simulation.status()));
  CheckOutputIsFinite(*simulation);
  while (!simulation->Done() && simulation->FrameIndex() < kFrames) {
    TUMBLE_TRY(ToAbslStatus(simulation->StepFrame(stop)));
    CheckOutputIsFinite(*simulation);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status LoadJson(std::string_view bytes) { return LoadAndConvert("scene.json", bytes); }
absl::Status LoadText(std::string_view bytes) { return LoadAndConvert("scene.txtpb", bytes); }

// Imports the file with its own physics or skins, and then with every node made active, fractured and passive.
absl::Status LoadGltf(std::string_view bytes) {
  absl::Status status = LoadAndConvert("scene.gltf", bytes);
  LoadAndConvert("scene.gltf", bytes, {.import = {.active = {"*"}}}).IgnoreError();
  LoadAndConvert("scene.gltf", bytes, {.import = {.fractures = {"*=4"}, .anchors = {"*"}}}).IgnoreError();
  LoadAndConvert("scene.gltf", bytes, {.to_time = 1, .import = {.passive = {"*"}}}).IgnoreError();  // Makes mesh keys.
  return status;
}

// A valid scene may take any amount of time, but it must stop when asked to.
absl::Status CompileAndStep(std::string_view bytes) {
  constexpr std::chrono::milliseconds kTimeLimit(500);
  constexpr int kMostBodies = 5000;  // A few bytes can ask for more pieces than fit in memory.
  v1::Scene message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return absl::InvalidArgumentError("");
  TUMBLE_TRY_ASSIGN(const Scene scene, ConvertScene(message));
  TUMBLE_TRY(server::CheckSceneLimits(scene, {.bodies = kMostBodies}));
  Insist(!server::SceneDigest(scene).empty(), "a valid scene has a digest");
  std::stop_source stop;
  std::future<absl::Status> stepped = std::async(std::launch::async, Step, std::cref(scene), stop.get_token());
  if (stepped.wait_for(kTimeLimit) == std::future_status::timeout) stop.request_stop();
  return stepped.get();
}

std::filesystem::path WriteScratchFile(const char* name, std::string_view bytes) {
  static const auto folder = server::DataFolder::OpenTemporary().value();
  std::filesystem::path path = folder->path() / name;
  std::filesystem::remove(path);  // Some file systems flush a file to disk when it is truncated and rewritten.
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

void Insist(bool holds, const char* property) {
  if (holds) return;
  std::cerr << "A property does not hold: " << property << '\n';
  std::abort();
}

}  // namespace tumble::fuzz
