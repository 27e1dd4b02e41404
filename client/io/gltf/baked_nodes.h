#pragma once

#include <map>

#include "client/io/common/formats.h"
#include "client/io/gltf/scene_graph.h"

namespace tumble::client {

// Where a bake puts the nodes of its glTF source. The bake must have one, and must outlive this.
class BakedNodes {
 public:
  explicit BakedNodes(const FinishedBake& bake) : graph_(*bake.input.source), recording_(bake.recording) {
    const std::vector<int> nodes = graph_.NodesOf(bake.input.scene);
    for (int body = 0; body < std::ssize(nodes); ++body) {
      if (nodes[body] != kNoNode) body_of_.emplace(nodes[body], body);
    }
  }

  const std::map<int, int>& bodies() const { return body_of_; }  // By node.

  // The node itself or its nearest ancestor that is a body or a bone, or kNoNode.
  int BakedAncestor(int node) const {
    return graph_.FindUpwards(node, [this](int above) { return body_of_.contains(above); });
  }

  // A node's world transform at a sample. It moves with its nearest baked ancestor.
  Affine InWorld(int node, int sample) const {
    const int baked = BakedAncestor(node);
    const Affine below = graph_.Placement(node, recording_.times()[sample], baked);
    return baked == kNoNode ? below : recording_.At(body_of_.at(baked), sample) * below;
  }

 private:
  const GltfSceneGraph& graph_;
  const Recording& recording_;
  std::map<int, int> body_of_;
};

}  // namespace tumble::client
