#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "client/io/gltf/affine.h"
#include "client/io/gltf/curve.h"
#include "client/io/gltf/document.h"

namespace tumble::client {

inline constexpr int kNoNode = -1;
inline constexpr std::array<const char*, 3> kTrsNames = {"translation", "rotation", "scale"};

// A glTF file's tree of nodes, as the chosen animations move it.
class GltfStage {
 public:
  // `clips` are names or numbers of animations. With none, it plays all that do not contradict an earlier one.
  static absl::StatusOr<GltfStage> Create(GltfDocument document, const std::vector<std::string>& clips,
                                          std::vector<std::string>& warnings);

  const GltfDocument& document() const { return document_; }
  const tinygltf::Model& model() const { return document_.model; }
  const std::vector<int>& clips() const { return clips_; }

  int size() const { return static_cast<int>(nodes_.size()); }
  const std::vector<int>& shown() const { return shown_; }  // The nodes of the file's scene, rising.
  int Parent(int node) const { return nodes_[node].parent; }

  // The node's name if that is its own; or else "name#7", or "node7".
  const std::string& Id(int node) const { return nodes_[node].id; }

  const Trs& Rest(int node) const { return nodes_[node].rest; }
  Affine Local(int node, double time) const;

  // As seen from the ancestor `above`; by default, from the world.
  Affine Placement(int node, double time = 0, int above = kNoNode) const;

  // When that placement last changes: 0 if it never does.
  double MovesUntil(int node, int above = kNoNode) const;

  // The node or its nearest ancestor for which `test` holds, or kNoNode.
  template <class Test>
  int FindUpwards(int node, const Test& test) const {
    while (node != kNoNode && !test(node)) node = Parent(node);
    return node;
  }

 private:
  struct Node {
    int parent = kNoNode;
    std::string id;
    Trs rest;
    std::optional<Affine> matrix;
    std::array<std::optional<Curve>, 3> curves;  // As kTrsNames.
  };

  absl::Status Link();
  void Name();
  bool Contradicts(int clip) const;
  absl::Status Play(int clip);

  GltfDocument document_;
  std::vector<Node> nodes_;
  std::vector<int> shown_;
  std::vector<int> clips_;
};

}  // namespace tumble::client
