#include "solver/geometry/placement.h"

#include <algorithm>
#include <variant>

namespace tumble {
namespace {

constexpr double kDistortion = 1e-4;  // Less shear or relative stretch is taken for rounding in 32-bit matrices.

// Whether any two axes along which the shape has extent are not perpendicular.
bool IsSheared(const Mat3& linear, Vec3 half) {
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    const double cosine = Dot(Normalized(linear[i]), Normalized(linear[j]));
    if (half[i] > 0 && half[j] > 0 && std::abs(cosine) > kDistortion) return true;
  }
  return false;
}

bool IsUniform(Vec3 lengths) { return Largest(lengths) - Smallest(lengths) <= kDistortion * Largest(lengths); }

}  // namespace

void SetPlacement(const Mat3& linear, Vec3 origin, Matrix& matrix) {
  const std::array<Vec3, 4> columns = {linear[0], linear[1], linear[2], origin};
  for (int column = 0; column < 4; ++column) {
    for (int row = 0; row < 3; ++row) matrix[4 * column + row] = columns[column][row] + 0.0;
  }
}

Mat3 RigidAxes(const Mat3& linear, const AxisOrder& order) {
  const Vec3 x = Normalized(linear[order[0]]);
  const Vec3 z = Normalized(Cross(x, linear[order[1]]));
  return {{x, Cross(z, x), z}};
}

namespace {

Mat3 UnmirroredAxes(const Mat3& linear) {
  return RigidAxes({{linear[0] * SignOf(Determinant(linear)), linear[1], linear[2]}}, {0, 1, 2});
}

}  // namespace

Pose RigidPartOf(const Mat3& linear, Vec3 origin) { return {origin, ToQuat(UnmirroredAxes(linear))}; }

Fitting FitShape(const Shape& shape, const Mat3& linear) {
  const auto* bounds = std::get_if<Bounds>(&shape);
  const bool is_box = bounds != nullptr ? bounds->fit == Fit::kBox : std::holds_alternative<Box>(shape);
  const double min_half = bounds != nullptr ? kMinHalfThickness : 0;
  Vec3 half{};
  Vec3 centre{};
  if (bounds != nullptr) {
    half = (ToVec3(bounds->max) - ToVec3(bounds->min)) * 0.5;
    centre = (ToVec3(bounds->max) + ToVec3(bounds->min)) * 0.5;
  } else {
    half = is_box ? ToVec3(std::get<Box>(shape).half) : Replicate(std::get<Sphere>(shape).radius);
  }
  const Vec3 scales = ColumnLengths(linear);
  const Vec3 scaled = Scale(half, scales);

  AxisOrder order = {0, 1, 2};
  std::ranges::sort(order, [&](int a, int b) { return scaled[a] != scaled[b] ? scaled[a] > scaled[b] : a < b; });
  if (!is_box) {
    const bool exact = bounds != nullptr || (!IsSheared(linear, half) && IsUniform(scales));
    return {{ColliderType::kSphere, Replicate(std::max(Largest(scaled), min_half))}, order, centre, exact};
  }
  const Mat3 axes = RigidAxes(linear, order);
  Vec3 fitted{};
  for (int i = 0; i < 3; ++i) fitted[i] = std::max(half[order[i]] * std::abs(Dot(axes[i], linear[order[i]])), min_half);
  return {{ColliderType::kBox, fitted}, order, centre, !IsSheared(linear, half)};
}

Pose PoseOf(const Fitting& fitting, const Matrix& placement) {
  const Mat3 linear = Linear(placement);
  return {Origin(placement) + linear * fitting.centre, ToQuat(RigidAxes(linear, fitting.order)) * fitting.principal};
}

void MovePlacement(const Matrix& placement, const Pose& start, const Pose& now, Matrix& moved) {
  const Mat3 rotation = ToMatrix(now.orientation * Conjugate(start.orientation));
  const Vec3 pivot = Origin(placement) - start.position;
  const Vec3 shift = (now.position - start.position) + (rotation * pivot - pivot);
  SetPlacement(rotation * Linear(placement), Origin(placement) + shift, moved);
}

Matrix ComposeMatrix(const Vector& position, const Quaternion& rotation, const Vector& scale) {
  const Mat3 axes = ToMatrix(UnitQuat(rotation));
  Matrix matrix = kIdentity;
  SetPlacement({{axes[0] * scale[0], axes[1] * scale[1], axes[2] * scale[2]}}, ToVec3(position), matrix);
  return matrix;
}

Matrix WithRotation(const Matrix& matrix, const Quaternion& rotation) {
  const Mat3 linear = Linear(matrix);

  const Mat3 stretch = TransposeTimes(UnmirroredAxes(linear), linear);
  Matrix result = matrix;
  SetPlacement(ToMatrix(UnitQuat(rotation)) * stretch, Origin(matrix), result);
  return result;
}

}  // namespace tumble
