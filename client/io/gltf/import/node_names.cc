#include "client/io/gltf/import/node_names.h"

#include <absl/strings/str_cat.h>
#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "proto/common/try.h"
#include "tumble/text.h"

namespace tumble::client {

NodeNames::NodeNames(const GltfSceneGraph& graph, std::vector<int> nodes, const char* noun)
    : graph_(graph), nodes_(std::move(nodes)), noun_(noun) {}

absl::Status NodeNames::Choose(const char* flag, const std::string& name, const std::string& value,
                               Choices& choices) const {
  bool found = false;
  for (const int node : nodes_) {
    const std::string& own = graph_.Name(node);
    const bool exact = name == graph_.Id(node) || name == own;
    if (!exact && fnmatch(name.c_str(), own.c_str(), 0) != 0 &&
        fnmatch(name.c_str(), graph_.Id(node).c_str(), 0) != 0) {
      continue;
    }
    found = true;
    const std::size_t specificity = exact ? name.size() + 1 : name.size() - std::ranges::count(name, '*');
    if (Choice& choice = choices[node]; specificity >= choice.specificity) choice = {value, specificity};
  }
  if (found) return absl::OkStatus();
  constexpr std::size_t kMaxListed = 12;
  std::string known;
  for (std::size_t i = 0; i < std::min(nodes_.size(), kMaxListed); ++i) {
    absl::StrAppend(&known, i > 0 ? ", " : "", Quote(graph_.Id(nodes_[i])));
  }
  if (nodes_.size() > kMaxListed) absl::StrAppend(&known, " and ", nodes_.size() - kMaxListed, " more");
  return absl::InvalidArgumentError(
      absl::StrCat(flag, ": no ", noun_, " is named ", Quote(name), "; the file has ", known.empty() ? "none" : known));
}

absl::StatusOr<Choices> NodeNames::Read(const char* flag, const std::vector<std::string>& settings) const {
  Choices choices;
  for (const std::string& setting : settings) {
    const std::size_t sign = setting.rfind('=');
    if (sign == std::string::npos) {
      choices[kNoNode].value = setting;
    } else {
      TUMBLE_TRY(Choose(flag, setting.substr(0, sign), setting.substr(sign + 1), choices));
    }
  }
  return choices;
}

}  // namespace tumble::client
