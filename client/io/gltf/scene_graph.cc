#include "client/io/gltf/scene_graph.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "proto/common/try.h"
#include "solver/math/assert.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr int kMaxNodeDepth = 10'000;
constexpr double kFlatScale = 1e-4;  // Stands in for a scale of 0 that flattens an implicit shape.

// Returns the index in kTrsNames of the property that a channel animates, or nothing if it animates something else.
std::optional<int> TrsPartOf(const Json& channel) {
  const auto* const name = std::ranges::find(kTrsNames, channel["target"]["path"].get<std::string>());
  if (name == kTrsNames.end() || !channel["target"].contains("node")) return std::nullopt;
  return static_cast<int>(name - kTrsNames.begin());
}

bool AnimatesWeights(const Json& channel) {
  return channel["target"]["path"] == "weights" && channel["target"].contains("node");
}

// Returns the KHR_animation_pointer of a channel that animates physics or a single weight, or else "".
std::string PhysicsPointerOf(const Json& channel) {
  const std::string pointer = Extension(channel["target"], kPointerExtension).value("pointer", "");
  const auto has = [&](const char* step) { return absl::StrContains(pointer, step); };
  return has(kPhysicsExtension) || has(kShapesExtension) || has("/weights/") ? pointer : "";
}

// `wanted` is a name or an index. A name takes precedence.
absl::StatusOr<int> FindClip(const Json& animations, const std::string& wanted) {
  for (int clip = 0; clip < std::ssize(animations); ++clip) {
    if (animations[clip].value("name", "") == wanted) return clip;
  }
  std::string known;
  for (int clip = 0; clip < std::ssize(animations); ++clip) {
    if (wanted == std::to_string(clip)) return clip;
    if (clip < 20) absl::StrAppend(&known, clip > 0 ? ", " : "", clip, " ", Quote(animations[clip].value("name", "")));
  }
  return absl::InvalidArgumentError(
      absl::StrCat("--animation: there is no ", Quote(wanted), "; the file has ", known.empty() ? "none" : known));
}

}  // namespace

absl::StatusOr<GltfSceneGraph> GltfSceneGraph::Create(GltfDocument document, const std::vector<std::string>& clips,
                                                      std::vector<std::string>& warnings) {
  GltfSceneGraph graph;
  graph.document_ = std::move(document);
  for (const Json& source : Member(graph.document_.json, "nodes")) {
    Node& node = graph.nodes_.emplace_back();
    node.name = source.value("name", "");
    node.rest = {Vec3At(source.value("translation", Vector{})), QuatAt(source.value("rotation", Quaternion{})),
                 Vec3At(source.value("scale", Vector{1, 1, 1}))};
    if (source.contains("matrix")) node.rest = ToTrs(node.matrix.emplace(AffineAt(source["matrix"].get<Matrix>())));
  }
  TUMBLE_TRY(graph.LinkParents());
  graph.AssignIds();
  graph.MarkImplicitShapes();
  const Json& animations = Member(graph.document_.json, "animations");
  for (const std::string& name : clips) {
    TUMBLE_TRY_ASSIGN(const int clip, FindClip(animations, name));
    if (graph.ConflictsWithEarlierClip(clip)) {
      return absl::InvalidArgumentError("--animation: " + Quote(name) + " moves the same node as an earlier one");
    }
    TUMBLE_TRY(graph.Play(clip));
  }
  int skipped = 0;
  for (int clip = 0; clips.empty() && clip < std::ssize(animations); ++clip) {
    if (Member(animations[clip], "extras").contains(kBakedMark)) continue;
    if (!graph.ConflictsWithEarlierClip(clip)) {
      TUMBLE_TRY(graph.Play(clip));
    } else if (skipped++ == 0) {
      warnings.push_back(absl::StrCat("animation ", clip, " ", Quote(animations[clip].value("name", "")),
                                      " is skipped, like any other that moves the same nodes as an earlier one; "
                                      "choose with --animation"));
    }
  }
  return graph;
}

absl::Status GltfSceneGraph::LinkParents() {
  const auto error = [](int node, const std::string& text) {
    return absl::InvalidArgumentError(absl::StrCat("nodes[", node, "]: ", text));
  };
  for (int node = 0; node < size(); ++node) {
    for (const int child : Member(NodeJson(node), "children")) {
      if (std::exchange(nodes_[child].parent, node) != kNoNode) return error(child, "is listed as a child twice");
    }
  }
  const Json& scenes = Member(document_.json, "scenes");
  std::vector<bool> listed(size(), scenes.empty());  // In a file without scenes, every node counts.
  if (!scenes.empty()) {
    for (const int root : Member(scenes[document_.json.value("scene", 0)], "nodes")) listed[root] = true;
  }
  for (int node = 0; node < size(); ++node) {
    int depth = 0;
    if (FindUpwards(node, [&](int) { return ++depth > kMaxNodeDepth; }) != kNoNode) {
      return error(node, absl::StrCat("has ancestors that form a loop, or more than ", kMaxNodeDepth, " of them"));
    }
    if (FindUpwards(node, [&](int above) -> bool { return listed[above]; }) != kNoNode) scene_nodes_.push_back(node);
  }
  return absl::OkStatus();
}

void GltfSceneGraph::AssignIds() {
  std::unordered_map<std::string, int> uses;
  for (const int node : scene_nodes_) ++uses[Name(node)];
  for (int node = 0; node < size(); ++node) {
    const std::string& name = Name(node);
    const bool usable = !name.empty() && name.size() <= kMaxNameBytes;
    std::string& id = nodes_[node].id = name;
    if (usable && uses[name] == 1 && std::ranges::binary_search(scene_nodes_, node)) continue;
    id = usable ? absl::StrCat(name, "#", node) : absl::StrCat("node", node);
    while (uses[id]++ > 0) absl::StrAppend(&id, "#", node);
  }
}

