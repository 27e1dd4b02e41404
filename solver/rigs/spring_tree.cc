#include "solver/rigs/spring_tree.h"

#include <utility>

namespace tumble {
namespace {

// Where a value is heading, by the backward difference formula.
Vec3 Guess(Vec3 before, Vec3 now) { return now + (now - before) / 3; }

// A dying swing would end in denormal numbers, which are slow.
Vec3 Flushed(Vec3 value) { return Largest(Abs(value)) < 1e-100 ? Vec3{} : value; }

}  // namespace

SpringTree::SpringTree(std::vector<SprungPoint> points, Vec3 gravity, double step, std::span<const Vec3> earlier_places,
                       std::span<const Vec3> places)
    : points_(std::move(points)), gravity_(gravity), lead_(2 * step / 3), equations_(places.size()) {
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Vec3 velocity = (places[i] - earlier_places[i]) / step;
    before_.push_back({earlier_places[i], {}, velocity});
    now_.push_back({places[i], {}, velocity});
  }
}

void SpringTree::Step(std::span<const Vec3> places) {
  for (const SprungPoint& point : points_) {
    const State& before = before_[point.point];
    const State& now = now_[point.point];
    Equation& equation = equations_[point.point];
    equation.guess = Guess(before.offset, now.offset);
    equation.place_velocity = (places[point.point] - now.place - (now.place - before.place) / 3) / lead_;
    equation.matrix = Diagonal(Replicate(1 + (point.own.spring * lead_ + point.own.damper) * lead_));
    equation.push = (Guess(before.velocity, now.velocity) - equation.place_velocity) * lead_ +
                    (gravity_ - equation.guess * point.own.spring) * Square(lead_);
  }
  for (std::size_t i = points_.size(); i > 0; --i) Eliminate(points_[i - 1], places);
  before_.swap(now_);
  for (const SprungPoint& point : points_) {
    Equation& equation = equations_[point.point];
    const Vec3 pulled = point.parent == kNone ? Vec3{} : equation.link * equations_[point.parent].change;
    equation.change = point.fixed ? Vec3{} : equation.matrix * (equation.push + pulled);
    now_[point.point] = {places[point.point], Flushed(equation.guess + equation.change),
                         Flushed(equation.place_velocity + equation.change / lead_)};
  }
}

// Passes on to the parent how the point and all below it resist. Leaves the inverse in the point's `matrix`.
void SpringTree::Eliminate(const SprungPoint& point, std::span<const Vec3> places) {
  Equation& own = equations_[point.point];
  if (point.parent == kNone) {
    own.matrix = Inverse(own.matrix);
    return;
  }
  Equation& parent = equations_[point.parent];
  Vec3 stretch = own.guess - parent.guess;
  own.link = kUnitMatrix;
  if (point.by_length) {
    const Vec3 bone = places[point.point] - places[point.parent];
    const Vec3 along = NormalizedOr(bone + stretch, {});
    stretch = along * (Length(bone + stretch) - Length(bone));
    own.link = Outer(along, along);
  }
  own.link = own.link * ((point.link.spring * lead_ + point.link.damper) * lead_);
  const Vec3 pull = stretch * (point.link.spring * Square(lead_));
  if (point.fixed) {
    parent.matrix = parent.matrix + own.link;
    parent.push += pull;
    return;
  }
  const Mat3 inverse = Inverse(own.matrix + own.link);
  parent.matrix = parent.matrix + own.link * inverse * own.matrix;
  parent.push += own.link * (inverse * own.push) + own.matrix * (inverse * pull);
  own.matrix = inverse;
  own.push -= pull;
}

}  // namespace tumble
