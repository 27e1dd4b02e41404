// Measures a batch of joints: the value and the Jacobian of each coordinate.
#if defined(TUMBLE_DYNAMICS_JOINT_JOINT_FRAMES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TUMBLE_DYNAMICS_JOINT_JOINT_FRAMES_INL_H_
#undef TUMBLE_DYNAMICS_JOINT_JOINT_FRAMES_INL_H_
#else
#define TUMBLE_DYNAMICS_JOINT_JOINT_FRAMES_INL_H_
#endif

#include <array>
#include <numbers>

#include "solver/dynamics/joint/joint_row.h"
#include "solver/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tumble::HWY_NAMESPACE {

struct PoseLanes {
  Vec3Lanes position;
  QuatLanes orientation;
};

// A coordinate's value and Jacobian. Its rate is linear · (va - vb) + about_a · ωa - about_b · ωb.
struct Jacobian {
  Lanes value;
  Vec3Lanes linear;
  Vec3Lanes about_a;
  Vec3Lanes about_b;
};

HWY_INLINE std::array<Vec3Lanes, 3> AxesOf(const QuatLanes& q) {
  const Vec3Lanes twice = q.v + q.v;
  const Vec3Lanes squares = Scale(twice, q.v);
  const Vec3Lanes spun = twice * q.w;
  const Vec3Lanes mixed = {twice.y * q.v.z, twice.z * q.v.x, twice.x * q.v.y};
  const Lanes one = Splat(1);
  return {{{one - (squares.y + squares.z), mixed.z + spun.z, mixed.y - spun.y},
           {mixed.z - spun.z, one - (squares.x + squares.z), mixed.x + spun.x},
           {mixed.y + spun.y, mixed.x - spun.x, one - (squares.x + squares.y)}}};
}

class JointFrames {
 public:
  // `twist` is the last twist angle measured, which gives the number of whole turns.
  HWY_INLINE JointFrames(const JointRowOf<Lanes>& row, const PoseLanes& a, const PoseLanes& b, bool measure_angles,
                         Lanes twist)
      : measure_angles_(measure_angles), twist_(twist) {
    const QuatLanes frame_b = b.orientation * row.b.rotation;
    axes_ = AxesOf(frame_b);
    arm_a_ = Rotate(a.orientation, row.a.anchor);
    arm_b_ = (a.position - b.position) + arm_a_;
    separation_ = arm_b_ - Rotate(b.orientation, row.b.anchor);
    const QuatLanes rotation = QuatLanes{frame_b.v * Splat(-1), frame_b.w} * (a.orientation * row.a.rotation);
    const Lanes sign = SignOf(rotation.w);
    rotation_ = {rotation.v * sign, rotation.w * sign};
    if (measure_angles) SplitSwingTwist();
  }

  HWY_INLINE Lanes twist() const { return twist_; }

  HWY_INLINE Jacobian Measure(Coordinate coordinate) const {
    const int axis = static_cast<int>(coordinate) % 3;
    if (coordinate <= Coordinate::kAlongZ) return Along(axes_[axis]);
    if (coordinate == Coordinate::kDistance) return Along(DirectionOr(separation_, axes_[0]));
    if (coordinate == Coordinate::kRadius) {
      return Along(DirectionOr(AddScaled(axes_[1] * Dot(separation_, axes_[1]), axes_[2], Dot(separation_, axes_[2])),
                               axes_[1]));
    }
    if (coordinate == Coordinate::kAngle) {
      const Vec3Lanes in_world =
          AddScaled(AddScaled(axes_[0] * rotation_.v.x, axes_[1], rotation_.v.y), axes_[2], rotation_.v.z);
      return About(Splat(2) * QuadrantAngle(Length(rotation_.v), rotation_.w + Splat(kTiny)),
                   DirectionOr(in_world, axes_[0]));
    }
    if (!measure_angles_) return About(rotation_.v[axis] + rotation_.v[axis], axes_[axis]);
    if (coordinate == Coordinate::kTwist) return About(twist_, SubScaled(axes_[0], across_, half_tangent_));
    if (coordinate == Coordinate::kCone) return About(swing_, hinge_);
    return coordinate == Coordinate::kSwingY
               ? About(swing_ * hinge_y_, SubScaled(hinge_ * hinge_y_, sideways_, hinge_z_))
               : About(swing_ * hinge_z_, AddScaled(hinge_ * hinge_z_, sideways_, hinge_y_));
  }

