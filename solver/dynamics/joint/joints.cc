#include "solver/dynamics/joint/joints.h"

#include <limits>

namespace tumble {

void Joints::Break(const Bodies& bodies, int joint, double at, double force) {
  TUMBLE_ASSERT(broken[joint] == 0);
  broken[joint] = 1;
  MarkChanged(joint);
  const Pose frame = FrameOn(bodies.CurrentPose(traits[joint].a), traits[joint].on_a);
  const JointBreak event = {at, joint, frame.position, Rotate(frame.orientation, {1, 0, 0}), force};
  const auto key = [](const JointBreak& other) { return std::pair(other.at, other.joint); };
  breaks.insert(std::ranges::upper_bound(breaks, key(event), {}, key), event);
}

void Joints::GiveWay(const Bodies& bodies, int joint, double at, double force) {
  if (const Bond* bond = BondOf(joint); bond != nullptr && bond->bend > 0) return Bend(joint);
  Break(bodies, joint, at, force);
}

// Turns a bond into a joint that only resists with friction. Its bodies collide from now on, so that it still bears
// pressure.
void Joints::Bend(int joint) {
  using enum Coordinate;
  TUMBLE_ASSERT(BondOf(joint)->bend > 0);
  bent[joint] = 1;
  JointTraits& bond = traits[joint];
  bond.layout = {.coordinates = {kAlongX, kAlongY, kAlongZ, kSpin}, .count = kBendingAxes};
  bond.disables_collision = false;
  bond.break_force = bond.break_torque = std::numeric_limits<double>::infinity();
  MarkChanged(joint);
}

void Joints::Weaken(int joint, double factor) {
  TUMBLE_ASSERT(factor > 0);
  traits[joint].weakened *= factor;
  traits[joint].break_force *= factor;
  traits[joint].break_torque *= factor;
  if (joint < first_bond()) return;
  Bond& bond = bonds[joint - first_bond()];
  auto& [tension, shear, compression, toughness] = bond.strengths;
  for (double* strength : {&tension, &shear, &compression, &toughness})
    *strength = std::max(*strength * factor, 1 / kUnlimited);
  for (int axis = 0; axis < kBendingAxes && bond.bend > 0; ++axis)
    free_axes[traits[joint].first_free_axis + axis].friction *= factor;
}

void Joints::ApplyKey(int joint, const KeyedSettings& key) {
  JointTraits& own = traits[joint];
  own.break_force = key.break_force * own.weakened;
  own.break_torque = key.break_torque * own.weakened;
  std::ranges::copy(key.free_axes, free_axes.begin() + own.first_free_axis);
  own.has_keyed_rest = key.has_rest;
  ApplyLateLength(own);
  MarkChanged(joint);
}

void Joints::ChangeSettings(const JointEvent& event) {
  if (event.type == JointEvent::Type::kKey) ApplyKey(event.joint, keys[event.key]);
  if (event.type == JointEvent::Type::kWeaken && event.factor > 0) Weaken(event.joint, event.factor);
}

void Joints::ApplyLateStart(const LateStart& start) {
  JointTraits& joint = traits[start.joint];
  joint.on_members = start.on_members;
  joint.on_a = start.on_members[0];
  joint.on_b = start.on_members[1];
  joint.late_length = start.length;
  ApplyLateLength(joint);
}

void Joints::ApplyLateLength(JointTraits& joint) {
  if (joint.late_length < 0 || joint.has_keyed_rest) return;
  if (joint.layout.locked == 1) joint.layout.locked_at[0] = joint.late_length;
  if (joint.layout.locked == 0) free_axes[joint.first_free_axis].rest = joint.late_length;
}

// A checkpoint holds no traits, so this repeats what has changed them.
void Joints::RestoreTraits(std::int64_t steps) {
  for (const JointEvent& event : events) {
    if (event.at < static_cast<double>(steps)) ChangeSettings(event);
  }
  for (const LateStart& start : late_starts) ApplyLateStart(start);
  for (int joint = first_bond(); joint < size(); ++joint) {
    if (bent[joint] != 0) Bend(joint);
  }
}

}  // namespace tumble
