// The shapes of a glTF file. A part with no shape stands for one that has no size.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>

#include "client/io/gltf/import/draft.h"

namespace tumble::client {

enum class MeshFit : std::uint8_t { kBox, kSphere, kCapsule, kCylinder, kHull, kMesh };

// The nodes at or under `root` that have a mesh, leaving out the branches for which `skip` holds.
std::vector<int> MeshNodesUnder(const GltfStage& stage, int root, const std::function<bool(int node)>& skip);

// Around the meshes of `nodes`, in the space of `root`.
absl::StatusOr<v1::Part> FitMeshes(Draft& draft, int root, std::span<const int> nodes, MeshFit fit);

// That of a node's collider, in the node's space.
absl::StatusOr<v1::Part> ColliderShape(Draft& draft, int node);

// Gives a body its shape, and a density if it has a volume. One part in the body's own place needs no compound.
void Assemble(const Draft& draft, std::vector<v1::Part> parts, v1::Body& body);

}  // namespace tumble::client
