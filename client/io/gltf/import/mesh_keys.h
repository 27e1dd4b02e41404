// Samples the animation of a deforming mesh.
#pragma once

#include <absl/status/status.h>

#include "client/io/gltf/import/context.h"
#include "client/io/gltf/import/posable_mesh.h"

namespace tumble::client {

// Gives `result` a key for each frame in which the mesh changes, and more where its joints turn fast. Adds none if it
// never changes. Fails, before it places any point, if the keys would not fit in a scene.
absl::Status AddMeshKeys(ImportContext& context, const PosableMesh& mesh, v1::Mesh& result);

// Whether the mesh changes during the bake.
bool Deforms(const ImportContext& context, const PosableMesh& mesh);

}  // namespace tumble::client
