#include "client/io/gltf/import/surfaces.h"

#include <algorithm>

namespace tumble::client {
namespace {

constexpr int kNoFilter = -1;

std::string LayerOf(int filter) { return filter == kNoFilter ? "no filter" : "filter " + std::to_string(filter); }

bool ShareAny(const Json& some, const Json& others) {
  return std::find_first_of(some.begin(), some.end(), others.begin(), others.end()) != some.end();
}

// The extension writes of subsets, but the files that come with it need one system in common to be enough.
bool Admits(const Json& filter, const Json& other) {
  const Json& systems = Member(other, "collisionSystems");
  if (ShareAny(systems, Member(filter, "notCollideWithSystems"))) return false;
  return systems.empty() || !filter.contains("collideWithSystems") || ShareAny(systems, filter["collideWithSystems"]);
}

v1::Combine CombineOf(const Json& word) {
  if (word == "average") return v1::COMBINE_AVERAGE;
  if (word == "minimum") return v1::COMBINE_MIN;
  if (word == "maximum") return v1::COMBINE_MAX;
  return word == "multiply" ? v1::COMBINE_MULTIPLY : v1::COMBINE_UNSPECIFIED;
}

}  // namespace

Surfaces::Surfaces(Draft& draft) : draft_(draft) {
  for (const int node : draft.stage.shown()) {
    const Json& physics = draft.PhysicsOf(node);
    if (physics.contains("collider")) collides_with_[physics["collider"].value("collisionFilter", kNoFilter)];
  }
  const Json none = Json::object();
  const auto filter = [&](int i) -> const Json& { return i == kNoFilter ? none : draft.Shared("collisionFilters")[i]; };
  for (auto& [own, layers] : collides_with_) {
    for (const auto& [other, unused] : collides_with_) {
      if (Admits(filter(own), filter(other)) && Admits(filter(other), filter(own))) layers.push_back(LayerOf(other));
    }
  }
}

void Surfaces::Apply(int node, const std::string& body_id, v1::Part& part) const {
  const Json& collider = draft_.PhysicsOf(node)["collider"];
  if (collider.contains("physicsMaterial")) {
    ApplyMaterial(node, draft_.Shared("physicsMaterials")[collider["physicsMaterial"].get<int>()], part);
  }
  const int filter = collider.value("collisionFilter", kNoFilter);
  const std::vector<std::string>& layers = collides_with_.at(filter);
  if (layers.empty()) return Isolate(body_id, part);
  part.add_layers(LayerOf(filter));
  if (layers.size() < collides_with_.size()) part.mutable_collides_with()->Add(layers.begin(), layers.end());
}

void Surfaces::ApplyMaterial(int node, const Json& material, v1::Part& part) const {
  part.set_friction(material.value("dynamicFriction", kGltfFriction));
  if (material.value("staticFriction", part.friction()) != part.friction()) {
    draft_.Warn(node, "has a staticFriction of its own; its dynamicFriction is used for both");
  }
  const double restitution = material.value("restitution", 0.0);
  if (restitution > 1) draft_.Warn(node, "has a restitution above 1, which counts as 1");
  part.set_bounce(std::min(restitution, 1.0));
  part.set_friction_combine(CombineOf(Member(material, "frictionCombine")));
  part.set_bounce_combine(CombineOf(Member(material, "restitutionCombine")));
}

}  // namespace tumble::client
