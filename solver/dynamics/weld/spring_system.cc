#include "solver/dynamics/weld/spring_system.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace tumble {
namespace {

// A system is factored if it has few nodes, or so few springs for each that it is like a sheet or a chain.
constexpr int kFewNodes = 40;
constexpr int kMaxSheetNodes = 1500;
constexpr double kSheetSprings = 3.1;
constexpr double kChainSprings = 1.5;
constexpr double kEnergyTolerance = 1e-4;  // Iterations end when the error has about this fraction of the energy.
constexpr int kMaxIterations = 200;

double DotAll(std::span<const Vec6> a, std::span<const Vec6> b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += Dot(a[i], b[i]);
  return sum;
}

// The row of a spring's coordinate, for a body whose centre is `arm` behind the anchor.
Vec6 SpringRow(const Mat3& axes, int coordinate, Vec3 arm) {
  return coordinate < 3 ? Vec6(axes[coordinate], Cross(arm, axes[coordinate])) : Vec6({}, axes[coordinate - 3]);
}

void AddInertia(const SpringSystem::Node& node, Vec3 arm, double weight, Mat6& block) {
  for (int i = 0; i < 3; ++i) {
    const Vec6 row = SpringRow(kUnitMatrix, i, arm);
    AddOuter(row * (node.mass * weight), row, block);
    block[3 + i] += Vec6({}, node.inertia[i] * weight);
  }
}

Lists NeighboursOf(int nodes, std::span<const SpringSystem::Spring> springs) {
  std::vector<Lists::Entry> entries;
  for (const SpringSystem::Spring& spring : springs) {
    const auto [a, b] = spring.nodes;
    if (b != kNone) entries.insert(entries.end(), {{a, b}, {b, a}});
  }
  return {nodes, entries};
}

// By Gauss-Jordan elimination, which needs no pivoting for a positive definite matrix.
Mat6 InverseOf(Mat6 matrix) {
  Mat6 inverse{};
  for (int i = 0; i < 6; ++i) inverse[i].Set(i, 1);
  for (int i = 0; i < 6; ++i) {
    const double scale = matrix[i][i] > 0 ? 1 / matrix[i][i] : 0;
    matrix[i] = matrix[i] * scale;
    inverse[i] = inverse[i] * scale;
    for (int other = 0; other < 6; ++other) {
      const double factor = other == i ? 0 : matrix[other][i];
      matrix[other] -= matrix[i] * factor;
      inverse[other] -= inverse[i] * factor;
    }
  }
  return inverse;
}

}  // namespace

SpringSystem::SpringSystem(std::vector<Node> nodes, std::vector<Spring> springs)
    : nodes_(std::move(nodes)), springs_(std::move(springs)) {
  const int count = static_cast<int>(nodes_.size());
  const auto inner = std::ranges::count_if(springs_, [](const Spring& spring) { return spring.nodes[1] != kNone; });
  const bool direct = count <= kFewNodes ||
                      static_cast<double>(inner) <= count * (count <= kMaxSheetNodes ? kSheetSprings : kChainSprings);
  Group(direct ? 1 : std::max(4, static_cast<int>(std::sqrt(count) / 3)));
  if (!direct) blocks_.resize(count);

  std::vector<Edge> edges;
  const auto group_of = [this](int node) { return node == kNone ? kNone : groups_[node]; };
  for (const Spring& spring : springs_) {
    const Edge ends = {group_of(spring.nodes[0]), group_of(spring.nodes[1])};
    if (ends[1] != kNone && ends[0] != ends[1]) edges.push_back(ends);
  }
  const int groups = std::ranges::max(groups_) + 1;
  const std::vector<int> places = EliminationOrder(groups, edges);
  for (Edge& edge : edges) edge = {places[edge[0]], places[edge[1]]};
  coarse_ = BlockCholesky(groups, edges);
  centres_.resize(groups);
  for (int node = 0; node < count; ++node) centres_[groups_[node] = places[groups_[node]]] = nodes_[node].position;
  edges_.reserve(springs_.size());
  for (const Spring& spring : springs_) {
    const Edge ends = {group_of(spring.nodes[0]), group_of(spring.nodes[1])};
    edges_.push_back(ends[0] == ends[1] ? kNone : coarse_.BlockOf(ends[0], ends[1]));
  }
  coarse_values_.resize(groups);
}

// Grows connected groups of about `size` nodes, breadth first. One that stays small joins a neighbour.
void SpringSystem::Group(int size) {
  const int count = static_cast<int>(nodes_.size());
  groups_.resize(count);
  if (size == 1) return std::iota(groups_.begin(), groups_.end(), 0);
  const Lists neighbours = NeighboursOf(count, springs_);
  std::ranges::fill(groups_, kNone);
  std::vector<int> group;
  for (int seed = 0, groups = 0; seed < count; ++seed) {
    if (groups_[seed] != kNone) continue;
    group = {seed};
    groups_[seed] = groups;
    int beside = kNone;
    for (std::size_t next = 0; next < group.size(); ++next) {
      for (const int other : neighbours[group[next]]) {
        if (groups_[other] != kNone && groups_[other] != groups && beside == kNone) beside = groups_[other];
        if (groups_[other] != kNone || std::ssize(group) == size) continue;
        groups_[other] = groups;
        group.push_back(other);
      }
    }
    if (2 * std::ssize(group) >= size || beside == kNone) beside = groups++;
    for (const int node : group) groups_[node] = beside;
  }
}

void SpringSystem::SetStiffness(int spring, const Vec6& stiffness) {
  const Vec6 change = stiffness - std::exchange(springs_[spring].stiffness, stiffness);
  if (Dot(change, change) > 0) factored_rate_.reset();
}

