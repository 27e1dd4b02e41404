#include "solver/math/block_cholesky.h"

#include <gtest/gtest.h>

#include <vector>

#include "tests/support/scenes.h"

namespace tumble::test {
namespace {

std::vector<Edge> Ordered(int nodes, std::vector<Edge> edges) {
  const std::vector<int> places = EliminationOrder(nodes, edges);
  for (Edge& edge : edges) edge = {places[edge[0]], places[edge[1]]};
  return edges;
}

// The longest path from a node to the root of the elimination tree.
int DepthOfElimination(int nodes, const std::vector<Edge>& edges) {
  const BlockCholesky matrix(nodes, Ordered(nodes, edges));
  std::vector<Vec6> zeros(nodes);
  int deepest = 0;
  for (int node = 0; node < nodes; ++node) {
    int depth = 0;
    matrix.SolveLower(node, kNone, zeros, [&](int, const Vec6&, const Vec6&) { ++depth; });
    deepest = std::max(deepest, depth);
  }
  return deepest;
}

TEST(BlockCholesky, SolvesAGraphWithLoopsAndGivesTheResponseAlongTwoPaths) {
  constexpr int kNodes = 60;
  Random random(1);
  const auto any = [&] { return Vec6(random.InCube(1), random.InCube(1)); };
  std::vector<Edge> edges;
  for (int node = 1; node < kNodes; ++node) {
    for (int i = 0; i < 2; ++i) edges.push_back({node, static_cast<int>(random.Uniform(0, node))});
  }
  edges = Ordered(kNodes, edges);
  BlockCholesky matrix(kNodes, edges);
  std::vector<Vec6> solution(kNodes);
  std::vector<Vec6> product(kNodes);
  for (Vec6& x : solution) x = any();
  for (const auto [a, b] : edges) {
    for (int row = 0; row < 6; ++row) {
      const std::array on = {any(), any()};
      matrix.AddOuter(matrix.BlockOf(a, b), a, on[0], b, on[1], 2);
      const double speed = 2 * (Dot(on[0], solution[a]) + Dot(on[1], solution[b]));
      product[a] += on[0] * speed;
      product[b] += on[1] * speed;
    }
  }
  matrix.Factor();
  matrix.Solve(product);
  for (int node = 0; node < kNodes; ++node)
    EXPECT_LT(Dot(product[node] - solution[node], product[node] - solution[node]), 1e-22);

  std::vector<Vec6> load(kNodes);
  load[3] = any();
  load[17] = any();
  std::vector<Vec6> moved = load;
  matrix.Solve(moved);
  const double expected = Dot(load[3], moved[3]) + Dot(load[17], moved[17]);
  double response = 0;
  matrix.SolveLower(3, 17, load, [&](int, const Vec6& y, const Vec6& scaled) { response += Dot(y, scaled); });
  EXPECT_NEAR(response, expected, 1e-12);
  for (const Vec6& left : load) EXPECT_EQ(Dot(left, left), 0);
}

TEST(EliminationOrder, KeepsALongChainAndAHubShallow) {
  constexpr int kNodes = 10'000;
  std::vector<Edge> chain;
  std::vector<Edge> hub;
  for (int node = 1; node < kNodes; ++node) {
    chain.push_back({node - 1, node});
    hub.push_back({0, node});
  }
  EXPECT_LT(DepthOfElimination(kNodes, chain), 40);
  EXPECT_EQ(DepthOfElimination(kNodes, hub), 2);
}

}  // namespace
}  // namespace tumble::test
