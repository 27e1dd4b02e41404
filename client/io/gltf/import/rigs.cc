// Skins, as rigs.
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <optional>
#include <set>

#include "client/io/gltf/import/draft.h"
#include "client/io/gltf/import/node_names.h"
#include "proto/common/try.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr const char* kRigidBone = "rigid";

struct SkinGroup {
  int skin;  // The first.
  std::set<int> joints;
};

// Skins that share a joint are one skeleton.
std::vector<SkinGroup> GroupSkins(const GltfStage& stage) {
  std::vector<SkinGroup> groups;
  for (int skin = static_cast<int>(stage.model().skins.size()) - 1; skin >= 0; --skin) {
    SkinGroup group = {skin};
    for (const int joint : stage.model().skins[skin].joints) {
      if (std::ranges::binary_search(stage.shown(), joint) && !IsFlat(stage.Placement(joint).linear)) {
        group.joints.insert(joint);
      }
    }
    std::erase_if(groups, [&](const SkinGroup& other) {
      const bool shares = std::ranges::any_of(other.joints, [&](int joint) { return group.joints.contains(joint); });
      if (shares) group.joints.insert(other.joints.begin(), other.joints.end());
      return shares;
    });
    if (!group.joints.empty()) groups.insert(groups.begin(), group);
  }
  return groups;
}

absl::StatusOr<Choices> ReadAmounts(const NodeNames& names, const char* flag,
                                    const std::vector<std::string>& settings) {
  TUMBLE_TRY_ASSIGN(Choices choices, names.Read(flag, settings));
  for (const auto& [node, choice] : choices) {
    if (double amount = 0; absl::SimpleAtod(choice.value, &amount) && amount >= 0 && std::isfinite(amount)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat(flag, ": ", Quote(choice.value), " is not a number from 0 up; give NUMBER, or BONE=NUMBER"));
  }
  return choices;
}

// What a flag says of a bone holds for those below it.
const std::string* Inherited(const GltfStage& stage, const Choices& choices, int node) {
  const auto found = choices.find(stage.FindUpwards(node, [&](int above) { return choices.contains(above); }));
  return found == choices.end() ? nullptr : &found->second.value;
}

std::optional<double> AmountIn(const std::string* text) {
  double amount = 0;
  return text != nullptr && absl::SimpleAtod(*text, &amount) ? std::optional(amount) : std::nullopt;
}

std::string RigId(const Draft& draft, int skin) {
  std::string name = draft.stage.model().skins[skin].name;
  if (name.empty() || name.size() > 400) name = absl::StrCat("skin", skin);
  while (std::ranges::count(draft.scene.rigs(), name, &v1::Rig::id) > 0) absl::StrAppend(&name, "#", skin);
  return name;
}

void AddRig(Draft& draft, const SkinGroup& group, const Choices& springs, const Choices& dampers) {
  const GltfStage& stage = draft.stage;
  const std::string id = RigId(draft, group.skin);
  v1::Rig& rig = *draft.scene.add_rigs();
  rig.set_id(id);
  for (const int node : group.joints) {
    v1::Bone& bone = *rig.add_bones();
    bone.set_id(stage.Id(node));
    const int parent = stage.FindUpwards(stage.Parent(node), [&](int above) { return group.joints.contains(above); });
    if (parent != kNoNode) bone.set_parent(stage.Id(parent));
    Assign(bone.mutable_matrix(), MatrixOf(stage.Placement(node)));
    if (stage.MovesUntil(node, parent) > 0) *bone.mutable_keys() = draft.AnimationOf(node);

    const std::string* spring = Inherited(stage, springs, node);
    bone.set_rigid(spring == nullptr ? !draft.options.springs.empty() : *spring == kRigidBone);
    if (const std::optional<double> amount = AmountIn(spring)) bone.set_spring(*amount);
    if (const std::optional<double> amount = AmountIn(Inherited(stage, dampers, node))) bone.set_damper(*amount);
  }
}

}  // namespace

absl::Status AddRigs(Draft& draft, bool only_if_asked) {
  const GltfStage& stage = draft.stage;
  const GltfOptions& options = draft.options;
  const bool asked = options.SetsBones();
  if (only_if_asked && !asked) return absl::OkStatus();
  const std::vector<SkinGroup> groups = GroupSkins(stage);
  std::vector<int> bones;
  for (const SkinGroup& group : groups) bones.insert(bones.end(), group.joints.begin(), group.joints.end());
  if (asked && bones.empty())
    return absl::InvalidArgumentError("has no skin for --spring, --damper or --rigid to act on");

  const NodeNames names(stage, bones, "bone");
  TUMBLE_TRY_ASSIGN(Choices springs, ReadAmounts(names, "--spring", options.springs));
  TUMBLE_TRY_ASSIGN(const Choices dampers, ReadAmounts(names, "--damper", options.dampers));
  for (const std::string& name : options.rigid) TUMBLE_TRY(names.Choose("--rigid", name, kRigidBone, springs));

  const auto is_simulated = [&](int joint) {
    return stage.FindUpwards(joint, [&](int above) { return draft.IsActive(above); }) != kNoNode;
  };
  for (const SkinGroup& group : groups) {
    if (std::ranges::any_of(group.joints, is_simulated)) {
      draft.Warn(*group.joints.begin(), "is in a skin that rigid bodies move, which gets no springs");
    } else if (asked || std::ranges::any_of(group.joints, [&](int joint) { return stage.MovesUntil(joint) > 0; })) {
      AddRig(draft, group, springs, dampers);
    }
  }
  return absl::OkStatus();
}

}  // namespace tumble::client
