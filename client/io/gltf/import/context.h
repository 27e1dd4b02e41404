// The state that the steps of a glTF import share.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "client/io/gltf/import/import_gltf.h"
#include "client/io/gltf/scene_graph.h"
#include "tumble/v1/scene.pb.h"

namespace tumble::client {

inline constexpr double kWaterDensity = 1000;  // kg/m³. Used for a body that has no mass in the file.
inline constexpr double kGltfFriction = 0.6;   // The default of KHR_physics_rigid_bodies.

inline constexpr int kMaxHalvings = 6;  // How often a frame may be halved, for keys on a path that turns fast.

using Doubles = google::protobuf::RepeatedField<double>;
using Keys = google::protobuf::RepeatedPtrField<v1::Key>;

template <class Numbers>
void Assign(Doubles* field, const Numbers& numbers) {
  field->Assign(numbers.begin(), numbers.end());
}

void AssignPoints(Doubles* field, std::span<const Vector> points);

// Whether a path through these three placements turns too far to have keys only at its ends.
bool TurnsTooFar(const Affine& from, const Affine& middle, const Affine& to);

// The scene that is being built from a glTF file.
struct ImportContext {
  const GltfSceneGraph& graph;
  const ImportOptions& options;
  v1::Scene scene;                                   // Its fps and end time are set before the first step.
  std::map<int, v1::Body> bodies;                    // By node. They are added to `scene` last.
  std::map<std::string, bool> has_volume;            // By name, for each of the scene's shapes.
  std::map<std::string, std::vector<int>> warnings;  // Each warning, with the nodes that it applies to.
  std::map<int, int> fractures;                      // The number of pieces, by node.
  std::size_t key_points = 0;                        // The points in all mesh keys so far.
  std::set<std::string> used_pointers;

  const Json& PhysicsOf(int node) const { return Extension(graph.NodeJson(node), kPhysicsExtension); }
  // One of the physics extension's top-level lists, such as "physicsMaterials".
  const Json& Shared(const char* list) const {
    return Member(Extension(graph.document().json, kPhysicsExtension), list);
  }

  // The curve that a KHR_animation_pointer has, or null. It counts as used.
  const Curve* UseCurve(const std::string& pointer);

  bool IsActive(int node) const { return bodies.contains(node) && bodies.at(node).kind() != v1::KIND_PASSIVE; }
  void Warn(int node, const std::string& text) { warnings[text].push_back(node); }

  // Adds a body where the node is at time 0, without a shape.
  v1::Body& AddBody(int node, v1::Kind kind);

  // Returns the times after 0 at which to sample an animation that lasts until `end`: each frame, and the end itself.
  std::vector<double> FrameTimes(double end) const;

  // Returns keys for a path from time 0 to `end`: one for each frame, and more where the path turns fast.
  Keys Sample(int node, const std::function<Affine(double time)>& path, double end);
  Keys AnimationOf(int node);
};

// Gives a body without a collider a small box that collides with no other body.
void SetPlaceholderShape(v1::Body& body);

// Puts a body or part on a layer that only this body uses, so that it collides with no other body.
template <class BodyOrPart>
void Isolate(const std::string& body_id, BodyOrPart& owner) {
  owner.add_layers("only " + body_id);
  owner.add_collides_with("only " + body_id);
}

// The steps of an import, in order.
absl::StatusOr<std::map<int, int>> ReadFractures(const ImportContext& context);
absl::Status AddPhysicsBodies(ImportContext& context);
absl::Status AddPickedBodies(ImportContext& context);
absl::Status AddFractures(ImportContext& context);
absl::Status AddGlue(ImportContext& context);
void AddJoints(ImportContext& context);
absl::Status AddRigs(ImportContext& context);

}  // namespace tumble::client
