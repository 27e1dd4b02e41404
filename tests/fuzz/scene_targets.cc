// The loaders, the scene compiler, and the first frames of what they let through.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <future>
#include <iostream>
#include <stop_token>

#include "client/io/scene/json_scene.h"
#include "client/io/scene/load_scene.h"
#include "client/io/scene/locate_field.h"
#include "client/io/scene/write_scene.h"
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
  Insist(loaded.ok() || absl::IsInvalidArgument(loaded.status()), "a bad file is the user's to mend");
  TUMBLE_TRY(loaded.status());
  Insist(v1::Scene().ParseFromString(loaded->scene.SerializeAsString()), "what is loaded can be sent");
  const absl::StatusOr<Scene> scene = ConvertScene(loaded->scene);
  if (!scene.ok()) {
    const std::string message(scene.status().message());
    return {scene.status().code(),
            loaded->text == nullptr
                ? message
                : client::WithLine(*loaded->text, FieldErrorOf(scene.status()).value_or(v1::FieldError()), message)};
  }
  const absl::StatusOr<v1::Scene> again = client::ParseJsonScene(client::SpellScene(loaded->scene, "a.json").value());
  Insist(again.ok(), "what convert writes can be read");
  Insist(ConvertScene(*again).ok(), "and is still valid");
  return absl::OkStatus();
}

template <class Numbers>
bool AreFinite(const Numbers& numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

void InsistOnFiniteOutput(const Simulation& simulation) {
  Insist(std::ranges::all_of(simulation.Matrices(), AreFinite<Matrix>), "matrices are finite");
  for (const BodyVelocity& velocity : simulation.Velocities()) {
    Insist(AreFinite(velocity.linear) && AreFinite(velocity.angular), "velocities are finite");
  }
  for (const ImpactEvent& impact : simulation.Impacts()) {
    Insist(AreFinite(impact.point) && AreFinite(impact.impulse) && AreFinite(Range{impact.time, impact.speed}),
           "impacts are finite");
  }
  const Report report = simulation.MakeReport();
  std::vector<double> numbers = report.kinetic_energy;
  for (const Report::Mover& mover : report.moving) numbers.push_back(mover.speed + mover.spin);
  for (const Report::EnergyGain& gain : report.energy_gains) numbers.push_back(gain.energy);
  if (report.deepest_overlap) numbers.push_back(report.deepest_overlap->depth);
  Insist(AreFinite(numbers), "the report is finite");
}

absl::Status Step(const Scene& scene, const std::stop_token& stop) {
  constexpr int kFrames = 3;
  Result<Simulation> simulation = Simulation::Create(scene, stop);
  TUMBLE_TRY(ToAbslStatus(simulation.status()));
  InsistOnFiniteOutput(*simulation);
  while (!simulation->Done() && simulation->FrameIndex() < kFrames) {
    TUMBLE_TRY(ToAbslStatus(simulation->StepFrame(stop)));
    InsistOnFiniteOutput(*simulation);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status LoadJson(std::string_view bytes) { return LoadAndConvert("scene.json", bytes); }
absl::Status LoadText(std::string_view bytes) { return LoadAndConvert("scene.txtpb", bytes); }

// By its physics or its skins, and then with every node picked.
absl::Status LoadGltf(std::string_view bytes) {
  absl::Status status = LoadAndConvert("scene.gltf", bytes);
  LoadAndConvert("scene.gltf", bytes, {.gltf = {.active = {"*"}}}).IgnoreError();
  return status;
}

// A valid scene may take any time, but must stop when asked.
absl::Status CompileAndStep(std::string_view bytes) {
  constexpr std::chrono::milliseconds kPatience(500);
  v1::Scene message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return absl::InvalidArgumentError("");
  TUMBLE_TRY_ASSIGN(const Scene scene, ConvertScene(message));
  TUMBLE_TRY(server::CheckSceneLimits(scene, {}));
  Insist(!server::SceneDigest(scene).empty(), "it has a key");
  std::stop_source stop;
  std::future<absl::Status> stepped = std::async(std::launch::async, Step, std::cref(scene), stop.get_token());
  if (stepped.wait_for(kPatience) == std::future_status::timeout) stop.request_stop();
  return stepped.get();
}

std::filesystem::path WriteScratchFile(const char* name, std::string_view bytes) {
  static const auto folder = server::DataFolder::OpenTemporary().value();
  std::filesystem::path path = folder->path() / name;
  std::filesystem::remove(path);  // Some file systems flush a file that is cut back and written again.
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

void Insist(bool kept, const char* promise) {
  if (kept) return;
  std::cerr << "A promise is broken: " << promise << '\n';
  std::abort();
}

}  // namespace tumble::fuzz
