#include "solver/rigs/spring_rig.h"

#include <algorithm>

namespace tumble {
namespace {

// A contact can deflect a bone into something else, so the search for contacts is repeated up to this many times.
constexpr int kMaxContactRounds = 4;

RigidPose PoseAt(const Skeleton& skeleton, double time) {
  RigidPose pose;
  skeleton.Pose(time, pose);
  return pose;
}

}  // namespace

SpringRig::SpringRig(const Rig& rig, const RigDynamics& dynamics, const Settings& settings)
    : settle_(settings.settle),
      skeleton_(rig, settings.from_time),
      pose_(PoseAt(skeleton_, settings.from_time)),
      collider_(rig, skeleton_, pose_),
      settled_since_(rig.bones.size()),
      from_(rig.bones.size()),
      to_(rig.bones.size()) {
  TUMBLE_ASSERT(dynamics.springs.size() == rig.bones.size());
  const RigidPose earlier = PoseAt(skeleton_, settings.from_time - kRigStep);
  if (rig.stretchy) {
    groups_.emplace_back(SpringTree(skeleton_, dynamics, earlier, pose_));
    return;
  }
  for (const int bone : skeleton_.order()) {
    if (!IsRigid(bone) && IsRigid(skeleton_.ParentOf(bone)))
      groups_.emplace_back(BoneChain(bone, skeleton_, dynamics, earlier, pose_));
  }
}

// Returns whether a contact acted.
bool SpringRig::SolveContacts(auto& group, const Obstacles& obstacles, int step) {
  const std::span<const int> bones = group.bones();
  if (std::ranges::none_of(bones, [&](int bone) { return collider_.Collides(bone); })) return false;
  contacts_.clear();
  for (int round = 0; round < kMaxContactRounds; ++round) {
    for (int i = 0; i < std::ssize(bones); ++i) {
      from_[bones[i]] = {group.StateOf(i, 0).Position(), group.StateOf(i, 1).Position()};
      to_[bones[i]] = {pose_.StartOf(bones[i]) + group.NextOffsetOf(i, 0),
                       pose_.EndOf(bones[i]) + group.NextOffsetOf(i, 1)};
    }
    const std::size_t known = contacts_.size();
    collider_.FindContacts({bones, from_, to_, pose_, obstacles, step, round > 0}, contacts_);
    if (contacts_.size() == known) break;
    group.Solve(pose_, contacts_);
  }
  return std::ranges::any_of(contacts_, &BoneContact::active);
}

void SpringRig::UpdateSettledTimes(const auto& group, std::int64_t steps) {
  for (int i = 0; i < std::ssize(group.bones()); ++i) {
    const double speed =
        std::max(LengthSquared(group.StateOf(i, 0).velocity), LengthSquared(group.StateOf(i, 1).velocity));
    if (speed > Square(settle_.speed.value_or(kDefaultRestSpeed)) ||
        group.SpinsFasterThan(i, settle_.spin.value_or(kDefaultRestSpin)))
      settled_since_[group.bones()[i]] = static_cast<double>(steps + 1) / kRigRate;
  }
}

void SpringRig::Advance(const StepBatch& batch, const std::stop_token& stop) {
  TUMBLE_ASSERT(batch.times.size() == batch.fields.size() + 1);
  for (int step = 0; step < std::ssize(batch.fields) && !stop.stop_requested(); ++step) {
    const double time = batch.times[step + 1];
    if (step == 0 || !skeleton_.IsStillDuring(batch.times[step], time)) skeleton_.Pose(time, pose_);
    const auto advance = [&](auto& group) {
      group.BeginStep(pose_, batch.fields[step]);
      group.Solve(pose_, {});
      group.EndStep(pose_, SolveContacts(group, batch.obstacles, step));
      UpdateSettledTimes(group, batch.first_step + step + 1);
    };
    for (Group& group : groups_) std::visit(advance, group);
  }
}

void SpringRig::Place(double fraction, double time, std::span<Matrix> placements) {
  TUMBLE_ASSERT(std::ssize(placements) == size());
  skeleton_.Pose(time, pose_);
  for (int bone = 0; bone < size(); ++bone) {
    Matrix& placement = placements[bone] = pose_.matrices[bone];
    SetPlacement(Linear(placement), Origin(placement), placement);  // Turns -0 into 0.
  }
  for (const Group& any : groups_)
    std::visit([&](const auto& group) { group.Place(fraction, pose_, placements); }, any);
}

int SpringRig::FindDivergence(double farthest) const {
  const auto find = [&](const auto& group) {
    for (int point = 0; point < 2 * std::ssize(group.bones()); ++point) {
      const bool in_range = Length(group.StateOf(point / 2, point % 2).offset) < farthest;  // False for NaN too.
      if (!in_range) return group.bones()[point / 2];
    }
    return kNone;
  };
  for (const Group& group : groups_) {
    if (const int bone = std::visit(find, group); bone != kNone) return bone;
  }
  return kNone;
}

}  // namespace tumble
