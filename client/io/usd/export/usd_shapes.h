#pragma once

#include <set>
#include <utility>
#include <vector>

#include "client/io/common/scene_geometry.h"
#include "client/io/usd/export/usd_materials.h"

namespace tumble::client {

// The name of a body's Mesh with this index.
inline std::string ShapeName(std::size_t index) { return index > 0 ? absl::StrCat("shape", index) : "shape"; }

// The distinct meshes of a scene's bodies, which a layer holds once each and references: first the collision shapes,
// and then any render meshes.
class UsdShapes {
 public:
  explicit UsdShapes(const UsdOutput& out);

  std::vector<BodyGeometry>& bodies() { return geometry_.bodies; }

  // Returns its index, for a MeshInstance.
  int AddRenderMesh(Look look, RenderMesh mesh);

  // Writes a Mesh for each instance, within the current prim.
  void WriteReferences(const BodyGeometry& geometry, UsdMaterials& materials);

  // Writes the class /Shapes, with each mesh that has been referenced.
  void Write() const;

 private:
  void WriteCollisionShape(const DisplayMesh& shape) const;

  const UsdOutput& out_;
  SceneGeometry geometry_;
  std::vector<std::pair<Look, RenderMesh>> render_meshes_;
  std::set<int> referenced_;
};

}  // namespace tumble::client
