#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/io/common/affine.h"
#include "client/io/gltf/curve.h"
#include "client/io/gltf/document.h"

namespace tumble::client {

inline constexpr int kNoNode = -1;
inline constexpr std::size_t kMaxNameBytes = 400;  // A bone's id joins two names, and is limited to 1,024 bytes.
inline constexpr std::array<const char*, 3> kTrsNames = {"translation", "rotation", "scale"};

// A glTF file's node hierarchy, with the chosen animations applied to it. It owns the document. Nodes are identified by
// their index in the file.
class GltfSceneGraph {
 public:
  // `clips` holds the names or indices of the animations to play. If it is empty, all animations play, except those
  // that move something that an earlier one already moves.
  static absl::StatusOr<GltfSceneGraph> Create(GltfDocument document, const std::vector<std::string>& clips,
                                               std::vector<std::string>& warnings);

  const GltfDocument& document() const { return document_; }
  const std::vector<int>& clips() const { return clips_; }  // The indices of the animations that play.

  int size() const { return static_cast<int>(nodes_.size()); }
  const std::vector<int>& scene_nodes() const {
    return scene_nodes_;
  }  // The nodes of the default scene, in index order.
  int Parent(int node) const { return nodes_[node].parent; }
  const Json& NodeJson(int node) const { return document_.At("nodes", node); }
  const std::string& Name(int node) const { return nodes_[node].name; }

  // A unique id: the name if no other node shares it, "name#7" if one does, or "node7" if there is no usable name.
  const std::string& Id(int node) const { return nodes_[node].id; }

  // Returns the node for each body and then each bone, or kNoNode for one that has no node with its id.
  std::vector<int> NodesOf(const Scene& scene) const;

  // The node's transform relative to its parent: without animation, and at a time in seconds.
  const Trs& Rest(int node) const { return nodes_[node].rest; }
  Affine Local(int node, double time) const;

  // The node's transform relative to `above`, which must be the node itself, an ancestor, or kNoNode for the world.
  Affine Placement(int node, double time = 0, int above = kNoNode) const;

  // The time in seconds when Placement() last changes, or 0 if it is constant.
  double MovesUntil(int node, int above = kNoNode) const;

  // One curve for each morph target of the node's mesh, or none if its weights are not animated.
  const std::vector<Curve>& WeightCurves(int node) const { return nodes_[node].weights; }

  // The time in seconds when one of those curves last changes, or 0 if none does.
  double MorphsUntil(int node) const;

  // The curves that animate physics, by their KHR_animation_pointer. Each has the first number of its property.
  const std::map<std::string, Curve>& physics_curves() const { return physics_curves_; }

  // Whether negative scales, of the node or of its ancestors, reverse its Y axis at the start.
  bool IsUpsideDown(int node) const;

  // Returns the node itself or its nearest ancestor that passes `test`, or kNoNode if none does.
  template <class Test>
  int FindUpwards(int node, const Test& test) const {
    while (node != kNoNode && !test(node)) node = Parent(node);
    return node;
  }

 private:
  struct Node {
    int parent = kNoNode;
    std::string name;
    std::string id;
    Trs rest;
    std::optional<Affine> matrix;                // Set if the file gives a matrix, and the node is not animated.
    std::array<std::optional<Curve>, 3> curves;  // In the order of kTrsNames.
    std::vector<Curve> weights;
    bool scales_shape = false;  // Whether it or a descendant has an implicit shape as its collider.
  };

  absl::Status LinkParents();
  void AssignIds();
  void MarkImplicitShapes();
  Vec3 ScaleAt(int node, double time) const;
  bool ConflictsWithEarlierClip(int clip) const;
  absl::Status Play(int clip);
  absl::Status PlayWeights(int node, const Json& sampler);

  GltfDocument document_;
  std::vector<Node> nodes_;
  std::vector<int> scene_nodes_;
  std::vector<int> clips_;
  std::map<std::string, Curve> physics_curves_;
};

}  // namespace tumble::client
