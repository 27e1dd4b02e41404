#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <vector>

#include "client/io/gltf/stage.h"

namespace tumble::client {

struct Triangles {
  std::vector<Vec3> points;
  std::vector<std::uint32_t> corners;  // Three for each.
};

// Adds a mesh as it is stored, with its own morph weights.
absl::Status AddMesh(const GltfStage& stage, int mesh, Triangles& triangles);

// Adds a node's mesh as it is at time 0, morphed and skinned, in the space of `above`: that node or an ancestor.
absl::Status AddNodeMesh(const GltfStage& stage, int node, int above, Triangles& triangles);

}  // namespace tumble::client
