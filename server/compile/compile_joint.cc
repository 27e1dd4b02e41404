#include "server/compile/compile_joint.h"

#include <array>
#include <utility>

#include "server/compile/compile_placement.h"

namespace tumble::server {
namespace {

JointType ReadType(v1::JointType type, FieldReader& read) {
  switch (type) {
    case v1::JOINT_TYPE_FIXED:
      return JointType::kFixed;
    case v1::JOINT_TYPE_BALL:
      return JointType::kBall;
    case v1::JOINT_TYPE_HINGE:
      return JointType::kHinge;
    case v1::JOINT_TYPE_SLIDER:
      return JointType::kSlider;
    case v1::JOINT_TYPE_DISTANCE:
      return JointType::kDistance;
    case v1::JOINT_TYPE_GENERIC:
      return JointType::kGeneric;
    case v1::JOINT_TYPE_TUBE:
      return JointType::kTube;
    case v1::JOINT_TYPE_CONE:
      return JointType::kCone;
    case v1::JOINT_TYPE_ANGLE:
      return JointType::kAngle;
    default:
      read.Fail("type", "is missing; give one of fixed, ball, hinge, slider, distance, generic, tube, cone and angle");
      return {};
  }
}

JointFrame CompileFrame(const char* field, const v1::JointFrame& message, FieldReader& read) {
  JointFrame frame;
  read.In(field, [&] {
    frame = {read.OrElse("position", message.position(), frame.position),
             Unrounded(read.OrElse("rotation", message.rotation(), frame.rotation))};
  });
  return frame;
}

Spring CompileSpring(const v1::Spring& message) {
  Spring spring = {.stiffness = message.stiffness(),
                   .damping = message.damping(),
                   .speed = message.speed(),
                   .slack = message.slack(),
                   .per_mass = message.per_mass()};
  if (message.has_rest()) spring.rest = message.rest();
  if (message.has_max_force()) spring.max_force = message.max_force();
  return spring;
}

template <class Message, class JointOrAxis>
void ReadRules(const Message& message, FieldReader& read, JointOrAxis& owner) {
  owner.limits = read.Optional<Range>("limits", message.limits());
  if (message.has_spring()) owner.spring = CompileSpring(message.spring());
  if (message.has_motor()) owner.motor = Motor{message.motor().speed()};
  if (message.motor().has_max_force()) owner.motor->max_force = message.motor().max_force();
}

void CompileAxes(const v1::Joint& message, FieldReader& read, Joint& joint) {
  const std::array<std::pair<bool, const v1::JointAxis&>, 6> axes = {{{message.has_linear_x(), message.linear_x()},
                                                                      {message.has_linear_y(), message.linear_y()},
                                                                      {message.has_linear_z(), message.linear_z()},
                                                                      {message.has_angular_x(), message.angular_x()},
                                                                      {message.has_angular_y(), message.angular_y()},
                                                                      {message.has_angular_z(), message.angular_z()}}};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].first) read.In(kJointAxisNames[i], [&] { ReadRules(axes[i].second, read, joint.axes[i].emplace()); });
  }
}

}  // namespace

Joint CompileJoint(const v1::Joint& message, FieldReader& read) {
  read.About(message.id(), "joint");
  Joint joint = {.id = message.id(),
                 .type = ReadType(message.type(), read),
                 .a = message.a(),
                 .anchor = read.Optional<Vector>("anchor", message.anchor()),
                 .axis = read.Optional<Vector>("axis", message.axis()),
                 .anchor_a = read.Optional<Vector>("anchor_a", message.anchor_a()),
                 .twist_limits = read.Optional<Range>("twist_limits", message.twist_limits()),
                 .collide = message.collide()};
  if (message.has_b()) joint.b = message.b();
  if (message.has_frame_a()) joint.frame_a = CompileFrame("frame_a", message.frame_a(), read);
  if (message.has_frame_b()) joint.frame_b = CompileFrame("frame_b", message.frame_b(), read);
  ReadRules(message, read, joint);
  CompileAxes(message, read, joint);
  if (message.has_break_force()) joint.break_force = message.break_force();
  if (message.has_break_torque()) joint.break_torque = message.break_torque();
  return joint;
}

}  // namespace tumble::server
