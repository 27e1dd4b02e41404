#pragma once

#include <absl/status/statusor.h>

#include <utility>
#include <vector>

#include "client/io/common/fractured_body.h"
#include "client/io/gltf/scene_graph.h"

namespace tumble::client {

// Reads each primitive of a node's mesh with its attributes and its material. `stretch` maps the space of `root`, which
// is the node or an ancestor, to that of the result.
absl::StatusOr<std::vector<std::pair<Look, RenderMesh>>> ReadRenderMeshes(const GltfSceneGraph& graph, int root,
                                                                          int node, const Mat3& stretch);

}  // namespace tumble::client
