#include "client/io/usd/export/usd_pieces.h"

#include "client/io/usd/export/usd_meshes.h"

namespace tumble::client {

void UsdPieces::WriteMeshes(int piece, UsdMaterials& materials) const {
  UsdLayer& layer = out_.layer;
  // `shown_from` is a sample.
  const auto write = [&](const FracturedBody::Surface& surface, const std::string& name, int shown_from) {
    const RenderMesh& mesh = surface.of_piece[piece];
    if (mesh.corners.empty()) return;
    layer.Open("def Mesh", name, kBindsMaterial);
    // What a stage shows in its displayColor alone gets no material.
    if (!out_.bake.input.stage || !surface.look.name.empty()) materials.Bind(surface.look, mesh);
    WriteMeshData(out_, mesh, &surface.look, surface.primvars);
    if (shown_from == out_.bake.recording.sample_count()) {
      layer.Line(R"(token visibility = "invisible")");
    } else if (shown_from > 0) {
      layer.OpenSamples("token visibility");
      layer.Sample(out_.TimeCode(0), R"("invisible")");
      layer.Sample(out_.TimeCode(shown_from), R"("inherited")");
      layer.Close();
    }
    layer.Close();
  };
  for (std::size_t i = 0; i < body_.outside.size(); ++i)
    write(body_.outside[i], i == 0 ? "outside" : absl::StrCat("outside", i), 0);
  write(body_.inside, "inside", cracked_[piece]);
}

}  // namespace tumble::client
