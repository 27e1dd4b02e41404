#include "client/io/gltf/import/import_gltf.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

#include "client/io/gltf/import/context.h"
#include "proto/common/try.h"
#include "tumble/scene.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

v1::Settings SettingsFor(const GltfSceneGraph& graph, v1::Settings settings) {
  const Settings defaults;
  double end = defaults.to_time;
  for (const int node : graph.scene_nodes()) {
    end = std::max({end, graph.MovesUntil(node, graph.Parent(node)), graph.MorphsUntil(node)});
  }
  for (const auto& [pointer, curve] : graph.physics_curves()) end = std::max(end, curve.end());
  if (!settings.has_to_time()) settings.set_to_time(end);
  if (!settings.has_fps()) settings.set_fps(defaults.fps);
  if (!settings.has_ground()) settings.mutable_ground()->set_enabled(false);
  settings.set_up_axis(v1::UP_AXIS_Y);
  // The physics extension names no default, and its own exporter leaves out the rule to mean the average.
  settings.set_friction_combine(v1::COMBINE_AVERAGE);
  settings.set_bounce_combine(v1::COMBINE_AVERAGE);
  return settings;
}

absl::Status NothingToBake(const GltfSceneGraph& graph) {
  std::string names;
  int count = 0;
  for (const int node : graph.scene_nodes()) {
    if (!graph.NodeJson(node).contains("mesh") || ++count > 5) continue;
    absl::StrAppend(&names, count > 1 ? ", " : "; its meshes are on ", Quote(graph.Id(node)));
  }
  return absl::InvalidArgumentError(
      absl::StrCat("has no rigid bodies and no animated skin; pick nodes with --active NAME or --passive NAME", names,
                   count > 5 ? absl::StrCat(" and ", count - 5, " more") : ""));
}

}  // namespace

absl::StatusOr<v1::Scene> ImportGltf(const GltfSceneGraph& graph, const ImportOptions& options,
                                     const v1::Settings& settings, std::vector<std::string>& warnings) {
  ImportContext context = {graph, options};
  *context.scene.mutable_settings() = SettingsFor(graph, settings);
  TUMBLE_TRY_ASSIGN(context.fractures, ReadFractures(context));
  TUMBLE_TRY(AddPhysicsBodies(context));
  TUMBLE_TRY(AddPickedBodies(context));
  TUMBLE_TRY(AddFractures(context));
  TUMBLE_TRY(AddGlue(context));
  AddJoints(context);
  TUMBLE_TRY(AddRigs(context));
  for (const auto& [text, nodes] : context.warnings) {
    const std::string others = nodes.size() > 1 ? absl::StrCat(" (and ", nodes.size() - 1, " more)") : "";
    warnings.push_back(absl::StrCat("node ", Quote(graph.Id(nodes.front())), others, " ", text));
  }
  for (const auto& [pointer, curve] : graph.physics_curves()) {
    if (!context.used_pointers.contains(pointer))
      warnings.push_back(Quote(pointer) + " is animated, but the bake uses the value that it has without animation");
  }
  if (context.bodies.empty() && context.scene.rigs().empty()) return NothingToBake(graph);
  if (options.stretchy && context.scene.rigs().empty()) {
    warnings.emplace_back("--stretchy has no effect, because no skin became a rig");
  }
  for (auto& [node, body] : context.bodies) *context.scene.add_bodies() = std::move(body);
  return std::move(context.scene);
}

}  // namespace tumble::client
