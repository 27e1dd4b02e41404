// Reads the triangles of glTF meshes, together with the skins and morph targets that move their points.
#pragma once

#include <absl/status/statusor.h>

#include <span>

#include "client/io/gltf/import/posable_mesh.h"

namespace tumble::client {

// Reads the meshes of `nodes` as one, in the space of `root`. Each node must be `root` or a descendant of it.
absl::StatusOr<PosableMesh> ReadNodeMeshes(const GltfSceneGraph& graph, int root, std::span<const int> nodes);

// Reads a mesh with its default morph weights and no transform.
absl::StatusOr<Mesh> ReadMesh(const GltfSceneGraph& graph, int mesh);

}  // namespace tumble::client
