#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "client/io/common/scene_geometry.h"

namespace tumble::client {

// The keys of a deforming mesh, as page/deformation.js reads them.
struct PageMeshKeys {
  std::vector<int> frames;           // Empty if the mesh does not change.
  std::vector<float> boxes;          // For each key, the lowest corner and the size of its bounding box.
  std::vector<std::uint16_t> steps;  // For each key, every coordinate as a fraction of that box.
};

// Returns the keys of each mesh. If they would make the page large, they skip frames.
std::vector<PageMeshKeys> PackMeshKeys(std::span<const DisplayMesh> meshes, std::span<const double> times);

}  // namespace tumble::client
