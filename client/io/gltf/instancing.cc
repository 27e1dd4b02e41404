// Turns the instances of EXT_mesh_gpu_instancing into nodes.
#include <absl/strings/str_cat.h>

#include <array>
#include <set>
#include <span>
#include <utility>

#include "client/io/gltf/extensions.h"
#include "proto/common/try.h"

namespace tumble::client {
namespace {

constexpr std::size_t kMaxInstances = 1'000'000;  // Each takes about a kilobyte as a node.
constexpr std::array kExtensionLists = {"extensionsUsed", "extensionsRequired"};

struct InstanceAttribute {
  const char* name;
  const char* member;  // Of a node.
  int width;
};
constexpr std::array<InstanceAttribute, 3> kInstanceAttributes = {
    {{"TRANSLATION", "translation", 3}, {"ROTATION", "rotation", 4}, {"SCALE", "scale", 3}}};

std::size_t CountInstances(const GltfDocument& document, const Json& node) {
  const Json& attributes = Member(Extension(node, kInstancingExtension), "attributes");
  if (attributes.empty() || !node.contains("mesh")) return 0;
  return document.At("accessors", attributes.front())["count"];
}

void MoveMembers(std::initializer_list<const char*> names, Json& from, Json& to) {
  for (const char* name : names) {
    if (from.contains(name)) to[name] = from[name];
    from.erase(name);
  }
}

// The nodes that children, joints or animations count on to be one body.
std::set<std::size_t> FindWholeBodies(const Json& gltf) {
  std::set<std::size_t> whole;
  for (std::size_t index = 0; const Json& node : Member(gltf, "nodes")) {
    const Json& joint = Member(Extension(node, kPhysicsExtension), "joint");
    if (!joint.empty()) whole.insert(joint["connectedNode"].get<std::size_t>());
    if (!joint.empty() || node.contains("children")) whole.insert(index);
    ++index;
  }
  for (const Json& clip : Member(gltf, "animations")) {
    for (const Json& channel : clip["channels"]) {
      if (const std::optional<std::size_t> node = AnimatedNode(channel)) whole.insert(*node);
    }
  }
  return whole;
}

// Gives each instance its own copy of the channels for its node's weights. Returns whether there are any.
bool CopyWeightChannels(std::size_t node, std::size_t first, std::size_t count, Json& gltf) {
  bool found = false;
  for (std::size_t clip = 0; clip < Member(gltf, "animations").size(); ++clip) {
    Json& channels = gltf["animations"][clip]["channels"];
    for (std::size_t index = 0, own = channels.size(); index < own; ++index) {
      if (channels[index]["target"]["path"] != "weights" || AnimatedNode(channels[index]) != node) continue;
      found = true;
      for (std::size_t instance = first; instance < first + count; ++instance) {
        if (instance > first) channels.push_back(Json(channels[index]));
        (instance > first ? channels.back() : channels[index])["target"]["node"] = instance;
      }
    }
  }
  return found;
}

// Takes from a node what each of its instances has a copy of.
Json TakeInstanceMembers(bool is_whole, Json& node) {
  Json instance = Json::object();
  if (node.contains("name")) instance["name"] = node["name"];
  MoveMembers({"mesh", "skin", "weights"}, node, instance);
  Json& extensions = node["extensions"];
  extensions.erase(kInstancingExtension);
  if (Member(extensions, kPhysicsExtension).contains("collider")) {
    Json& physics = instance["extensions"][kPhysicsExtension];
    MoveMembers({"collider"}, extensions[kPhysicsExtension], physics);
    if (!is_whole) MoveMembers({"motion"}, extensions[kPhysicsExtension], physics);
  }
  if (extensions.empty()) node.erase("extensions");
  return instance;
}

absl::Status ExpandNode(GltfDocument& document, std::size_t index, std::size_t count, bool is_whole) {
  Json& nodes = document.json["nodes"];
  const Json attributes = Extension(nodes[index], kInstancingExtension)["attributes"];
  const Json instance = TakeInstanceMembers(is_whole, nodes[index]);
  const bool is_own_collider =
      Member(Member(Member(Extension(instance, kPhysicsExtension), "collider"), "geometry"), "node") == index;
  const std::size_t first = nodes.size();
  for (std::size_t added = first; added < first + count; ++added) {
    nodes.push_back(instance);
    nodes[index]["children"].push_back(added);
    if (is_own_collider) nodes[added]["extensions"][kPhysicsExtension]["collider"]["geometry"]["node"] = added;
  }
  for (const auto& [name, member, width] : kInstanceAttributes) {
    if (!attributes.contains(name)) continue;
    TUMBLE_TRY_ASSIGN(const std::vector<double> numbers, ReadAccessor(document, attributes[name], width));
    if (numbers.size() != count * width)
      return absl::InvalidArgumentError(absl::StrCat("nodes[", index, "]: its instances' attributes differ in count"));
    for (std::size_t i = 0; i < count; ++i) {
      const auto own = std::span(numbers).subspan(i * width, width);
      nodes[first + i][member] = std::vector(own.begin(), own.end());
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ExpandInstances(GltfDocument& document) {
  Json& gltf = document.json;
  std::size_t total = 0;
  for (const Json& node : Member(gltf, "nodes")) total += CountInstances(document, node);
  if (total == 0) return absl::OkStatus();
  if (total > kMaxInstances)
    return absl::InvalidArgumentError(absl::StrCat("has ", total, " instances, but the limit is ", kMaxInstances));
  document.instanced["nodes"] = gltf["nodes"];
  for (const char* list : kExtensionLists) {
    if (!gltf.contains(list)) continue;
    document.instanced[list] = gltf[list];
    std::erase(gltf[list].get_ref<Json::array_t&>(), kInstancingExtension);
    if (gltf[list].empty()) gltf.erase(list);
  }
  const std::set<std::size_t> whole = FindWholeBodies(gltf);
  for (std::size_t index = 0, own = gltf["nodes"].size(); index < own; ++index) {
    const std::size_t count = CountInstances(document, gltf["nodes"][index]);
    if (count == 0) continue;
    if (CopyWeightChannels(index, gltf["nodes"].size(), count, gltf)) document.instanced = nullptr;
    TUMBLE_TRY(ExpandNode(document, index, count, whole.contains(index)));
  }
  return absl::OkStatus();
}

}  // namespace tumble::client
