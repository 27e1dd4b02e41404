#pragma once

#include "solver/dynamics/joint/joint_traits.h"
#include "solver/geometry/placement.h"

namespace tumble {

// A coordinate's value and Jacobian. Its rate is linear · (va - vb) + about_a · ωa - about_b · ωb.
struct Jacobian {
  double value;
  Vec3 linear;
  Vec3 about_a;
  Vec3 about_b;
};

// Measures the coordinates of a joint, for given poses of its bodies.
class JointFrames {
 public:
  // `twist` is the last twist angle measured, which gives the number of whole turns.
  JointFrames(const JointTraits& joint, const Pose& a, const Pose& b, double twist)
      : measures_angles_(joint.layout.measures_angles), twist_(twist) {
    const Quat frame_b = b.orientation * joint.on_b.rotation;
    axes_ = ToMatrix(frame_b);
    arm_a_ = Rotate(a.orientation, joint.on_a.anchor);
    arm_b_ = (a.position - b.position) + arm_a_;
    separation_ = arm_b_ - Rotate(b.orientation, joint.on_b.anchor);
    if (!joint.layout.has_angles) return;
    const Quat rotation = Conjugate(frame_b) * (a.orientation * joint.on_a.rotation);
    rotation_ = {rotation.v * SignOf(rotation.w), std::abs(rotation.w)};
    if (measures_angles_) SplitSwingTwist();
  }

  double twist() const { return twist_; }
  Vec3 arm_a() const { return arm_a_; }
  Vec3 arm_b() const { return arm_b_; }

  // Not for Coordinate::kSpin.
  Jacobian Measure(Coordinate coordinate) const {
    return coordinate <= Coordinate::kAlongZ ? Along(axes_[static_cast<int>(coordinate)]) : MeasureOther(coordinate);
  }

  // Both bodies are pushed at a's anchor, which conserves angular momentum however far apart the anchors are.
  Jacobian Along(Vec3 axis) const { return {Dot(separation_, axis), axis, Cross(arm_a_, axis), Cross(arm_b_, axis)}; }
  static Jacobian About(double angle, Vec3 axis) { return {angle, {}, axis, axis}; }

 private:
  Jacobian MeasureOther(Coordinate coordinate) const;
  void SplitSwingTwist();

  bool measures_angles_;
  Mat3 axes_;        // The axes of b's joint frame, in world space.
  Vec3 arm_a_;       // From a's centre of mass to a's anchor.
  Vec3 arm_b_;       // From b's centre of mass to a's anchor.
  Vec3 separation_;  // From b's anchor to a's.
  Quat rotation_{};  // From b's joint frame to a's, expressed in b's.
  double twist_;

  // These are set only if `measures_angles_`.
  double swing_;         // The swing angle.
  double half_tangent_;  // tan(swing / 2).
  double hinge_y_;       // The swing axis in b's joint frame has only a Y and a Z part.
  double hinge_z_;
  Vec3 hinge_;     // The swing axis in world space.
  Vec3 across_;    // b's X axis × `hinge_`.
  Vec3 sideways_;  // The Jacobian of the swing vector's component along `across_`.
};

}  // namespace tumble
