#include <algorithm>
#include <initializer_list>
#include <numbers>
#include <string>

#include "solver/geometry/placement.h"
#include "solver/scene/joint_types.h"
#include "solver/scene/validate.h"

namespace tumble {
namespace {

void CheckBodies(const Joint& joint, const Indices& bodies, Checker& check) {
  if (joint.a.empty()) check.FailMissing("a", "give the id of a body");
  if (!bodies.contains(joint.a)) check.Fail("a", "no body has the id " + Quote(joint.a));
  if (joint.b && !bodies.contains(*joint.b)) {
    check.Fail("b", "no body has the id " + Quote(*joint.b) + "; to join a body to the world, leave b out");
  }
  if (joint.b == joint.a) check.Fail("b", "is the same body as a");
}

void CheckFrame(const char* field, const std::optional<JointFrame>& frame, Checker& check) {
  if (!frame) return;
  check.In(field, [&] {
    if (std::ranges::all_of(frame->rotation, [](double x) { return std::abs(x) < kShortestLength; })) {
      check.Fail("rotation", "has zero length; a quaternion is [x, y, z, w], and [0, 0, 0, 1] is no rotation");
    }
  });
}

void CheckPlace(const Joint& joint, Checker& check) {
  using enum JointType;
  if (joint.axis && Length(ToVec3(*joint.axis)) < kShortestLength) check.Fail("axis", "has zero length");
  CheckFrame("frame_a", joint.frame_a, check);
  CheckFrame("frame_b", joint.frame_b, check);
  if (joint.frame_a || joint.frame_b) {
    if (!joint.anchor && !joint.anchor_a && !joint.axis) return;
    check.FailConflict(joint.frame_a ? "frame_a" : "frame_b", "an anchor or an axis");
  } else if (!joint.axis &&
             (joint.type == kHinge || joint.type == kSlider || joint.type == kTube || joint.type == kCone)) {
    check.FailMissing("axis", "give the direction of a hinge, slider, tube or cone, in world space");
  } else if (joint.type == kDistance && !joint.b && !joint.anchor) {
    check.FailMissing("anchor", "give the point of the world that the body keeps its distance from");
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

// Some types limit a distance or an angle between two axes, which cannot be negative.
void CheckLimits(const Joint& joint, Checker& check) {
  const bool swings =
      joint.type == JointType::kBall || joint.type == JointType::kCone || joint.type == JointType::kAngle;
  if (!swings && !MeasuresOneSize(joint.type)) return;
  const auto [low, high] = joint.limits.value_or(Range{});
  check.Require(!swings || high <= std::numbers::pi + 0.01, "limits[1]", "at most pi, since angles are in radians",
                high);
  check.Within("limits[0]", low, 0, kLongestLength);
  if (joint.spring) check.Within("spring.rest", joint.spring->rest.value_or(0), 0, kLongestLength);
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
    CheckLimits(joint, check);
  });
}

}  // namespace tumble
