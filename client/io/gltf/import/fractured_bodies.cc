// Applies --fracture, --material and --anchor to the bodies.
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <set>

#include "client/io/gltf/import/context.h"
#include "client/io/gltf/import/node_names.h"
#include "client/io/gltf/import/seams.h"
#include "proto/common/try.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

absl::StatusOr<v1::Preset> ReadMaterialWord(const std::string& word) {
  v1::Preset material = v1::PRESET_UNSPECIFIED;
  v1::Preset_Parse("PRESET_" + absl::AsciiStrToUpper(word), &material);
  if (material != v1::PRESET_UNSPECIFIED) return material;
  return absl::InvalidArgumentError("--material: " + Quote(word) + " is not concrete, brick, glass or wood");
}

// The bodies that a NAME matches, and those below a group that it matches.
absl::StatusOr<std::vector<int>> BodiesNamed(const ImportContext& context, const NodeNames& names, const char* flag,
                                             const std::string& name) {
  Choices named;
  TUMBLE_TRY(names.Choose(flag, name, "", named));
  std::vector<int> found;
  for (const auto& entry : context.bodies) {
    const int nearest = context.graph.FindUpwards(entry.first, [&](int node) {
      return named.contains(node) || (node != entry.first && context.bodies.contains(node));
    });
    if (named.contains(nearest) && (nearest == entry.first || !context.bodies.contains(nearest)))
      found.push_back(entry.first);
  }
  return found;
}

// A wildcard may also match nodes that cannot be cut, so a setting fails only if it cuts nothing.
absl::Status CheckEachNamesAFracture(const ImportContext& context, const NodeNames& names, const char* flag,
                                     const std::vector<std::string>& settings, const char* fault) {
  for (const std::string& setting : settings) {
    const std::size_t sign = setting.rfind('=');
    if (sign == std::string::npos) continue;
    const std::string name = setting.substr(0, sign);
    Choices named;
    TUMBLE_TRY(names.Choose(flag, name, "", named));
    const auto is_cut = [&](int node) { return context.IsActive(node) && context.fractures.contains(node); };
    if (std::ranges::none_of(named, is_cut, &Choices::value_type::first))
      return absl::InvalidArgumentError(absl::StrCat(flag, ": ", Quote(name), fault));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::map<int, int>> ReadFractures(const ImportContext& context) {
  const NodeNames names(context.graph, context.graph.scene_nodes(), "node");
  TUMBLE_TRY_ASSIGN(const Choices choices, names.Read("--fracture", context.options.fractures));
  std::map<int, int> counts;
  for (const auto& [node, choice] : choices) {
    if (node == kNoNode) return absl::InvalidArgumentError("--fracture: give NAME=PIECES, such as Wall=300");
    if (!absl::SimpleAtoi(choice.value, &counts[node]) || counts[node] < 1)
      return absl::InvalidArgumentError("--fracture: " + Quote(choice.value) + " is not a whole number of 1 or more");
  }
  return counts;
}

absl::Status AddFractures(ImportContext& context) {
  const NodeNames names(context.graph, context.graph.scene_nodes(), "node");
  TUMBLE_TRY_ASSIGN(Choices materials, names.Read("--material", context.options.materials));
  if (!materials.empty() && context.fractures.empty()) return absl::InvalidArgumentError("--material needs --fracture");
  for (const auto& entry : materials) TUMBLE_TRY(ReadMaterialWord(entry.second.value).status());
  TUMBLE_TRY(
      CheckEachNamesAFracture(context, names, "--fracture", context.options.fractures, " is not an active body"));
  TUMBLE_TRY(
      CheckEachNamesAFracture(context, names, "--material", context.options.materials, " is not cut by --fracture"));
  materials.try_emplace(kNoNode, Choice{"concrete"});
  for (const auto& [node, count] : context.fractures) {
    if (!context.IsActive(node)) continue;
    const v1::Preset material = *ReadMaterialWord(materials.at(materials.contains(node) ? node : kNoNode).value);
    v1::Body& body = context.bodies.at(node);
    body.mutable_fracture()->set_pieces(count);
    body.mutable_fracture()->set_material(material);
    if (body.shape().has_ref() && !context.has_volume.at(body.shape().ref()))
      CloseSeams(*context.scene.mutable_shapes()->at(body.shape().ref()).mutable_mesh());
    body.clear_center_of_mass();
    body.clear_inertia();
    if (body.density() == kWaterDensity) body.clear_density();  // The file gave it none.
  }
  return absl::OkStatus();
}

absl::Status AddGlue(ImportContext& context) {
  if (context.options.anchors.empty()) return absl::OkStatus();
  if (context.fractures.empty()) return absl::InvalidArgumentError("--anchor needs --fracture");
  const NodeNames names(context.graph, context.graph.scene_nodes(), "node");
  std::set<int> anchors;
  for (const std::string& name : context.options.anchors) {
    TUMBLE_TRY_ASSIGN(const std::vector<int> found, BodiesNamed(context, names, "--anchor", name));
    if (found.empty()) return absl::InvalidArgumentError("--anchor: " + Quote(name) + " is not a body");
    anchors.insert(found.begin(), found.end());
  }
  for (const auto& [node, body] : context.bodies) {
    if (!body.has_fracture()) continue;
    v1::Glue& glue = *context.scene.add_glue();
    glue.set_material(body.fracture().material());
    glue.add_bodies(body.id());
    for (const int anchor : anchors) glue.add_bodies(context.bodies.at(anchor).id());
  }
  return absl::OkStatus();
}

}  // namespace tumble::client
