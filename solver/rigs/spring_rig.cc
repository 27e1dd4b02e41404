#include "solver/rigs/spring_rig.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

constexpr double kStepTolerance = 1e-6;  // A fraction of a step.

// A bone that is nearly as short as the rounding error of its position has no reliable direction.
bool HasLength(Vec3 start, Vec3 end) { return LengthSquared(end - start) > 1e-24 * LengthSquared(start); }

}  // namespace

SpringRig::SpringRig(const Rig& rig, std::span<const SpringDamper> springs, const Settings& settings, Vec3 gravity)
    : first_time_(settings.from_time),
      settle_(settings.settle),
      skeleton_(rig, settings.from_time),
      rigid_(rig.bones.size()),
      matrices_(rig.bones.size()),
      targets_(2 * rig.bones.size()),
      tree_(MakeTree(rig, springs, gravity)),
      settled_since_(rig.bones.size()) {}

SpringTree SpringRig::MakeTree(const Rig& rig, std::span<const SpringDamper> springs, Vec3 gravity) {
  TUMBLE_ASSERT(springs.size() == rig.bones.size());
  TUMBLE_ASSERT(skeleton_.order().size() == rig.bones.size());
  const auto link_spring = [&](int bone) {
    return SpringDamper{springs[bone].spring * rig.internal_strength, springs[bone].damper * rig.internal_strength};
  };
  std::vector<SpringPoint> points;
  for (const int bone : skeleton_.order()) {
    const int parent = skeleton_.ParentOf(bone);
    const bool rigid = rigid_[bone] = parent == kNone || rig.bones[bone].rigid;
    points.push_back({2 * bone, parent == kNone ? kNone : 2 * parent + 1, rigid, false, springs[bone],
                      link_spring(rigid && parent != kNone ? parent : bone)});
    points.push_back({2 * bone + 1, 2 * bone, rigid, true, springs[bone], link_spring(bone)});
  }
  std::vector<Vec3> earlier_targets(targets_.size());
  skeleton_.Pose(TimeAt(-1), matrices_, earlier_targets);
  skeleton_.Pose(TimeAt(0), matrices_, targets_);
  return {std::move(points), gravity * rig.gravity_scale, 1 / kRate, earlier_targets, targets_};
}

void SpringRig::Advance(double seconds, const std::stop_token& stop) {
  for (int point = 0; point < 2 * size(); ++point) targets_[point] = tree_.TargetOf(point);
  while (static_cast<double>(steps_) < seconds * kRate - kStepTolerance && !stop.stop_requested()) {
    ++steps_;
    if (!skeleton_.IsStillDuring(TimeAt(steps_ - 1), TimeAt(steps_)))
      skeleton_.Pose(TimeAt(steps_), matrices_, targets_);
    tree_.Step(targets_);
    UpdateSettledTimes();
  }
}

void SpringRig::UpdateSettledTimes() {
  for (int bone = 0; bone < size(); ++bone) {
    const int start = 2 * bone;
    const Vec3 along = targets_[start + 1] - targets_[start];
    const Vec3 swing = Cross(along, tree_.VelocityOf(start + 1) - tree_.VelocityOf(start));
    const double speed = std::max(LengthSquared(tree_.VelocityOf(start)), LengthSquared(tree_.VelocityOf(start + 1)));
    const bool spins = HasLength(targets_[start], targets_[start + 1]) &&
                       LengthSquared(swing) > Square(settle_.spin * LengthSquared(along));
    if (spins || speed > Square(settle_.speed)) settled_since_[bone] = static_cast<double>(steps_ + 1) / kRate;
  }
}

void SpringRig::Place(double seconds, double time, std::span<Matrix> placements) {
  const double fraction = std::min(1.0, seconds * kRate - static_cast<double>(steps_ - 1));
  skeleton_.Pose(time, placements, targets_);
  for (int bone = 0; bone < size(); ++bone) {
    const Vec3 start = targets_[2 * bone];
    const Vec3 end = targets_[2 * bone + 1];
    const Vec3 shift = tree_.OffsetAt(2 * bone, fraction);
    const Vec3 bend = tree_.OffsetAt(2 * bone + 1, fraction) - shift;
    Mat3 linear = Linear(placements[bone]);
    if (LengthSquared(bend) > 0 && HasLength(start, end)) {
      const Vec3 along = Normalized(end - start);
      linear = ToMatrix(ShortestArc(along, NormalizedOr(end - start + bend, along))) * linear;
    }
    SetPlacement(linear, start + shift, placements[bone]);
  }
}

int SpringRig::FindDivergence(double farthest) const {
  for (int point = 0; point < 2 * size(); ++point) {
    const bool in_range = Length(tree_.OffsetAt(point, 1)) < farthest;  // False for NaN too.
    if (!in_range) return point / 2;
  }
  return kNone;
}

}  // namespace tumble
