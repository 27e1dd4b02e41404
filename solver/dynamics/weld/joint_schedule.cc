#include "solver/dynamics/weld/joint_schedule.h"

#include <algorithm>

namespace tumble {
// Returns false for a bond whose bodies have come apart.
bool JointSchedule::Start(const JointEvent& event) {
  const JointTraits& joint = joints_.traits[event.joint];
  const std::array frames = {FrameOn(bodies_.CurrentPose(joint.a), joint.on_a),
                             FrameOn(bodies_.CurrentPose(joint.b), joint.on_b)};
  const double distance = Length(frames[1].position - frames[0].position);
  if (const Bond* bond = joints_.BondOf(event.joint); bond != nullptr && distance > 2 * bond->section.radius)
    return false;
  LateStart start = {event.joint, joint.on_members, event.takes_length ? distance : -1};
  if (joint.layout.count == 0 || joint.layout.coordinates[0] != Coordinate::kDistance) {
    const int moved = bodies_.IsSimulated(joint.members[0]) ? 1 : 0;
    const int member = joint.members[moved];
    if (clusters_.CarrierOf(member) != member) clusters_.UpdateMember(member);
    const Pose pose = bodies_.CurrentPose(member);
    const Quat inverse = Conjugate(pose.orientation);
    start.on_members[moved] = {Rotate(inverse, frames[1 - moved].position - pose.position),
                               inverse * frames[1 - moved].orientation};
  }
  joints_.ApplyLateStart(joints_.late_starts.emplace_back(start));
  joints_.broken[event.joint] = 0;
  joints_.MarkChanged(event.joint);
  return true;
}

void JointSchedule::Wake(int joint) {
  for (const int body : {joints_.traits[joint].a, joints_.traits[joint].b}) {
    if (bodies_.IsActive(body)) awake_set_.Wake(body);
  }
}

std::vector<int> JointSchedule::ApplyDue() {
  std::vector<int> started;
  std::vector<int> clusters;
  for (const JointEvent& event : context_.Due(joints_.events)) {
    const int index = event.joint;
    const JointTraits& joint = joints_.traits[index];
    if (event.type == JointEvent::Type::kStart) {
      if (Start(event)) started.push_back(index);
      continue;
    }
    joints_.ChangeSettings(event);
    if (joints_.broken[index] != 0) continue;
    if (joints_.merged[index] != 0)
      clusters.push_back(clusters_.IndexOf(joint.members[bodies_.IsSimulated(joint.members[0]) ? 0 : 1]));
    Wake(index);
    if (event.type == JointEvent::Type::kWeaken && event.factor == 0)
      joints_.Break(bodies_, index, static_cast<double>(context_.steps + 1), Length(joints_.states[index].force));
    if (event.type != JointEvent::Type::kEnd) continue;
    joints_.broken[index] = 1;
    joints_.MarkChanged(index);
    if (joint.disables_collision) updater_.RequestAfterBreak(joint.a, joint.b);
  }
  SortUnique(clusters);
  for (const int cluster : clusters) breaker_.Reconsider(cluster);
  if (!started.empty()) Attach(started);
  return started;
}

void JointSchedule::Attach(std::span<const int> started) {
  std::vector<int> bodies;
  for (const int index : started)
    bodies.insert(bodies.end(), joints_.traits[index].members.begin(), joints_.traits[index].members.end());
  SortUnique(bodies);
  clusters_.AttachJoints(bodies);
  bodies.clear();
  for (const int index : started) {  // Their contacts with each other must end.
    const JointTraits& joint = joints_.traits[index];
    const int active = bodies_.IsActive(joint.a) ? joint.a : joint.b;
    if (!bodies_.IsActive(active)) continue;
    awake_set_.Join(joint.a, joint.b);
    Wake(index);
    if (joint.disables_collision) bodies.push_back(active);
  }
  SortUnique(bodies);
  for (const int body : bodies) {
    updater_.Detach(body);
    updater_.RequestAfterSplit(body, false);
    awake_set_.Restart(body);
  }
}

void JointSchedule::UpdateBonds(const Mechanisms& mechanisms) {
  if (joints_.bonds.empty()) return;
  for (const std::unique_ptr<Mechanism>& mechanism : mechanisms.all()) {
    for (const JointConstraint& constraint : mechanism->constraints()) {
      const int index = constraint.joint();
      const Bond* bond = joints_.BondOf(index);
      if (bond == nullptr || !joints_.Holds(index)) continue;
      JointTraits& joint = joints_.traits[index];
      const JointState& state = joints_.states[index];
      const Pose a = FrameOn(bodies_.CurrentPose(joint.a), joint.on_a);
      const Quat inverse = Conjugate(a.orientation);
      if (joints_.bent[index] == 0) {
        const double overload = bond->Overload({Rotate(inverse, state.force), Rotate(inverse, state.torque)});
        joint.break_force = std::max(bond->BreakingForce(), overload > 0 ? Length(state.force) / overload : 0);
        joint.break_torque = std::max(bond->BreakingTorque(), overload > 0 ? Length(state.torque) / overload : 0);
        continue;
      }
      const Pose b = FrameOn(bodies_.CurrentPose(joint.b), joint.on_b);
      const double opening = Length(b.position - a.position) / (2 * bond->section.radius);
      if (std::max(Length(ToRotationVector(inverse * b.orientation)), opening) <= bond->bend) continue;
      joints_.Break(bodies_, index, static_cast<double>(context_.steps + 1), Length(state.force));
      Wake(index);
    }
  }
}

}  // namespace tumble
