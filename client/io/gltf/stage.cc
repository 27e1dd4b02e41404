#include "client/io/gltf/stage.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "proto/common/try.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr std::size_t kLongestName = 400;  // Bytes. A bone's id holds two names, and may have 1,024.
constexpr int kDeepestNode = 10'000;

// Which of kTrsNames a channel animates, if any.
std::optional<int> PartOf(const tinygltf::AnimationChannel& channel) {
  const auto* const name = std::ranges::find(kTrsNames, channel.target_path);
  if (name == kTrsNames.end() || channel.target_node < 0) return std::nullopt;
  return static_cast<int>(name - kTrsNames.begin());
}

absl::StatusOr<int> FindClip(const tinygltf::Model& model, const std::string& wanted) {
  const auto named = std::ranges::find(model.animations, wanted, &tinygltf::Animation::name);
  if (named != model.animations.end()) return static_cast<int>(named - model.animations.begin());
  std::string known;
  for (int clip = 0; clip < std::ssize(model.animations); ++clip) {
    if (wanted == std::to_string(clip)) return clip;
    if (clip < 20) absl::StrAppend(&known, clip > 0 ? ", " : "", clip, " ", Quote(model.animations[clip].name));
  }
  return absl::InvalidArgumentError(
      absl::StrCat("--animation: there is no ", Quote(wanted), "; the file has ", known.empty() ? "none" : known));
}

}  // namespace

absl::StatusOr<GltfStage> GltfStage::Create(GltfDocument document, const std::vector<std::string>& clips,
                                            std::vector<std::string>& warnings) {
  GltfStage stage;
  stage.document_ = std::move(document);
  for (const tinygltf::Node& source : stage.model().nodes) {
    Node& node = stage.nodes_.emplace_back();
    if (!source.translation.empty()) node.rest.translation = Vec3At(source.translation);
    if (!source.rotation.empty()) node.rest.rotation = QuatAt(source.rotation);
    if (!source.scale.empty()) node.rest.scale = Vec3At(source.scale);
    if (!source.matrix.empty()) node.rest = ToTrs(node.matrix.emplace(AffineAt(source.matrix)));
  }
  TUMBLE_TRY(stage.Link());
  stage.Name();
  for (const std::string& name : clips) {
    TUMBLE_TRY_ASSIGN(const int clip, FindClip(stage.model(), name));
    if (stage.Contradicts(clip)) {
      return absl::InvalidArgumentError("--animation: " + Quote(name) + " moves a node that an earlier one does");
    }
    TUMBLE_TRY(stage.Play(clip));
  }
  int left_out = 0;
  for (int clip = 0; clips.empty() && clip < std::ssize(stage.model().animations); ++clip) {
    if (Member(stage.document_.json["animations"][clip], "extras").contains(kBakedMark)) continue;
    if (!stage.Contradicts(clip)) {
      TUMBLE_TRY(stage.Play(clip));
    } else if (left_out++ == 0) {
      warnings.push_back(absl::StrCat("animation ", clip, " ", Quote(stage.model().animations[clip].name),
                                      " is left out, as is any other that moves the same nodes as an earlier one; "
                                      "choose with --animation"));
    }
  }
  return stage;
}

absl::Status GltfStage::Link() {
  const auto fault = [](int node, const std::string& text) {
    return absl::InvalidArgumentError(absl::StrCat("nodes[", node, "]: ", text));
  };
  for (int node = 0; node < size(); ++node) {
    for (const int child : model().nodes[node].children) {
      if (std::exchange(nodes_[child].parent, node) != kNoNode) return fault(child, "is listed as a child twice");
    }
  }
  std::vector<bool> listed(size(), model().scenes.empty());
  if (!model().scenes.empty()) {
    for (const int root : model().scenes[std::max(model().defaultScene, 0)].nodes) listed[root] = true;
  }
  for (int node = 0; node < size(); ++node) {
    int depth = 0;
    if (FindUpwards(node, [&](int) { return ++depth > kDeepestNode; }) != kNoNode) {
      return fault(node, absl::StrCat("has ancestors that form a loop, or more than ", kDeepestNode, " of them"));
    }
    if (FindUpwards(node, [&](int above) -> bool { return listed[above]; }) != kNoNode) shown_.push_back(node);
  }
  return absl::OkStatus();
}

void GltfStage::Name() {
  std::unordered_map<std::string, int> uses;
  for (const int node : shown_) ++uses[model().nodes[node].name];
  for (int node = 0; node < size(); ++node) {
    const std::string& name = model().nodes[node].name;
    const bool usable = !name.empty() && name.size() <= kLongestName;
    std::string& id = nodes_[node].id = name;
    if (usable && uses[name] == 1 && std::ranges::binary_search(shown_, node)) continue;
    id = usable ? absl::StrCat(name, "#", node) : absl::StrCat("node", node);
    while (uses[id]++ > 0) absl::StrAppend(&id, "#", node);
  }
}

bool GltfStage::Contradicts(int clip) const {
  return std::ranges::any_of(model().animations[clip].channels, [&](const tinygltf::AnimationChannel& channel) {
    const std::optional<int> part = PartOf(channel);
    return part && nodes_[channel.target_node].curves[*part];
  });
}

absl::Status GltfStage::Play(int clip) {
  const tinygltf::Animation& animation = model().animations[clip];
  for (const Json& channel : document_.json["animations"][clip]["channels"]) {
    if (channel["sampler"] < animation.samplers.size()) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("animations[", clip, "]: a channel names a sampler that is missing"));
  }
  for (const tinygltf::AnimationChannel& channel : animation.channels) {
    const std::optional<int> part = PartOf(channel);
    if (!part) continue;
    Node& node = nodes_[channel.target_node];
    TUMBLE_TRY_ASSIGN(node.curves[*part],
                      Curve::Read(document_, animation.samplers[channel.sampler], *part == 1 ? 4 : 3));
    node.matrix.reset();
  }
  clips_.push_back(clip);
  return absl::OkStatus();
}

Affine GltfStage::Local(int node, double time) const {
  const Node& own = nodes_[node];
  if (own.matrix) return *own.matrix;
  const auto& [translation, rotation, scale] = own.curves;
  return ToAffine(Trs{translation ? Vec3At(translation->At(time)) : own.rest.translation,
                      rotation ? QuatAt(rotation->At(time)) : own.rest.rotation,
                      scale ? Vec3At(scale->At(time)) : own.rest.scale});
}

Affine GltfStage::Placement(int node, double time, int above) const {
  Affine placement;
  for (; node != above; node = Parent(node)) placement = Local(node, time) * placement;
  return placement;
}

double GltfStage::MovesUntil(int node, int above) const {
  double end = 0;
  for (; node != above; node = Parent(node)) {
    for (const std::optional<Curve>& curve : nodes_[node].curves) end = std::max(end, curve ? curve->end() : 0);
  }
  return end;
}

}  // namespace tumble::client
