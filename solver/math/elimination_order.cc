#include "solver/math/elimination_order.h"

#include <algorithm>
#include <iterator>

#include "solver/math/lists.h"

namespace tumble {
namespace {

// Eliminating only leaves adds no fill, but takes a chain apart from its ends. After this many rounds, every other link
// goes too. That doubles the cost of those links, and makes the depth of the elimination tree logarithmic.
constexpr int kLeafRounds = 16;

class EliminationGraph {
 public:
  EliminationGraph(int nodes, std::span<const Edge> edges)
      : neighbours_(nodes), degrees_(nodes), places_(nodes, kNone) {
    for (const auto [a, b] : edges) {
      TUMBLE_ASSERT(a != b);
      neighbours_[a].push_back(b);
      neighbours_[b].push_back(a);
    }
    for (int node = 0; node < nodes; ++node) {
      SortUnique(neighbours_[node]);
      degrees_[node] = static_cast<int>(neighbours_[node].size());
    }
  }

  int DegreeOf(int node) const { return degrees_[node]; }
  bool IsEliminated(int node) const { return places_[node] != kNone; }
  std::vector<int>& places() { return places_; }

  // Joins the node's neighbours to each other, and returns them.
  std::span<const int> Eliminate(int node) {
    places_[node] = eliminated_++;
    std::vector<int>& clique = neighbours_[node];
    std::erase_if(clique, [this](int other) { return IsEliminated(other); });
    if (clique.size() == 1) {
      --degrees_[clique[0]];  // Its list is cleaned later, so that the spokes of a hub cost constant time each.
      return clique;
    }
    for (const int other : clique) {
      merged_.clear();
      std::ranges::set_union(neighbours_[other], clique, std::back_inserter(merged_));
      std::erase_if(merged_, [&](int third) { return third == other || IsEliminated(third); });
      neighbours_[other].swap(merged_);
      degrees_[other] = static_cast<int>(neighbours_[other].size());
    }
    return clique;
  }

 private:
  std::vector<std::vector<int>> neighbours_;  // Sorted. May include eliminated nodes.
  std::vector<int> degrees_;
  std::vector<int> places_;
  std::vector<int> merged_;
  int eliminated_ = 0;
};

}  // namespace

std::vector<int> EliminationOrder(int nodes, std::span<const Edge> edges) {
  EliminationGraph graph(nodes, edges);
  std::vector<int> left = IndicesBelow(nodes);
  std::vector<int> touched_in(nodes, kNone);  // The last round in which a neighbour was eliminated.
  const auto degree_of = [&](int node) { return graph.DegreeOf(node); };
  for (int round = 0; !left.empty(); ++round) {
    const int lowest = degree_of(std::ranges::min(left, {}, degree_of));
    const int limit = std::max(lowest + lowest / 8, round < kLeafRounds ? 1 : 2);
    for (const int node : left) {
      if (touched_in[node] == round || degree_of(node) > limit) continue;
      for (const int other : graph.Eliminate(node)) touched_in[other] = round;
    }
    std::erase_if(left, [&](int node) { return graph.IsEliminated(node); });
  }
  return std::move(graph.places());
}

}  // namespace tumble
