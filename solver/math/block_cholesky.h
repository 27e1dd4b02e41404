#pragma once

#include <span>
#include <vector>

#include "solver/math/elimination_order.h"
#include "solver/math/lists.h"
#include "solver/math/vec6.h"

namespace tumble {

// A sparse, symmetric, positive definite matrix with a 6 × 6 block for each node and each edge of a graph, and its
// factorisation L D Lᵀ. The nodes are eliminated in the order of their numbers, so number them by EliminationOrder().
class BlockCholesky {
 public:
  BlockCholesky() = default;
  BlockCholesky(int nodes, std::span<const Edge> edges);

  int size() const { return static_cast<int>(diagonal_.size()); }

  // To fill the matrix, call Clear(), and then add to its blocks.
  void Clear();
  Mat6& Diagonal(int node) { return diagonal_[node]; }

  // The index of an edge's block, for AddOuter(), or kNone if either node is kNone.
  int BlockOf(int a, int b) const;

  // Adds weight × J Jᵀ, for the vector J that is `on_a` at node a and `on_b` at node b. A node of kNone is left out.
  void AddOuter(int block, int a, const Vec6& on_a, int b, const Vec6& on_b, double weight) {
    if (a != kNone) tumble::AddOuter(on_a * weight, on_a, diagonal_[a]);
    if (b != kNone) tumble::AddOuter(on_b * weight, on_b, diagonal_[b]);
    if (block != kNone) tumble::AddOuter((a > b ? on_a : on_b) * weight, a > b ? on_b : on_a, lower_[block]);
  }

  // Replaces the matrix with its factors.
  void Factor();

  // Replaces a right-hand side with the solution.
  void Solve(std::span<Vec6> values) const;

  // Solves L y = values, where `values` is zero but at nodes a and b, either of which may be kNone. Then y is zero but
  // on their paths to the root of the elimination tree. Calls visit(node, y, D⁻¹ y) for each node of those paths, in
  // order, and leaves `values` all zero.
  template <class Visit>
  void SolveLower(int a, int b, std::span<Vec6> values, const Visit& visit) const {
    while (a != kNone || b != kNone) {
      const int node = a == kNone || b == kNone ? std::max(a, b) : std::min(a, b);
      const Vec6 y = EliminateFrom(node, values);
      values[node] = {};
      visit(node, y, Scale(y, inverse_pivots_[node]));
      const int parent = starts_[node] == starts_[node + 1] ? kNone : rows_[starts_[node]];
      if (a == node) a = parent;
      if (b == node) b = parent;
    }
  }

 private:
  void FactorDiagonal(int node);
  Vec6 EliminateFrom(int node, std::span<Vec6> values) const;

  std::vector<Mat6> diagonal_;  // Once factored, L's strictly lower triangle. The other entries mean nothing.
  std::vector<Vec6> inverse_pivots_;
  std::vector<int> starts_;  // Where each node's column starts in `rows_` and `lower_`.
  std::vector<int> rows_;    // The later node of each block below the diagonal, ascending within a column.
  std::vector<Mat6> lower_;
};

}  // namespace tumble
