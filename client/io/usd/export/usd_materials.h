#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_set>

#include "client/io/usd/export/usd_output.h"

namespace tumble::client {

// The metadata of a prim that binds a material.
inline constexpr const char* kBindsMaterial = R"(prepend apiSchemas = ["MaterialBindingAPI"])";

// Binds materials, and then writes those that were bound as UsdPreviewSurface.
class UsdMaterials {
 public:
  // `scope` is the path of the prim that will hold them.
  UsdMaterials(const UsdOutput& out, std::string scope) : out_(out), scope_(std::move(scope)) {}

  // Binds a look to the current prim, which has this mesh.
  void Bind(const Look& look, const RenderMesh& mesh);

  // Writes the scope. The current prim must be its parent.
  void Write() const;

 private:
  // A look's name, its index in a glTF source, where names may repeat, and whether its mesh has a colour at each point.
  using Key = std::tuple<std::string, std::optional<int>, bool>;

  const UsdOutput& out_;
  std::string scope_;
  std::map<Key, std::pair<std::string, Look>> bound_;  // Each with the name of its prim.
  std::unordered_set<std::string> names_;
};

}  // namespace tumble::client
