#include "client/io/scene/nearest_name.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <limits>
#include <vector>

namespace tumble::client {
namespace {

std::string LettersOf(std::string_view word) {
  constexpr std::size_t kLongest = 64;
  std::string letters;
  for (const char c : word.substr(0, kLongest)) {
    if (absl::ascii_isalnum(c)) letters += absl::ascii_tolower(c);
  }
  return letters;
}

// The fewest letters added, dropped, changed or swapped with a neighbour that make `a` into `b`.
std::size_t CountEdits(const std::string& a, const std::string& b) {
  std::vector edits(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& best = edits[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      best = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) best = std::min(best, edits[i - 2][j - 2] + 1);
    }
  }
  return edits[a.size()][b.size()];
}

// As "pos" is for "position", and "half" for "half_extents".
bool IsPartOf(const std::string& part, const std::string& whole) {
  return part.size() >= 3 && absl::StrContains(whole, part);
}

}  // namespace

std::optional<std::string> NearestName(std::string_view word, std::span<const std::string> names) {
  const std::string typed = LettersOf(word);
  std::optional<std::string> nearest;
  std::size_t fewest = std::numeric_limits<std::size_t>::max();
  for (const std::string& name : names) {
    const std::string meant = LettersOf(name);
    const std::size_t edits = CountEdits(typed, meant);
    const bool is_near = 3 * edits <= std::max(typed.size(), meant.size());
    if (edits >= fewest || !(is_near || IsPartOf(typed, meant) || IsPartOf(meant, typed))) continue;
    fewest = edits;
    nearest = name;
  }
  return nearest;
}

}  // namespace tumble::client
