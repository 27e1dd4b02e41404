#include "solver/rigs/spring_tree.h"

#include <algorithm>

namespace tumble {

SpringTree::SpringTree(const Skeleton& skeleton, const RigDynamics& dynamics, const RigidPose& earlier,
                       const RigidPose& pose)
    : bones_(skeleton.order().begin(), skeleton.order().end()),
      gravity_scale_(dynamics.gravity_scale),
      equations_(pose.points.size()) {
  for (const int bone : bones_) {
    const int parent = skeleton.ParentOf(bone);
    const bool rigid = skeleton.IsRigid(bone);
    points_.push_back({2 * bone, parent == kNone ? kNone : 2 * parent + 1, rigid, false, dynamics.springs[bone],
                       dynamics.InternalSpringOf(rigid && parent != kNone ? parent : bone)});
    points_.push_back({2 * bone + 1, 2 * bone, rigid, true, dynamics.springs[bone], dynamics.InternalSpringOf(bone)});
  }
  TUMBLE_ASSERT(points_.size() == pose.points.size() && earlier.points.size() == pose.points.size());
  for (std::size_t i = 0; i < pose.points.size(); ++i) {
    const Vec3 velocity = (pose.points[i] - earlier.points[i]) / kRigStep;
    before_.push_back({earlier.points[i], {}, velocity});
    now_.push_back({pose.points[i], {}, velocity});
  }
}

void SpringTree::BeginStep(const RigidPose& pose, const FieldLoad& fields) {
  const BackwardDifference formula(pushed_);
  const double h = formula.h();
  for (const Point& point : points_) {
    const PointState& before = before_[point.point];
    const PointState& now = now_[point.point];
    const Vec3 target = pose.points[point.point];
    Equation& equation = equations_[point.point];
    equation.predicted = formula.Predict(before.offset, now.offset);
    equation.target_velocity = formula.RateAt(before.target, now.target, target);
    const FieldEffect effect = fields.At(target + equation.predicted, formula.Predict(before.velocity, now.velocity));
    const Vec3 acceleration =
        fields.gravity * gravity_scale_ + effect.acceleration - equation.target_velocity * effect.drag;
    equation.own_weight = 1 + (point.own.spring * h + point.own.damper + effect.drag) * h;
    equation.own_rhs = (formula.Predict(before.velocity, now.velocity) - equation.target_velocity) * h +
                       (acceleration - equation.predicted * point.own.spring) * Square(h);
  }
}

void SpringTree::Solve(const RigidPose& pose, std::span<BoneContact> contacts) {
  const auto update_contacts = [&](int iteration) {
    bool changed = false;
    for (BoneContact& contact : contacts)
      changed |= contact.Update(contact.GapAt(NextOffsetOf(contact.bone, 0), NextOffsetOf(contact.bone, 1)), iteration);
    return changed;
  };
  update_contacts(0);
  for (int iteration = 0; iteration < 2 * BoneContact::kReleaseIterations; ++iteration) {
    for (Equation& equation : equations_) {
      equation.matrix = Diagonal(Replicate(equation.own_weight));
      equation.rhs = equation.own_rhs;
      equation.link = {};
    }
    for (const BoneContact& contact : contacts) {
      if (contact.active) AddContact(contact);
    }
    for (std::size_t i = points_.size(); i > 0; --i) Eliminate(points_[i - 1], pose.points);
    for (const Point& point : points_) {
      Equation& equation = equations_[point.point];
      const Vec3 pulled = point.parent == kNone ? Vec3{} : equation.link * equations_[point.parent].change;
      equation.change = point.fixed ? Vec3{} : equation.matrix * (equation.rhs + pulled);
    }
    if (!update_contacts(iteration)) break;
  }
}

// A penalty on a point between the ends equals one on each end, and a link of negative stiffness between them.
void SpringTree::AddContact(const BoneContact& contact) {
  Equation& start = equations_[2 * bones_[contact.bone]];
  Equation& end = equations_[2 * bones_[contact.bone] + 1];
  const double weight = BoneContact::kWeight * start.own_weight;
  const Mat3 stiffness = Outer(contact.normal, contact.normal) * weight;
  const Vec3 push = contact.normal * (-weight * contact.GapAt(start.predicted, end.predicted));
  start.matrix = start.matrix + stiffness * (1 - contact.along);
  start.rhs += push * (1 - contact.along);
  end.matrix = end.matrix + stiffness * contact.along;
  end.rhs += push * contact.along;
  end.link = end.link + stiffness * (contact.along * (contact.along - 1));
}

// Folds the equation of the point and its subtree into its parent's. Leaves the inverse in the point's `matrix`.
void SpringTree::Eliminate(const Point& point, std::span<const Vec3> targets) {
  Equation& own = equations_[point.point];
  if (point.parent == kNone) {
    own.matrix = Inverse(own.matrix);
    return;
  }
  const double h = BackwardDifference(pushed_).h();
  Equation& parent = equations_[point.parent];
  Vec3 stretch = own.predicted - parent.predicted;
  Mat3 directions = kUnitMatrix;
  if (point.by_length) {
    const Vec3 bone = targets[point.point] - targets[point.parent];
    const Vec3 along = NormalizedOr(bone + stretch, {});
    stretch = along * (Length(bone + stretch) - Length(bone));
    directions = Outer(along, along);
  }
  own.link = own.link + directions * ((point.link.spring * h + point.link.damper) * h);
  const Vec3 pull = stretch * (point.link.spring * Square(h));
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

// If a contact acted, the velocity is the mean over the step, because the second order would overshoot.
void SpringTree::EndStep(const RigidPose& pose, bool pushed) {
  const double h = BackwardDifference(pushed_).h();
  before_.swap(now_);
  for (std::size_t i = 0; i < now_.size(); ++i) {
    const Equation& equation = equations_[i];
    const Vec3 velocity =
        pushed ? (pose.points[i] - before_[i].target + (equation.Offset() - before_[i].offset)) / kRigStep
               : equation.target_velocity + equation.change / h;
    now_[i] = {pose.points[i], FlushToZero(equation.Offset()), FlushToZero(velocity)};
  }
  pushed_ = pushed;
}

bool SpringTree::SpinsFasterThan(int index, double spin) const {
  const PointState& start = StateOf(index, 0);
  const PointState& end = StateOf(index, 1);
  return HasLength(start.target, end.target) &&
         TurnsFasterThan(end.target - start.target, end.velocity - start.velocity, spin);
}

void SpringTree::Place(double fraction, const RigidPose& pose, std::span<Matrix> placements) const {
  const auto offset_of = [&](int point) {
    return before_[point].offset * (1 - fraction) + now_[point].offset * fraction;
  };
  for (const int bone : bones_) {
    const Vec3 start = pose.points[2 * bone];
    const Vec3 end = pose.points[2 * bone + 1];
    const Vec3 shift = offset_of(2 * bone);
    const Vec3 bend = offset_of(2 * bone + 1) - shift;
    Mat3 linear = Linear(pose.matrices[bone]);
    if (LengthSquared(bend) > 0 && HasLength(start, end)) {
      const Vec3 along = Normalized(end - start);
      linear = ToMatrix(ShortestArc(along, NormalizedOr(end - start + bend, along))) * linear;
    }
    SetPlacement(linear, start + shift, placements[bone]);
  }
}

}  // namespace tumble
