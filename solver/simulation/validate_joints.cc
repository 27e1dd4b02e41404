#include <algorithm>
#include <initializer_list>
#include <numbers>
#include <string>

#include "solver/geometry/placement.h"
#include "solver/simulation/joint_rules.h"
#include "solver/simulation/validate.h"

namespace tumble {
namespace {

void CheckBodies(const Joint& joint, const Indices& bodies, Checker& check) {
  if (joint.a.empty()) check.Fail("a", "is missing or empty; give the id of a body");
  if (!bodies.contains(joint.a)) check.Fail("a", "no body has the id " + Quote(joint.a));
  if (joint.b && !bodies.contains(*joint.b)) {
    check.Fail("b", "no body has the id " + Quote(*joint.b) + "; to join a body to the world, leave b out");
  }
  if (joint.b == joint.a) check.Fail("b", "is the same body as a");
}

void CheckFrame(const char* field, const std::optional<JointFrame>& frame, Checker& check) {
  if (!frame) return;
  check.In(field, [&] {
    check.AllWithin("position", frame->position, kLongestLength);
    check.AllWithin("rotation", frame->rotation, kLongestLength);
    if (std::ranges::all_of(frame->rotation, [](double x) { return std::abs(x) < kShortestLength; })) {
      check.Fail("rotation", "has zero length; a quaternion is [x, y, z, w], and [0, 0, 0, 1] is no rotation");
    }
  });
}

void CheckPlace(const Joint& joint, Checker& check) {
  using enum JointType;
  check.AllWithin("anchor", joint.anchor, kLongestLength);
  check.AllWithin("anchor_a", joint.anchor_a, kLongestLength);
  check.AllWithin("axis", joint.axis, kLongestLength);
  if (joint.axis && Length(ToVec3(*joint.axis)) < kShortestLength) check.Fail("axis", "has zero length");
  CheckFrame("frame_a", joint.frame_a, check);
  CheckFrame("frame_b", joint.frame_b, check);
  if (joint.frame_a || joint.frame_b) {
    if (!joint.anchor && !joint.anchor_a && !joint.axis) return;
    check.Fail(joint.frame_a ? "frame_a" : "frame_b",
               "is given along with an anchor or an axis; use one form or the other");
  } else if (!joint.axis &&
             (joint.type == kHinge || joint.type == kSlider || joint.type == kTube || joint.type == kCone)) {
    check.Fail("axis", "is missing; give the direction of a hinge, slider, tube or cone, in world space");
  } else if (joint.type == kDistance && !joint.b && !joint.anchor) {
    check.Fail("anchor", "is missing; give the point of the world that the body keeps its distance from");
  }
}

void CheckFieldsSuitType(const Joint& joint, Checker& check) {
  using enum JointType;
  const auto only_for = [&](const char* field, bool given, std::initializer_list<JointType> types, const char* names) {
    if (given && std::ranges::count(types, joint.type) == 0)
      check.Fail(field, "is only for a " + std::string(names) + " joint");
  };
  only_for("anchor_a", joint.anchor_a.has_value(), {kDistance}, "distance");
  if ((joint.type == kFixed || joint.type == kGeneric) && (joint.limits || joint.spring)) {
    check.Fail(joint.limits ? "limits" : "spring",
               "is only for a ball, hinge, slider, distance, tube, cone or angle joint");
  }
  if (joint.type == kBall && joint.spring && (joint.spring->rest || joint.spring->speed != 0)) {
    check.Fail(joint.spring->rest ? "spring.rest" : "spring.speed", "is not for a ball joint, which has three angles");
  }
  only_for("motor", joint.motor.has_value(), {kHinge, kSlider, kDistance}, "hinge, slider or distance");
  only_for("twist_limits", joint.twist_limits.has_value(), {kBall}, "ball");
  for (std::size_t i = 0; i < joint.axes.size(); ++i)
    only_for(kJointAxisNames[i], joint.axes[i].has_value(), {kGeneric}, "generic");
}

void CheckAxis(const JointAxis& axis, Range bounds, Checker& check) {
  check.Ordered("limits", axis.limits, bounds[0], bounds[1]);
  const Spring spring = axis.spring.value_or(Spring());
  check.NotNegative("spring.stiffness", spring.stiffness, kStrongest);
  check.NotNegative("spring.damping", spring.damping, kStrongest);
  check.Within("spring.rest", spring.rest.value_or(0), bounds[0], bounds[1]);
  check.Within("spring.speed", spring.speed, -kLongestLength, kLongestLength);
  check.NotNegative("spring.slack", spring.slack, kLongestLength);
  check.NotNegative("spring.max_force", spring.max_force.value_or(0), kStrongest);
  const Motor motor = axis.motor.value_or(Motor());
  check.Within("motor.speed", motor.speed, -kLongestLength, kLongestLength);
  check.NotNegative("motor.max_force", motor.max_force.value_or(0), kStrongest);
}

void CheckAxes(const Joint& joint, Checker& check) {
  constexpr Range kAny = {-kLongestLength, kLongestLength};
  const bool swings =
      joint.type == JointType::kBall || joint.type == JointType::kCone || joint.type == JointType::kAngle;
  if (const double swing = joint.limits.value_or(Range{})[1]; swings && swing > std::numbers::pi + 0.01) {
    check.Require(false, "limits[1]", "at most pi, for angles are in radians", swing);
  }
  const Range bounds = swings || MeasuresOneSize(joint.type) ? Range{0, kLongestLength} : kAny;
  CheckAxis({joint.limits, joint.spring, joint.motor}, bounds, check);
  check.Ordered("twist_limits", joint.twist_limits, kAny[0], kAny[1]);
  for (std::size_t i = 0; i < joint.axes.size(); ++i) {
    if (joint.axes[i]) check.In(kJointAxisNames[i], [&] { CheckAxis(*joint.axes[i], kAny, check); });
  }
}

}  // namespace

void CheckJoints(const Scene& scene, const Indices& bodies, Checker& check) {
  Indices joints;
  check.InEach("joints", scene.joints, [&](const Joint& joint) {
    check.About(joint.id, "joint");
    CheckId(joint.id, "joints", "joint", joints, check);
    CheckBodies(joint, bodies, check);
    CheckFieldsSuitType(joint, check);
    CheckPlace(joint, check);
    CheckAxes(joint, check);
    check.NotNegative("break_force", joint.break_force.value_or(0));
    check.NotNegative("break_torque", joint.break_torque.value_or(0));
  });
}

}  // namespace tumble
