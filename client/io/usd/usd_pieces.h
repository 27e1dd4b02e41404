#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/io/common/formats.h"

namespace tumble::client {

// Writes the meshes of pieces, and their materials.
class UsdPieces {
 public:
  // `siblings` has the names of the bodies' prims, beside which the materials go.
  UsdPieces(const FinishedBake& bake, std::span<const std::string> siblings);

  std::string Materials() const;

  // Empty unless the body is a piece. Its inner faces are invisible until it cracks.
  std::string MeshesOf(int body) const;

 private:
  std::string MeshText(const FracturedBody::Surface& surface, int piece, const std::string& name,
                       const std::string& more) const;

  const FinishedBake& bake_;
  std::string scope_ = "Looks";
  // Each look with its prim's name. The key is its own name and its index in the source, where names may repeat.
  std::map<std::pair<std::string, std::optional<int>>, std::pair<std::string, const Look*>> looks_;
  std::vector<std::vector<int>> cracked_;  // For each fractured body, its FirstCrackedSamples().
};

}  // namespace tumble::client
