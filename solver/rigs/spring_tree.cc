#include "solver/rigs/spring_tree.h"

#include <utility>

namespace tumble {
namespace {

// BDF2's extrapolation from the last two values.
Vec3 Predict(Vec3 before, Vec3 now) { return now + (now - before) / 3; }

// Rounds tiny values to 0. A decaying oscillation would otherwise reach denormal numbers, which are slow.
Vec3 FlushToZero(Vec3 value) { return Largest(Abs(value)) < 1e-100 ? Vec3{} : value; }

}  // namespace

SpringTree::SpringTree(std::vector<SpringPoint> points, Vec3 gravity, double step,
                       std::span<const Vec3> earlier_targets, std::span<const Vec3> targets)
    : points_(std::move(points)), gravity_(gravity), h_(2 * step / 3), equations_(targets.size()) {
  TUMBLE_ASSERT(points_.size() == targets.size() && earlier_targets.size() == targets.size());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const Vec3 velocity = (targets[i] - earlier_targets[i]) / step;
    before_.push_back({earlier_targets[i], {}, velocity});
    now_.push_back({targets[i], {}, velocity});
  }
}

void SpringTree::Step(std::span<const Vec3> targets) {
  TUMBLE_ASSERT(targets.size() == points_.size());
  for (const SpringPoint& point : points_) {
    const State& before = before_[point.point];
    const State& now = now_[point.point];
    Equation& equation = equations_[point.point];
    equation.predicted = Predict(before.offset, now.offset);
    equation.target_velocity = (targets[point.point] - now.target - (now.target - before.target) / 3) / h_;
    equation.matrix = Diagonal(Replicate(1 + (point.own.spring * h_ + point.own.damper) * h_));
    equation.rhs = (Predict(before.velocity, now.velocity) - equation.target_velocity) * h_ +
                   (gravity_ - equation.predicted * point.own.spring) * Square(h_);
  }
  for (std::size_t i = points_.size(); i > 0; --i) Eliminate(points_[i - 1], targets);
  before_.swap(now_);
  for (const SpringPoint& point : points_) {
    Equation& equation = equations_[point.point];
    const Vec3 pulled = point.parent == kNone ? Vec3{} : equation.link * equations_[point.parent].change;
    equation.change = point.fixed ? Vec3{} : equation.matrix * (equation.rhs + pulled);
    now_[point.point] = {targets[point.point], FlushToZero(equation.predicted + equation.change),
                         FlushToZero(equation.target_velocity + equation.change / h_)};
  }
}

// Folds the equation of the point and its subtree into its parent's. Leaves the inverse in the point's `matrix`.
void SpringTree::Eliminate(const SpringPoint& point, std::span<const Vec3> targets) {
  Equation& own = equations_[point.point];
  if (point.parent == kNone) {
    own.matrix = Inverse(own.matrix);
    return;
  }
  Equation& parent = equations_[point.parent];
  Vec3 stretch = own.predicted - parent.predicted;
  own.link = kUnitMatrix;
  if (point.by_length) {
    const Vec3 bone = targets[point.point] - targets[point.parent];
    const Vec3 along = NormalizedOr(bone + stretch, {});
    stretch = along * (Length(bone + stretch) - Length(bone));
    own.link = Outer(along, along);
  }
  own.link = own.link * ((point.link.spring * h_ + point.link.damper) * h_);
  const Vec3 pull = stretch * (point.link.spring * Square(h_));
  if (point.fixed) {
    parent.matrix = parent.matrix + own.link;
    parent.rhs += pull;
    return;
  }
  const Mat3 inverse = Inverse(own.matrix + own.link);
  parent.matrix = parent.matrix + own.link * inverse * own.matrix;
  parent.rhs += own.link * (inverse * own.rhs) + own.matrix * (inverse * pull);
  own.matrix = inverse;
  own.rhs -= pull;
}

}  // namespace tumble
