// Converts glTF skins to rigs, and applies --spring, --damper, --radius, --rigid and --stretchy.
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <optional>
#include <set>

#include "client/io/gltf/import/context.h"
#include "client/io/gltf/import/node_names.h"
#include "proto/common/try.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr const char* kRigidBone = "rigid";

struct SkinGroup {
  int skin;  // The lowest index among its skins.
  std::set<int> joints;
};

// Groups the skins that share a joint, since they form one skeleton.
std::vector<SkinGroup> GroupSkins(const GltfSceneGraph& graph) {
  std::vector<SkinGroup> groups;
  const Json& skins = Member(graph.document().json, "skins");
  for (int skin = static_cast<int>(skins.size()) - 1; skin >= 0; --skin) {
    SkinGroup group = {skin};
    for (const int joint : skins[skin]["joints"]) {
      if (std::ranges::binary_search(graph.scene_nodes(), joint) && !IsDegenerate(graph.Placement(joint).linear)) {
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
        absl::StrCat(flag, ": ", Quote(choice.value), " is not a number of 0 or more; give NUMBER or BONE=NUMBER"));
  }
  return choices;
}

// Returns the value given for a bone or for its nearest ancestor, or else the default. Null if there is none.
const std::string* Inherited(const GltfSceneGraph& graph, const Choices& choices, int node) {
  const auto found = choices.find(graph.FindUpwards(node, [&](int above) { return choices.contains(above); }));
  return found == choices.end() ? nullptr : &found->second.value;
}

std::optional<double> AmountIn(const std::string* text) {
  double amount = 0;
  return text != nullptr && absl::SimpleAtod(*text, &amount) ? std::optional(amount) : std::nullopt;
}

std::string RigId(const ImportContext& context, int skin) {
  std::string name = context.graph.document().At("skins", skin).value("name", "");
  if (name.empty() || name.size() > kMaxNameBytes) name = absl::StrCat("skin", skin);
  while (std::ranges::count(context.scene.rigs(), name, &v1::Rig::id) > 0) absl::StrAppend(&name, "#", skin);
  return name;
}

void AddRig(ImportContext& context, const SkinGroup& group, const Choices& springs, const Choices& dampers,
            const Choices& radii) {
  const GltfSceneGraph& graph = context.graph;
  const std::string id = RigId(context, group.skin);
  v1::Rig& rig = *context.scene.add_rigs();
  rig.set_id(id);
  rig.set_stretchy(context.options.stretchy);
  for (const int node : group.joints) {
    v1::Bone& bone = *rig.add_bones();
    bone.set_id(graph.Id(node));
    const int parent = graph.FindUpwards(graph.Parent(node), [&](int above) { return group.joints.contains(above); });
    if (parent != kNoNode) bone.set_parent(graph.Id(parent));
    Assign(bone.mutable_matrix(), MatrixOf(graph.Placement(node)));
    if (graph.MovesUntil(node, parent) > 0) *bone.mutable_keys() = context.AnimationOf(node);

    const std::string* spring = Inherited(graph, springs, node);
    bone.set_rigid(spring == nullptr ? !context.options.springs.empty() : *spring == kRigidBone);
    if (const std::optional<double> amount = AmountIn(spring)) bone.set_spring(*amount);
    if (const std::optional<double> amount = AmountIn(Inherited(graph, dampers, node))) bone.set_damper(*amount);
    if (bone.rigid() || parent == kNoNode) continue;  // It follows the animation, so nothing can push it.
    if (const std::optional<double> amount = AmountIn(Inherited(graph, radii, node))) bone.set_radius(*amount);
  }
}

}  // namespace

absl::Status AddRigs(ImportContext& context) {
  const GltfSceneGraph& graph = context.graph;
  const ImportOptions& options = context.options;
  const bool asked = options.SetsBones();
  if (!context.bodies.empty() && !asked) return absl::OkStatus();
  const std::vector<SkinGroup> groups = GroupSkins(graph);
  std::vector<int> bones;
  for (const SkinGroup& group : groups) bones.insert(bones.end(), group.joints.begin(), group.joints.end());
  if (asked && bones.empty()) {
    return absl::InvalidArgumentError("has no skin, so there are no bones for --spring, --damper, --radius or --rigid");
  }

  const NodeNames names(graph, bones, "bone");
  TUMBLE_TRY_ASSIGN(Choices springs, ReadAmounts(names, "--spring", options.springs));
  TUMBLE_TRY_ASSIGN(const Choices dampers, ReadAmounts(names, "--damper", options.dampers));
  TUMBLE_TRY_ASSIGN(const Choices radii, ReadAmounts(names, "--radius", options.radii));
  for (const std::string& name : options.rigid) TUMBLE_TRY(names.Choose("--rigid", name, kRigidBone, springs));

  const auto is_simulated = [&](int joint) {
    return graph.FindUpwards(joint, [&](int above) { return context.IsActive(above); }) != kNoNode;
  };
  for (const SkinGroup& group : groups) {
    if (std::ranges::any_of(group.joints, is_simulated)) {
      context.Warn(*group.joints.begin(),
                   "belongs to a skin that is moved by rigid bodies, so its bones get no springs");
    } else if (asked || std::ranges::any_of(group.joints, [&](int joint) { return graph.MovesUntil(joint) > 0; })) {
      AddRig(context, group, springs, dampers, radii);
    }
  }
  return absl::OkStatus();
}

}  // namespace tumble::client
