#pragma once

#include <vector>

#include "client/io/usd/export/usd_materials.h"

namespace tumble::client {

// Writes the meshes of one fractured body's pieces.
class UsdPieces {
 public:
  UsdPieces(const UsdOutput& out, const FracturedBody& body)
      : out_(out), body_(body), cracked_(body.FirstCrackedSamples(out.bake.recording, out.bake.outcome)) {}

  // Writes them within the current prim. The inner faces are invisible until the piece cracks.
  void WriteMeshes(int piece, UsdMaterials& materials) const;

 private:
  const UsdOutput& out_;
  const FracturedBody& body_;
  std::vector<int> cracked_;
};

}  // namespace tumble::client
