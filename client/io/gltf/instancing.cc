// Turns the instances of EXT_mesh_gpu_instancing into nodes.
#include <absl/strings/str_cat.h>

#include <array>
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

// Takes from a node what each of its instances has a copy of.
Json TakeInstanceMembers(Json& node) {
  Json instance = Json::object();
  if (node.contains("name")) instance["name"] = node["name"];
  MoveMembers({"mesh", "skin", "weights"}, node, instance);
  Json& extensions = node["extensions"];
  extensions.erase(kInstancingExtension);
  if (Member(extensions, kPhysicsExtension).contains("collider"))
    MoveMembers({"collider", "motion"}, extensions[kPhysicsExtension], instance["extensions"][kPhysicsExtension]);
  if (extensions.empty()) node.erase("extensions");
  return instance;
}

absl::Status ExpandNode(GltfDocument& document, std::size_t index, std::size_t count) {
  Json& nodes = document.json["nodes"];
  const Json attributes = Extension(nodes[index], kInstancingExtension)["attributes"];
  const Json instance = TakeInstanceMembers(nodes[index]);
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
  for (std::size_t index = 0; index < document.instanced["nodes"].size(); ++index) {
    if (const std::size_t count = CountInstances(document, gltf["nodes"][index]); count > 0)
      TUMBLE_TRY(ExpandNode(document, index, count));
  }
  return absl::OkStatus();
}

}  // namespace tumble::client
