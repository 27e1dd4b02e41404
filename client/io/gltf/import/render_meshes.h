#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <vector>

#include "client/io/common/fractured_body.h"
#include "client/io/gltf/scene_graph.h"

namespace tumble::client {

struct RenderPrimitive {
  Look look;
  RenderMesh mesh;
  std::uint32_t first_point;  // Where its points start among those that ReadNodeMeshes() gives for the node.
};

// Reads each primitive of a node's mesh with its attributes and its material, in the node's space.
absl::StatusOr<std::vector<RenderPrimitive>> ReadRenderMeshes(const GltfSceneGraph& graph, int node);

}  // namespace tumble::client