void GltfSceneGraph::MarkImplicitShapes() {
  for (int node = 0; node < size(); ++node) {
    if (Member(Member(Extension(NodeJson(node), kPhysicsExtension), "collider"), "geometry").contains("shape"))
      FindUpwards(node, [this](int above) { return std::exchange(nodes_[above].scales_shape, true); });
  }
}

bool GltfSceneGraph::ConflictsWithEarlierClip(int clip) const {
  return std::ranges::any_of(document_.At("animations", clip)["channels"], [&](const Json& channel) {
    if (physics_curves_.contains(PhysicsPointerOf(channel))) return true;
    if (AnimatesWeights(channel)) return !WeightCurves(channel["target"]["node"]).empty();
    const std::optional<int> part = TrsPartOf(channel);
    return part && nodes_[channel["target"]["node"].get<int>()].curves[*part];
  });
}

absl::Status GltfSceneGraph::Play(int clip) {
  const Json& animation = document_.At("animations", clip);
  for (const Json& channel : animation["channels"]) {
    const std::size_t sampler = channel["sampler"];
    if (sampler >= animation["samplers"].size()) {
      return absl::InvalidArgumentError(absl::StrCat("animations[", clip, "]: a channel uses a missing sampler"));
    }
    if (AnimatesWeights(channel)) TUMBLE_TRY(PlayWeights(channel["target"]["node"], animation["samplers"][sampler]));
    if (const std::string pointer = PhysicsPointerOf(channel); !pointer.empty()) {
      TUMBLE_TRY_ASSIGN(std::vector<Curve> numbers, Curve::ReadNumbers(document_, animation["samplers"][sampler]));
      physics_curves_.emplace(pointer, std::move(numbers[0]));
    }
    const std::optional<int> part = TrsPartOf(channel);
    if (!part) continue;
    Node& node = nodes_[channel["target"]["node"].get<int>()];
    TUMBLE_TRY_ASSIGN(node.curves[*part], Curve::Read(document_, animation["samplers"][sampler], *part == 1 ? 4 : 3));
    node.matrix.reset();
  }
  clips_.push_back(clip);
  return absl::OkStatus();
}

absl::Status GltfSceneGraph::PlayWeights(int node, const Json& sampler) {
  if (!NodeJson(node).contains("mesh")) return absl::OkStatus();
  const auto targets = static_cast<int>(CountMorphTargets(document_.At("meshes", NodeJson(node)["mesh"])));
  if (targets == 0) return absl::OkStatus();
  TUMBLE_TRY_ASSIGN(nodes_[node].weights, Curve::ReadWeights(document_, sampler, targets));
  return absl::OkStatus();
}

std::vector<int> GltfSceneGraph::NodesOf(const Scene& scene) const {
  std::unordered_map<std::string_view, int> known;
  for (const int node : scene_nodes_) known.emplace(Id(node), node);
  std::vector<int> nodes;
  const auto add = [&](const std::string& id) { nodes.push_back(known.contains(id) ? known[id] : kNoNode); };
  for (const Body& body : scene.bodies) add(body.id);
  for (const Rig& rig : scene.rigs) {
    for (const Bone& bone : rig.bones) add(bone.id);
  }
  return nodes;
}

// KHR_physics_rigid_bodies disables a shape only if all three are 0.
Vec3 GltfSceneGraph::ScaleAt(int node, double time) const {
  const Node& own = nodes_[node];
  const std::optional<Curve>& curve = own.curves[2];
  Vec3 scale = curve ? Vec3At(curve->At(time)) : own.rest.scale;
  if (!own.scales_shape || LengthSquared(scale) == 0) return scale;
  for (int axis = 0; axis < 3; ++axis) scale[axis] = scale[axis] == 0 ? kFlatScale : scale[axis];
  return scale;
}

bool GltfSceneGraph::IsUpsideDown(int node) const {
  Vec3 up = {0, 1, 0};
  for (int above = node; above != kNoNode; above = Parent(above)) {
    const std::optional<Curve>& rotation = nodes_[above].curves[1];
    up = ToAffine(Trs{{}, rotation ? QuatAt(rotation->At(0)) : nodes_[above].rest.rotation, {1, 1, 1}}) * up;
  }
  return Dot(up, Placement(node).linear[1]) < 0;
}

Affine GltfSceneGraph::Local(int node, double time) const {
  const Node& own = nodes_[node];
  if (own.matrix) return *own.matrix;
  const auto& [translation, rotation, scale] = own.curves;
  return ToAffine(Trs{translation ? Vec3At(translation->At(time)) : own.rest.translation,
                      rotation ? QuatAt(rotation->At(time)) : own.rest.rotation, ScaleAt(node, time)});
}

Affine GltfSceneGraph::Placement(int node, double time, int above) const {
  TUMBLE_ASSERT(FindUpwards(node, [&](int ancestor) { return ancestor == above; }) == above);
  Affine placement;
  for (; node != above; node = Parent(node)) placement = Local(node, time) * placement;
  return placement;
}

double GltfSceneGraph::MovesUntil(int node, int above) const {
  double end = 0;
  for (; node != above; node = Parent(node)) {
    for (const std::optional<Curve>& curve : nodes_[node].curves) end = std::max(end, curve ? curve->end() : 0);
  }
  return end;
}

double GltfSceneGraph::MorphsUntil(int node) const {
  double end = 0;
  for (const Curve& curve : WeightCurves(node)) end = std::max(end, curve.end());
  return end;
}

}  // namespace tumble::client
