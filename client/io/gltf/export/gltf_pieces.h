#pragma once

#include <map>
#include <string>

#include "client/io/gltf/export/gltf_builder.h"

namespace tumble::client {

// Gives the nodes of pieces their meshes.
class GltfPieces {
 public:
  GltfPieces(const FinishedBake& bake, GltfBuilder& file, BakedClip& clip) : bake_(bake), file_(file), clip_(clip) {}

  // The pieces' nodes are numbered from `first_node`. The inner faces of a see-through body go in a child of each,
  // which appears when that piece cracks.
  void AddMeshes(const FracturedBody& body, int first_node);

 private:
  void AddPrimitive(const FracturedBody::Surface& surface, int piece, Json& primitives);
  int MaterialOf(const Look& look);

  const FinishedBake& bake_;
  GltfBuilder& file_;
  BakedClip& clip_;
  std::map<std::string, int> materials_;  // By name.
};

}  // namespace tumble::client
