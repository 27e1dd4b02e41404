#include "client/io/gltf/extensions.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr std::array kReadExtensions = {kPhysicsExtension,     kShapesExtension,       kInstancingExtension,
                                        kPointerExtension,     kDracoExtension,        kMeshoptExtensions[0],
                                        kMeshoptExtensions[1], "KHR_mesh_quantization"};

// Khronos names an extension PREFIX_scope_feature. These words mark one that is about looks, sound or metadata.
constexpr std::array kHarmlessWords = {"materials", "texture",    "image",        "lights",        "audio",     "xmp",
                                       "camera",    "techniques", "hoverability", "selectability", "visibility"};
constexpr std::array kShadingLists = {"materials", "textures", "images", "samplers", "cameras"};

bool UsesExtension(const Json& value, const std::string& name) {
  const auto uses = [&](const Json& item) { return UsesExtension(item, name); };
  return value.is_structured() && (Member(value, "extensions").contains(name) || std::ranges::any_of(value, uses));
}

bool IsHarmless(const Json& gltf, const std::string& name) {
  for (const absl::string_view word : absl::StrSplit(name, '_')) {
    if (std::ranges::count(kHarmlessWords, word) > 0) return true;
  }
  bool shades = false;
  for (const auto& [key, member] : gltf.items()) {
    if (!UsesExtension(member, name)) continue;
    if (std::ranges::count(kShadingLists, key) == 0) return false;
    shades = true;
  }
  return shades;
}

std::vector<std::string> PointerSteps(const Json& channel) {
  return absl::StrSplit(Extension(channel["target"], kPointerExtension).value("pointer", ""), '/');
}

}  // namespace

absl::Status CheckRequiredExtensions(const Json& gltf) {
  for (const std::string name : Member(gltf, "extensionsRequired")) {
    if (std::ranges::count(kReadExtensions, name) > 0 || IsHarmless(gltf, name)) continue;
    return absl::InvalidArgumentError(absl::StrCat("requires the extension ", Quote(name),
                                                   ", which Tumble does not know, and which may change its geometry "
                                                   "or its motion; export it without that"));
  }
  return absl::OkStatus();
}

std::optional<std::size_t> AnimatedNode(const Json& channel) {
  if (channel["target"].contains("node")) return channel["target"]["node"].get<std::size_t>();
  const std::vector<std::string> steps = PointerSteps(channel);
  std::size_t node = 0;
  return steps.size() > 3 && steps[1] == "nodes" && absl::SimpleAtoi(steps[2], &node) ? std::optional(node)
                                                                                      : std::nullopt;
}

absl::Status ResolvePointers(Json& gltf) {
  constexpr std::array kPaths = {"translation", "rotation", "scale", "weights"};
  for (std::size_t clip = 0; clip < Member(gltf, "animations").size(); ++clip) {
    for (Json& channel : gltf["animations"][clip]["channels"]) {
      const std::vector<std::string> steps = PointerSteps(channel);
      if (steps.size() < 4 || steps[1] != "nodes") continue;
      std::size_t node = 0;
      if (!absl::SimpleAtoi(steps[2], &node) || node >= Member(gltf, "nodes").size()) {
        return absl::InvalidArgumentError(
            absl::StrCat("animations[", clip, "]: the pointer ", Quote(absl::StrJoin(steps, "/")), " names no node"));
      }
      if (steps.size() == 4 && std::ranges::count(kPaths, steps[3]) > 0)
        channel["target"] = {{"node", node}, {"path", steps[3]}};
    }
  }
  return absl::OkStatus();
}

}  // namespace tumble::client
