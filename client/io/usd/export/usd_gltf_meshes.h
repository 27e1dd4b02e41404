#pragma once

#include <map>
#include <span>
#include <vector>

#include "client/io/gltf/baked_nodes.h"
#include "client/io/gltf/import/posable_mesh.h"
#include "client/io/gltf/import/render_meshes.h"
#include "client/io/usd/export/usd_shapes.h"
#include "client/io/usd/export/usd_skeleton.h"

namespace tumble::client {

// Writes the meshes of a glTF source. One that is fixed to a body becomes part of it, and one that is skinned to a rig
// is bound to its skeleton. Any other gets a prim of its own, with its transform and its points at each sample.
class UsdGltfMeshes {
 public:
  UsdGltfMeshes(const UsdOutput& out, UsdShapes& shapes, UsdMaterials& materials);

  // Sorts the meshes into those kinds. Each body that has a node loses its collision shapes.
  void Read(std::span<UsdSkeleton> skeletons);

  bool HasOthers() const { return !others_.empty(); }

  // Each writes within the current prim, which for the first must be the skeleton's SkelRoot.
  void WriteSkins(const UsdSkeleton& skeleton) const;
  void WriteOthers() const;

 private:
  struct Node {
    int index;
    std::vector<MeshInstance> instances;  // If it does not deform.
    PosableMesh posable;                  // This and the next if it does.
    std::vector<RenderPrimitive> primitives;
  };

  absl::Status ReadNode(int index, std::span<UsdSkeleton> skeletons);
  absl::StatusOr<std::vector<MeshInstance>> InstancesOf(int node);
  bool TryToBind(const PosableMesh& posable, UsdSkeleton& skeleton) const;

  MeshPose PoseAt(const Node& node, int sample) const;

  void OpenMesh(const std::string& name, const RenderPrimitive& primitive, const RenderMesh& mesh,
                const char* metadata) const;
  void WriteInfluences(std::span<const PosableMesh::Point> points, const PosableMesh& posable,
                       const UsdSkeleton& skeleton) const;
  void WriteDeforming(const Node& node) const;

  const UsdOutput& out_;
  const GltfSceneGraph& graph_;
  UsdShapes& shapes_;
  UsdMaterials& materials_;
  BakedNodes baked_;
  std::map<std::string, std::vector<MeshInstance>> instances_;  // By the mesh's index and its morph weights.
  std::map<const UsdSkeleton*, std::vector<Node>> skins_;
  std::vector<Node> others_;
};

}  // namespace tumble::client
