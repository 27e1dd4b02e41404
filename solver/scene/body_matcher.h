// Header only, because proto/convert uses it too.
#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "solver/math/lists.h"
#include "tumble/scene.h"

namespace tumble {

// Finds the bodies that ids and patterns stand for. The bodies must outlive it.
class BodyMatcher {
 public:
  explicit BodyMatcher(std::span<const Body> bodies) : bodies_(bodies), by_id_(bodies.size()) {
    std::iota(by_id_.begin(), by_id_.end(), 0);
    std::ranges::stable_sort(by_id_, {}, [this](int body) { return IdOf(body); });
  }

  // In ascending order. A body's own id stands for that body alone, even if it has wildcards in it.
  std::vector<int> Match(std::span<const std::string> patterns) const {
    std::vector<int> found;
    for (const std::string& pattern : patterns) {
      if (const auto same = FirstFrom(pattern); same != by_id_.end() && IdOf(*same) == pattern) {
        found.push_back(*same);
        continue;
      }
      const std::string_view prefix = std::string_view(pattern).substr(0, pattern.find_first_of("*?[\\"));
      for (auto body = FirstFrom(prefix); body != by_id_.end() && IdOf(*body).starts_with(prefix); ++body) {
        if (fnmatch(pattern.c_str(), bodies_[*body].id.c_str(), 0) == 0) found.push_back(*body);
      }
    }
    SortUnique(found);
    return found;
  }

 private:
  std::string_view IdOf(int body) const { return bodies_[body].id; }
  std::vector<int>::const_iterator FirstFrom(std::string_view id) const {
    return std::ranges::lower_bound(by_id_, id, {}, [this](int body) { return IdOf(body); });
  }

  std::span<const Body> bodies_;
  std::vector<int> by_id_;
};

// The pattern that matches the ids of a fractured body's pieces.
inline std::string PiecesPattern(std::string_view id) {
  std::string pattern;
  for (const char c : id) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  return pattern + "/[0-9]*";
}

}  // namespace tumble