void SpringSystem::AddSpring(std::size_t index) {
  const auto& [ends, anchor, axes, stiffness] = springs_[index];
  const int a = groups_[ends[0]];
  const int b = ends[1] == kNone ? kNone : groups_[ends[1]];
  for (int i = 0; i < 6; ++i) {
    if (stiffness[i] == 0) continue;
    if (a != b) {
      coarse_.AddOuter(edges_[index], a, SpringRow(axes, i, anchor - centres_[a]), b,
                       b == kNone ? Vec6{} : SpringRow(axes, i, anchor - centres_[b]) * -1, stiffness[i]);
    }
    for (const int node : IsDirect() ? std::span<const int>() : std::span(ends).first(b == kNone ? 1 : 2)) {
      const Vec6 row = SpringRow(axes, i, anchor - nodes_[node].position);
      AddOuter(row * stiffness[i], row, blocks_[node]);
    }
  }
}

void SpringSystem::Factor(double rate) {
  factored_rate_ = rate;
  coarse_.Clear();
  std::ranges::fill(blocks_, Mat6{});
  for (std::size_t index = 0; index < springs_.size(); ++index) AddSpring(index);
  for (std::size_t node = 0; node < nodes_.size() && rate > 0; ++node) {
    const int group = groups_[node];
    AddInertia(nodes_[node], nodes_[node].position - centres_[group], Square(rate), coarse_.Diagonal(group));
    if (!IsDirect()) AddInertia(nodes_[node], {}, Square(rate), blocks_[node]);
  }
  for (Mat6& block : blocks_) block = InverseOf(block);
  coarse_.Factor();
}

Vec6 SpringSystem::StretchOf(const Spring& spring, std::span<const Vec6> displacements) const {
  const auto at_anchor = [&](int node) {
    const Vec6& moved = displacements[node];
    return Vec6(moved.linear() + Cross(moved.angular(), spring.anchor - nodes_[node].position), moved.angular());
  };
  const Vec6 stretch = (spring.nodes[1] == kNone ? Vec6{} : at_anchor(spring.nodes[1])) - at_anchor(spring.nodes[0]);
  return {TransposeTimes(spring.axes, stretch.linear()), TransposeTimes(spring.axes, stretch.angular())};
}

[[gnu::flatten]] void SpringSystem::Multiply(std::span<const Vec6> displacements, std::span<Vec6> loads) const {
  const double weight = Square(factored_rate_.value_or(0));
  for (std::size_t node = 0; node < nodes_.size(); ++node)
    loads[node] = nodes_[node].Momentum(displacements[node]) * weight;
  for (const Spring& spring : springs_) {
    const Vec6 local = Scale(StretchOf(spring, displacements), spring.stiffness);
    const Vec3 force = spring.axes * local.linear();
    const Vec3 torque = spring.axes * local.angular();
    const auto on = [&](int node) { return Vec6(force, torque + Cross(spring.anchor - nodes_[node].position, force)); };
    loads[spring.nodes[0]] -= on(spring.nodes[0]);
    if (spring.nodes[1] != kNone) loads[spring.nodes[1]] += on(spring.nodes[1]);
  }
}

void SpringSystem::Precondition(std::span<const Vec6> loads, std::span<Vec6> displacements) {
  const auto arm_of = [this](std::size_t node) { return nodes_[node].position - centres_[groups_[node]]; };
  std::ranges::fill(coarse_values_, Vec6{});
  for (std::size_t node = 0; node < nodes_.size(); ++node)
    coarse_values_[groups_[node]] += loads[node] + Vec6({}, Cross(arm_of(node), loads[node].linear()));
  coarse_.Solve(coarse_values_);
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    const Vec6& whole = coarse_values_[groups_[node]];
    displacements[node] = whole + Vec6(Cross(whole.angular(), arm_of(node)), {});
    if (!IsDirect()) displacements[node] += blocks_[node] * loads[node];
  }
}

void SpringSystem::Solve(std::span<const Vec6> loads, double rate, std::span<Vec6> displacements) {
  TUMBLE_ASSERT(loads.size() == nodes_.size() && displacements.size() == nodes_.size());
  if (factored_rate_ != rate) Factor(rate);
  if (IsDirect()) return Precondition(loads, displacements);

  std::vector<Vec6> residual(loads.size());
  std::vector<Vec6> step(loads.size());
  std::vector<Vec6> direction(loads.size());
  std::vector<Vec6> response(loads.size());
  // The best multiple of the first guess, which is 0 if that is of no use.
  Multiply(displacements, response);
  const double curvature = DotAll(displacements, response);
  const double scale = curvature > 0 ? DotAll(displacements, loads) / curvature : 0;
  double energy = scale * scale * curvature;
  for (std::size_t i = 0; i < loads.size(); ++i) {
    displacements[i] = displacements[i] * scale;
    residual[i] = loads[i] - response[i] * scale;
  }
  double last_error = 0;
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    Precondition(residual, step);
    const double error = DotAll(residual, step);
    if (error <= kEnergyTolerance * energy) break;
    const double momentum = iteration == 0 ? 0 : error / last_error;
    for (std::size_t i = 0; i < loads.size(); ++i) direction[i] = step[i] + direction[i] * momentum;
    last_error = error;
    Multiply(direction, response);
    const double along = DotAll(direction, response);
    if (along <= 0) break;
    const double length = error / along;
    energy += length * error;
    for (std::size_t i = 0; i < loads.size(); ++i) {
      displacements[i] += direction[i] * length;
      residual[i] -= response[i] * length;
    }
  }
}

}  // namespace tumble
