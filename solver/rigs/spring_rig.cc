#include "solver/rigs/spring_rig.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

constexpr double kRounding = 1e-6;  // Steps.

// A bone much shorter than the rounding of its position has no direction.
bool HasLength(Vec3 start, Vec3 end) { return LengthSquared(end - start) > 1e-24 * LengthSquared(start); }

}  // namespace

SpringRig::SpringRig(const Rig& rig, std::span<const SpringDamper> springs, const Settings& settings, Vec3 gravity)
    : first_time_(settings.from_time),
      settle_(settings.settle),
      skeleton_(rig, settings.from_time),
      rigid_(rig.bones.size()),
      matrices_(rig.bones.size()),
      places_(2 * rig.bones.size()),
      tree_(MakeTree(rig, springs, gravity)),
      settled_since_(rig.bones.size()) {}

SpringTree SpringRig::MakeTree(const Rig& rig, std::span<const SpringDamper> springs, Vec3 gravity) {
  const auto weakened = [&](int bone) {
    return SpringDamper{springs[bone].spring * rig.internal_strength, springs[bone].damper * rig.internal_strength};
  };
  std::vector<SprungPoint> points;
  for (const int bone : skeleton_.order()) {
    const int parent = skeleton_.ParentOf(bone);
    const bool rigid = rigid_[bone] = parent == kNone || rig.bones[bone].rigid;
    points.push_back({2 * bone, parent == kNone ? kNone : 2 * parent + 1, rigid, false, springs[bone],
                      weakened(rigid && parent != kNone ? parent : bone)});
    points.push_back({2 * bone + 1, 2 * bone, rigid, true, springs[bone], weakened(bone)});
  }
  std::vector<Vec3> earlier_places(places_.size());
  skeleton_.Pose(TimeAt(-1), matrices_, earlier_places);
  skeleton_.Pose(TimeAt(0), matrices_, places_);
  return {std::move(points), gravity * rig.gravity_scale, 1 / kRate, earlier_places, places_};
}

void SpringRig::Advance(double seconds, const std::stop_token& stop) {
  for (int point = 0; point < 2 * size(); ++point) places_[point] = tree_.PlaceOf(point);
  while (static_cast<double>(steps_) < seconds * kRate - kRounding && !stop.stop_requested()) {
    ++steps_;
    if (!skeleton_.HoldsThrough(TimeAt(steps_ - 1), TimeAt(steps_))) skeleton_.Pose(TimeAt(steps_), matrices_, places_);
    tree_.Step(places_);
    NoteMotion();
  }
}

void SpringRig::NoteMotion() {
  for (int bone = 0; bone < size(); ++bone) {
    const int start = 2 * bone;
    const Vec3 along = places_[start + 1] - places_[start];
    const Vec3 swing = Cross(along, tree_.VelocityOf(start + 1) - tree_.VelocityOf(start));
    const double speed = std::max(LengthSquared(tree_.VelocityOf(start)), LengthSquared(tree_.VelocityOf(start + 1)));
    const bool turns = HasLength(places_[start], places_[start + 1]) &&
                       LengthSquared(swing) > Square(settle_.spin * LengthSquared(along));
    if (turns || speed > Square(settle_.speed)) settled_since_[bone] = static_cast<double>(steps_ + 1) / kRate;
  }
}

void SpringRig::Place(double seconds, double time, std::span<Matrix> placements) {
  const double share = std::min(1.0, seconds * kRate - static_cast<double>(steps_ - 1));
  skeleton_.Pose(time, placements, places_);
  for (int bone = 0; bone < size(); ++bone) {
    const Vec3 start = places_[2 * bone];
    const Vec3 end = places_[2 * bone + 1];
    const Vec3 shift = tree_.OffsetAt(2 * bone, share);
    const Vec3 bend = tree_.OffsetAt(2 * bone + 1, share) - shift;
    Mat3 linear = Linear(placements[bone]);
    if (LengthSquared(bend) > 0 && HasLength(start, end)) {
      const Vec3 along = Normalized(end - start);
      linear = ToMatrix(Arc(along, NormalizedOr(end - start + bend, along))) * linear;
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
