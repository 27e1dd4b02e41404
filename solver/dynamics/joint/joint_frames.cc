#include "solver/dynamics/joint/joint_frames.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tumble {
namespace {

constexpr double kTiny = 1e-100;
constexpr double kMinHalfSine = 1e-30;  // A smaller sin(swing / 2) gives no swing axis.
constexpr double kMinCosine = 0.02;     // A floor on cos(swing / 2). At a swing of 180°, twist is undefined.

}  // namespace

Jacobian JointFrames::MeasureOther(Coordinate coordinate) const {
  TUMBLE_ASSERT(coordinate > Coordinate::kAlongZ && coordinate != Coordinate::kSpin);
  if (coordinate == Coordinate::kDistance) return Along(NormalizedOr(separation_, axes_[0]));
  if (coordinate == Coordinate::kRadius) {
    return Along(NormalizedOr(axes_[1] * Dot(separation_, axes_[1]) + axes_[2] * Dot(separation_, axes_[2]), axes_[1]));
  }
  if (coordinate == Coordinate::kAngle) {
    return About(2 * QuadrantAngle(Length(rotation_.v), rotation_.w + kTiny),
                 NormalizedOr(axes_ * rotation_.v, axes_[0]));
  }
  const int axis = static_cast<int>(coordinate) % 3;
  if (!measures_angles_) return About(2 * rotation_.v[axis], axes_[axis]);
  if (coordinate == Coordinate::kTwist) return About(twist_, axes_[0] - across_ * half_tangent_);
  if (coordinate == Coordinate::kCone) return About(swing_, hinge_);
  return coordinate == Coordinate::kSwingY ? About(swing_ * hinge_y_, hinge_ * hinge_y_ - sideways_ * hinge_z_)
                                           : About(swing_ * hinge_z_, hinge_ * hinge_z_ + sideways_ * hinge_y_);
}

// Swing-twist decomposition: the relative rotation is a twist about X, then a swing about an axis across X.
void JointFrames::SplitSwingTwist() {
  constexpr double kCircle = 2 * std::numbers::pi;
  const auto [x, y, z] = rotation_.v;
  const double w = rotation_.w + kTiny;
  const double twist = 2 * SignOf(x) * QuadrantAngle(std::abs(x), w);
  twist_ = twist + kCircle * std::floor((twist_ - twist) / kCircle + 0.5);

  const double half_cosine = std::sqrt(w * w + x * x);
  const double half_sine = std::sqrt(y * y + z * z);
  const bool swung = half_sine > kMinHalfSine;
  hinge_y_ = swung ? (w * y - x * z) / (half_cosine * half_sine) : 1;
  hinge_z_ = swung ? (w * z + x * y) / (half_cosine * half_sine) : 0;
  swing_ = 2 * QuadrantAngle(half_sine, half_cosine);
  hinge_ = axes_[1] * hinge_y_ + axes_[2] * hinge_z_;
  across_ = Cross(axes_[0], hinge_);

  const double safe_cosine = std::max(half_cosine, kMinCosine);
  half_tangent_ = half_sine / safe_cosine;
  const double over_sine = swung ? swing_ / (2 * half_sine * safe_cosine) : 1;
  sideways_ = across_ * ((1 - 2 * half_sine * half_sine) * over_sine) + axes_[0] * swing_;
}

}  // namespace tumble
