#include "client/io/gltf/import/import_gltf.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

#include "client/io/gltf/import/draft.h"
#include "proto/common/try.h"
#include "tumble/scene.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

v1::Settings SettingsFor(const GltfStage& stage, v1::Settings settings) {
  const Settings usual;
  double end = usual.to_time;
  for (const int node : stage.shown()) end = std::max(end, stage.MovesUntil(node, stage.Parent(node)));
  if (!settings.has_to_time()) settings.set_to_time(end);
  if (!settings.has_fps()) settings.set_fps(usual.fps);
  if (!settings.has_ground()) settings.mutable_ground()->set_enabled(false);
  settings.set_up_axis(v1::UP_AXIS_Y);
  return settings;
}

absl::Status NothingToBake(const GltfStage& stage) {
  std::string names;
  int count = 0;
  for (const int node : stage.shown()) {
    if (stage.model().nodes[node].mesh < 0 || ++count > 5) continue;
    absl::StrAppend(&names, count > 1 ? ", " : "; its meshes are on ", Quote(stage.Id(node)));
  }
  return absl::InvalidArgumentError(
      absl::StrCat("has no rigid bodies and no animated skin; pick nodes with --active NAME or --passive NAME", names,
                   count > 5 ? absl::StrCat(" and ", count - 5, " more") : ""));
}

}  // namespace

absl::StatusOr<v1::Scene> ImportGltf(const GltfStage& stage, const GltfOptions& options, const v1::Settings& settings,
                                     std::vector<std::string>& warnings) {
  Draft draft = {stage, options};
  *draft.scene.mutable_settings() = SettingsFor(stage, settings);
  TUMBLE_TRY(AddPhysicsBodies(draft));
  TUMBLE_TRY(AddPickedBodies(draft));
  AddJoints(draft);
  TUMBLE_TRY(AddRigs(draft, !draft.bodies.empty()));
  for (const auto& [text, nodes] : draft.notes) {
    const std::string others = nodes.size() > 1 ? absl::StrCat(" (and ", nodes.size() - 1, " more)") : "";
    warnings.push_back(absl::StrCat("node ", Quote(stage.Id(nodes.front())), others, " ", text));
  }
  if (draft.bodies.empty() && draft.scene.rigs().empty()) return NothingToBake(stage);
  for (auto& [node, body] : draft.bodies) *draft.scene.add_bodies() = std::move(body);
  return std::move(draft.scene);
}

}  // namespace tumble::client
