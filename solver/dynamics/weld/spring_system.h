#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "solver/math/block_cholesky.h"
#include "solver/math/mat3.h"

namespace tumble {

// Rigid bodies on linear springs (Kawai, 1978). It solves (K + M / t²) u = f for their small displacements u. With an
// infinite time t that is statics. With a short one, the bodies' inertia keeps the response near the load.
//
// A small or flat system is factored. Any other is solved by conjugate gradients, with a two-level preconditioner: each
// body by itself, plus groups of bodies that move as one (Vaněk, Mandel and Brezina, 1996, without smoothing).
class SpringSystem {
 public:
  struct Node {
    Vec3 position;
    double mass;
    Mat3 inertia;

    Vec6 Momentum(const Vec6& velocity) const { return {velocity.linear() * mass, inertia * velocity.angular()}; }
  };

  struct Spring {
    std::array<int, 2> nodes;  // The second is kNone for something fixed.
    Vec3 anchor;
    Mat3 axes;
    Vec6 stiffness;  // Along and about those axes.
  };

  SpringSystem() = default;
  SpringSystem(std::vector<Node> nodes, std::vector<Spring> springs);

  std::span<const Node> nodes() const { return nodes_; }
  std::span<const Spring> springs() const { return springs_; }
  bool IsDirect() const { return blocks_.empty(); }
  void SetStiffness(int spring, const Vec6& stiffness);

  // `rate` is 1 / t. An iterative solve starts from `displacements`.
  void Solve(std::span<const Vec6> loads, double rate, std::span<Vec6> displacements);

  // Of the spring's second end against its first, along and about its axes.
  Vec6 StretchOf(const Spring& spring, std::span<const Vec6> displacements) const;

 private:
  void Group(int size);
  void AddSpring(std::size_t index);
  void Factor(double rate);
  void Multiply(std::span<const Vec6> displacements, std::span<Vec6> loads) const;
  void Precondition(std::span<const Vec6> loads, std::span<Vec6> displacements);

  std::vector<Node> nodes_;
  std::vector<Spring> springs_;
  std::vector<int> groups_;    // Of each node, in order of elimination. If it is direct, each node is a group.
  std::vector<Vec3> centres_;  // Of each group.
  std::vector<int> edges_;     // Each spring's block of `coarse_`.
  BlockCholesky coarse_;
  std::vector<Mat6> blocks_;  // The inverse of each block of the diagonal.
  std::vector<Vec6> coarse_values_;
  std::optional<double> factored_rate_;
};

}  // namespace tumble
