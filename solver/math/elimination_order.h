#pragma once

#include <array>
#include <span>
#include <vector>

namespace tumble {

using Edge = std::array<int, 2>;

// Orders the nodes of a graph so that a BlockCholesky of it stays sparse, and returns each node's place in that order.
// It is multiple minimum degree (Liu, 1985). The cost for a tree is linear, and its elimination tree is shallow.
std::vector<int> EliminationOrder(int nodes, std::span<const Edge> edges);

}  // namespace tumble
