// The flags that name nodes.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <string>
#include <vector>

#include "client/io/gltf/stage.h"

namespace tumble::client {

// What the flags say of a node. Where several name it, the most exact name wins, and of equals the later.
struct Choice {
  std::string value;
  std::size_t exactness;
};
using Choices = std::map<int, Choice>;

class NodeNames {
 public:
  // `noun` says what the nodes are.
  NodeNames(const GltfStage& stage, std::vector<int> nodes, const char* noun);

  // Fails if `name` matches none.
  absl::Status Choose(const char* flag, const std::string& name, const std::string& value, Choices& choices) const;

  // Each of `settings` is NAME=VALUE, or a VALUE, which goes under kNoNode.
  absl::StatusOr<Choices> Read(const char* flag, const std::vector<std::string>& settings) const;

 private:
  const GltfStage& stage_;
  std::vector<int> nodes_;
  const char* noun_;
};

}  // namespace tumble::client
