// The steps that bring a document's extensions into the form that the rest of Tumble reads.
#pragma once

#include <absl/status/status.h>

#include <optional>

#include "client/io/gltf/document.h"

namespace tumble::client {

// Fails if the file requires an extension that Tumble does not know, and that may change its geometry or its motion.
absl::Status CheckRequiredExtensions(const Json& gltf);

// The node of which a channel animates anything, if any. ResolvePointers() must have succeeded.
std::optional<std::size_t> AnimatedNode(const Json& channel);

// Turns each KHR_animation_pointer channel for a node's transform or weights into a plain one.
absl::Status ResolvePointers(Json& gltf);

// Fills `meshopt_views` and `draco_accessors`.
void Decompress(GltfDocument& document);

// Gives each instance of EXT_mesh_gpu_instancing a child node, which takes over the name, the mesh and the collider. It
// also takes the motion, unless something needs the node to stay one body.
absl::Status ExpandInstances(GltfDocument& document);

}  // namespace tumble::client
