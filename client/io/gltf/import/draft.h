#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "client/io/gltf/import/gltf_options.h"
#include "client/io/gltf/stage.h"
#include "tumble/v1/scene.pb.h"

namespace tumble::client {

inline constexpr double kWaterDensity = 1000;  // kg/m³, where a file gives no mass.
inline constexpr double kGltfFriction = 0.6;

using Doubles = google::protobuf::RepeatedField<double>;
using Keys = google::protobuf::RepeatedPtrField<v1::Key>;

template <class Numbers>
void Assign(Doubles* field, const Numbers& numbers) {
  field->Assign(numbers.begin(), numbers.end());
}

// A scene that is being made of a glTF file.
struct Draft {
  const GltfStage& stage;
  const GltfOptions& options;
  v1::Scene scene;                                // With its fps and its end set.
  std::map<int, v1::Body> bodies;                 // By node.
  std::map<std::string, bool> has_volume;         // For each of the scene's shapes.
  std::map<std::string, std::vector<int>> notes;  // The nodes that each warning is about.

  const Json& PhysicsOf(int node) const { return Extension(stage.document().json["nodes"][node], kPhysicsExtension); }
  const Json& Shared(const char* list) const {
    return Member(Extension(stage.document().json, kPhysicsExtension), list);
  }

  bool IsActive(int node) const { return bodies.contains(node) && bodies.at(node).kind() != v1::KIND_PASSIVE; }
  void Warn(int node, const std::string& text) { notes[text].push_back(node); }

  // Placed as its node is at time 0, with no shape yet.
  v1::Body& AddBody(int node, v1::Kind kind);

  // Samples a path from time 0 to `end`: at every frame, and between them where it turns fast.
  Keys Sample(int node, const std::function<Affine(double time)>& path, double end);
  Keys AnimationOf(int node);
};

// For a body that has no collider: it gets a small box, and collides with no other body.
void MakeGhost(v1::Body& body);

// Gives it a layer of its own, and no other to collide with.
template <class BodyOrPart>
void Isolate(const std::string& body_id, BodyOrPart& owner) {
  owner.add_layers("only " + body_id);
  owner.add_collides_with("only " + body_id);
}

// The steps of an import, in order.
absl::Status AddPhysicsBodies(Draft& draft);
absl::Status AddPickedBodies(Draft& draft);
void AddJoints(Draft& draft);
absl::Status AddRigs(Draft& draft, bool only_if_asked);

}  // namespace tumble::client
