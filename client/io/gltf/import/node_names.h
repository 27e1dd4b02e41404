// Matches the NAMEs in flags such as --active and --spring against glTF nodes.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <string>
#include <vector>

#include "client/io/gltf/scene_graph.h"

namespace tumble::client {

// The value that flags give to a node. If several patterns match it, the most specific wins, or in a tie the last.
struct Choice {
  std::string value;
  std::size_t specificity;
};
using Choices = std::map<int, Choice>;

class NodeNames {
 public:
  // `noun` is what error messages call the nodes, such as "bone".
  NodeNames(const GltfSceneGraph& graph, std::vector<int> nodes, const char* noun);

  // Gives `value` to every node that `name` matches. Fails if it matches none.
  absl::Status Choose(const char* flag, const std::string& name, const std::string& value, Choices& choices) const;

  // Each of `settings` is NAME=VALUE, or a plain VALUE, which is stored under kNoNode as the default.
  absl::StatusOr<Choices> Read(const char* flag, const std::vector<std::string>& settings) const;

 private:
  const GltfSceneGraph& graph_;
  std::vector<int> nodes_;
  const char* noun_;
};

}  // namespace tumble::client
