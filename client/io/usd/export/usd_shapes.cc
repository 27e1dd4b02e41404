#include "client/io/usd/export/usd_shapes.h"

#include "client/io/common/deformation.h"
#include "client/io/usd/export/usd_meshes.h"
#include "client/io/usd/export/usd_text.h"

namespace tumble::client {

UsdShapes::UsdShapes(const UsdOutput& out)
    : out_(out),
      geometry_(BuildGeometry(out.bake.input.scene, out.bake.recording.times()[0], out.bake.input.fractured)) {}

int UsdShapes::AddRenderMesh(Look look, RenderMesh mesh) {
  render_meshes_.emplace_back(std::move(look), std::move(mesh));
  return static_cast<int>(geometry_.meshes.size() + render_meshes_.size()) - 1;
}

void UsdShapes::WriteReferences(const BodyGeometry& geometry, UsdMaterials& materials) {
  UsdLayer& layer = out_.layer;
  const auto& [role, color] = StyleOf(geometry.role);
  for (std::size_t i = 0; const auto& [mesh, placement] : geometry.instances) {
    layer.Open("def Mesh", ShapeName(i++),
               absl::StrCat(kBindsMaterial, "; prepend references = </Shapes/shape", mesh, ">"));
    referenced_.insert(mesh);
    if (mesh < std::ssize(geometry_.meshes)) {
      layer.Line("color3f[] primvars:displayColor = [", UsdTuple<float>(color), "]");
      materials.Bind({role, color}, {});
    } else {
      const auto& [look, data] = render_meshes_[mesh - geometry_.meshes.size()];
      materials.Bind(look, data);
    }
    if (MatrixOf(placement) != kIdentity) {
      layer.Line("matrix4d xformOp:transform = ", UsdMatrix(MatrixOf(out_.Scaled(placement))));
      layer.Line(R"(uniform token[] xformOpOrder = ["xformOp:transform"])");
    }
    layer.Close();
  }
}

void UsdShapes::Write() const {
  out_.layer.Open("class", "Shapes");
  for (const int mesh : referenced_) {
    out_.layer.Open("def Mesh", absl::StrCat("shape", mesh));
    if (mesh < std::ssize(geometry_.meshes)) {
      WriteCollisionShape(geometry_.meshes[mesh]);
    } else {
      const auto& [look, data] = render_meshes_[mesh - geometry_.meshes.size()];
      WriteMeshData(out_, data, &look);
    }
    out_.layer.Close();
  }
  out_.layer.Close();
}

void UsdShapes::WriteCollisionShape(const DisplayMesh& shape) const {
  RenderMesh mesh = {shape.points, shape.corners};
  if (shape.smooth) {
    mesh.attributes = {{"NORMAL", 3}};
    mesh.values = ToFloats(shape.Normals());
  }
  out_.layer.Line("uniform bool doubleSided = 1");
  WriteMeshData(out_, mesh, nullptr);
  const std::vector<double>& times = out_.bake.recording.times();
  WritePointSamples(out_, DeformingFrames(shape.keys, times),
                    [&](int sample) { return DeformedPoints(shape.keys, times[sample]); });
}

}  // namespace tumble::client