 private:
  static constexpr double kTiny = 1e-100;
  static constexpr double kMinCosine = 0.02;  // A floor on cos(swing / 2). At a swing of 180°, twist is undefined.

  static HWY_INLINE Vec3Lanes DirectionOr(const Vec3Lanes& vector, const Vec3Lanes& fallback) {
    const Lanes length = Length(vector);
    return Select(length > Splat(kTiny), vector * (Splat(1) / hn::Max(length, Splat(kTiny))), fallback);
  }

  // Both bodies are pushed at a's anchor, which conserves angular momentum however far apart the anchors are.
  HWY_INLINE Jacobian Along(const Vec3Lanes& axis) const {
    return {Dot(separation_, axis), axis, Cross(arm_a_, axis), Cross(arm_b_, axis)};
  }

  static HWY_INLINE Jacobian About(Lanes angle, const Vec3Lanes& axis) { return {angle, ZeroVector(), axis, axis}; }

  // Swing-twist decomposition: the relative rotation is a twist about X, then a swing about an axis across X.
  HWY_INLINE void SplitSwingTwist() {
    const auto& [x, y, z] = rotation_.v;
    const Lanes w = rotation_.w + Splat(kTiny);
    const Lanes half_twist = QuadrantAngle(hn::Abs(x), w);
    const Lanes twist = hn::IfThenElse(x < Zero(), Splat(-2), Splat(2)) * half_twist;
    const Lanes circle = Splat(2 * std::numbers::pi);
    twist_ = Fma(hn::Floor((twist_ - twist) / circle + Splat(0.5)), circle, twist);

    const Lanes half_cosine = hn::Sqrt(Fma(w, w, x * x));
    const Lanes half_sine = hn::Sqrt(Fma(y, y, z * z));
    const LaneMask swung = half_sine > Splat(1e-30);
    const Lanes scale = Splat(1) / (half_cosine * hn::Max(half_sine, Splat(1e-30)));
    hinge_y_ = hn::IfThenElse(swung, Fnma(x, z, w * y) * scale, Splat(1));
    hinge_z_ = hn::IfThenElseZero(swung, Fma(x, y, w * z) * scale);
    swing_ = Splat(2) * QuadrantAngle(half_sine, half_cosine);
    hinge_ = AddScaled(axes_[1] * hinge_y_, axes_[2], hinge_z_);
    across_ = Cross(axes_[0], hinge_);

    const Lanes safe_cosine = hn::Max(half_cosine, Splat(kMinCosine));
    half_tangent_ = half_sine / safe_cosine;
    const Lanes over_sine =
        hn::IfThenElse(swung, swing_ / (Splat(2) * hn::Max(half_sine, Splat(1e-30)) * safe_cosine), Splat(1));
    const Lanes cosine = Fnma(half_sine + half_sine, half_sine, Splat(1));
    sideways_ = AddScaled(across_ * (cosine * over_sine), axes_[0], swing_);
  }

  bool measure_angles_;
  std::array<Vec3Lanes, 3> axes_;  // The axes of b's joint frame, in world space.
  Vec3Lanes arm_a_;                // From a's centre of mass to a's anchor.
  Vec3Lanes arm_b_;                // From b's centre of mass to a's anchor.
  Vec3Lanes separation_;           // From b's anchor to a's.
  QuatLanes rotation_;             // From b's joint frame to a's, expressed in b's.

  Lanes twist_;
  Lanes swing_ = Zero();         // The swing angle.
  Lanes half_tangent_ = Zero();  // tan(swing / 2).
  Lanes hinge_y_ = Zero();       // The swing axis in b's joint frame has only a Y and a Z part.
  Lanes hinge_z_ = Zero();
  Vec3Lanes hinge_ = ZeroVector();  // The swing axis in world space.
  Vec3Lanes across_ = hinge_;       // b's X axis × `hinge_`.
  Vec3Lanes sideways_ = hinge_;     // The Jacobian of the swing vector's component along `across_`.
};

}  // namespace tumble::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
