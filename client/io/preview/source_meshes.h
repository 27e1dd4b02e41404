#pragma once

#include <vector>

#include "client/io/common/formats.h"
#include "client/io/common/scene_geometry.h"

namespace tumble::client {

// The meshes that a bake's bodies have in their glTF file or USD stage.
struct SourceMeshes {
  std::vector<RenderMesh> meshes;
  std::vector<std::vector<MeshInstance>> of_body;  // Empty for a body that has none, or one that deforms.
};

// A file whose meshes would make the page too slow gives none, and a warning.
SourceMeshes ReadSourceMeshes(const FinishedBake& bake);

}  // namespace tumble::client
