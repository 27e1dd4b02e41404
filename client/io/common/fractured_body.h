#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/io/common/recording.h"
#include "client/io/common/render_mesh.h"
#include "client/sdk/bake_assembler.h"

namespace tumble::client {

// A material, for the outputs that have them.
struct Look {
  std::string name;
  Vector color;  // Linear RGB.
  bool is_see_through = false;
  std::optional<int> in_source;                 // Its index among the materials of the glTF source.
  std::map<std::string, std::string> in_stage;  // Its paths in the USD source, by the purpose of their binding.
  bool is_double_sided = false;
};

// How a USD source declares the attributes of a mesh, such as "texCoord2f[] primvars:map1" for "TEXCOORD_0".
using Primvars = std::map<std::string, std::string>;

// What a fractured body's pieces look like.
struct FracturedBody {
  // The faces of one material. A piece that has none of them has an empty mesh.
  struct Surface {
    Look look;
    std::vector<RenderMesh> of_piece;
    Primvars primvars;
  };

  int size() const { return static_cast<int>(inside.of_piece.size()); }

  // For each piece, the first sample of the recording in which one of its bonds has broken, or it no longer fits a
  // neighbour. Before that, its inner faces can be hidden. It is the number of samples if that never happens.
  std::vector<int> FirstCrackedSamples(const Recording& recording, const BakeOutcome& outcome) const;

  std::string id;
  int first;  // The index of its first piece among the bodies.
  std::vector<Surface> outside;
  Surface inside;
  std::vector<int> nodes;     // Those of the glTF source whose meshes the pieces replace.
  std::vector<Vec3> centres;  // Of the pieces, in the cutting frame.
};

}  // namespace tumble::client
