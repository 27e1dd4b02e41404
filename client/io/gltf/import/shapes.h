// Makes collision shapes from glTF meshes and colliders. A returned part has no shape if the mesh was empty.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>

#include "client/io/gltf/import/context.h"

namespace tumble::client {

enum class MeshFit : std::uint8_t { kBox, kSphere, kCapsule, kCylinder, kHull, kMesh };

// The rotation that turns Z to the given axis. Tumble's capsules and cylinders lie along Z.
inline Mat3 ZAlong(int axis) { return {{kUnitMatrix[(axis + 1) % 3], kUnitMatrix[(axis + 2) % 3], kUnitMatrix[axis]}}; }

// Converts the shape with this index in KHR_implicit_shapes, for the space of a node.
absl::StatusOr<v1::Part> ImplicitShape(const GltfSceneGraph& graph, int node, int index);

// Returns the nodes at or below `root` that have a mesh. A descendant that passes `skip` is left out with its subtree.
std::vector<int> MeshNodesUnder(const GltfSceneGraph& graph, int root, const std::function<bool(int node)>& skip);

// Fits one shape around the meshes of `nodes`, in the space of `root`. Only kMesh on a passive body follows their
// deformation. Any other shape fits them as they are at time 0, with a warning if they deform.
absl::StatusOr<v1::Part> FitMeshes(ImportContext& context, int root, std::span<const int> nodes, MeshFit fit,
                                   v1::Kind kind);

// Returns the shape of a node's collider, in the node's space.
absl::StatusOr<v1::Part> ColliderShape(ImportContext& context, int node, v1::Kind kind);

// Gives a body its shape, and a density if it is active and has a volume. Uses a compound only where one is needed.
void SetBodyShape(const ImportContext& context, std::vector<v1::Part> parts, v1::Body& body);

}  // namespace tumble::client
