#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/io/gltf/import/draft.h"

namespace tumble::client {

// The physics materials and collision filters. Each filter in use is a layer.
class Surfaces {
 public:
  explicit Surfaces(Draft& draft);

  // Gives a part those of a node's collider.
  void Apply(int node, const std::string& body_id, v1::Part& part) const;

 private:
  void ApplyMaterial(int node, const Json& material, v1::Part& part) const;

  Draft& draft_;
  std::map<int, std::vector<std::string>> collides_with_;  // For each filter, and for -1, which is none.
};

}  // namespace tumble::client
