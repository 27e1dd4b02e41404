#include "solver/geometry/placement.h"

#include <algorithm>
#include <variant>

namespace tumble {
namespace {

constexpr double kDistortion = 1e-4;  // Less than this is the rounding of 32-bit matrices.

struct LocalShape {
  ColliderType type;
  Vec3 half;
  Vec3 centre;
  double thinnest;
};

LocalShape ToLocalShape(const Shape& shape) {
  if (const auto* box = std::get_if<Box>(&shape)) return {ColliderType::kBox, ToVec3(box->half), {}, 0};
  if (const auto* sphere = std::get_if<Sphere>(&shape)) {
    return {ColliderType::kSphere, Vec3{1, 1, 1} * sphere->radius, {}, 0};
  }
  const auto& bounds = std::get<Bounds>(shape);
  const Vec3 low = ToVec3(bounds.min);
  const Vec3 high = ToVec3(bounds.max);
  return {bounds.fit == Fit::kBox ? ColliderType::kBox : ColliderType::kSphere, (high - low) * 0.5, (high + low) * 0.5,
          kThinnestHalf};
}

// Whether two axes that the shape extends along meet at other than a right angle.
bool IsSheared(const Mat3& linear, Vec3 half) {
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    const double cosine = Dot(Normalized(linear[i]), Normalized(linear[j]));
    if (half[i] > 0 && half[j] > 0 && std::abs(cosine) > kDistortion) return true;
  }
  return false;
}

bool IsUniform(Vec3 lengths) { return Largest(lengths) - Smallest(lengths) <= kDistortion * Largest(lengths); }

Mat3 RotationMatrix(const Quaternion& q) { return ToMatrix(UnitQuat(q)); }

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

Fitting FitShape(const Shape& shape, const Mat3& linear) {
  const LocalShape local = ToLocalShape(shape);
  const Vec3 scales = ColumnLengths(linear);
  const Vec3 scaled = Scale(local.half, scales);

  // Longest first: a sheared box then keeps its volume and the planes of its two largest faces.
  AxisOrder order = {0, 1, 2};
  std::ranges::sort(order, [&](int a, int b) { return scaled[a] != scaled[b] ? scaled[a] > scaled[b] : a < b; });
  Fitting fitting = {{local.type, {}}, order, local.centre, !IsSheared(linear, local.half)};

  if (local.type == ColliderType::kSphere) {
    fitting.collider.half = Vec3{1, 1, 1} * std::max(Largest(scaled), local.thinnest);
    fitting.exact = fitting.exact && (IsUniform(scales) || IsUniform(scaled));
    return fitting;
  }
  const Mat3 axes = RigidAxes(linear, order);
  for (int i = 0; i < 3; ++i) {
    const double half = local.half[order[i]] * std::abs(Dot(axes[i], linear[order[i]]));
    fitting.collider.half[i] = std::max(half, local.thinnest);
  }
  return fitting;
}

Pose PoseOf(const Fitting& fitting, const Matrix& placement) {
  const Mat3 linear = Linear(placement);
  return {Origin(placement) + linear * fitting.centre, ToQuat(RigidAxes(linear, fitting.order)) * fitting.principal};
}

void MovePlacement(const Matrix& placement, const Pose& start, const Pose& now, Matrix& moved) {
  const Mat3 turn = ToMatrix(now.orientation * Conjugate(start.orientation));
  const Vec3 pivot = Origin(placement) - start.position;
  const Vec3 shift = (now.position - start.position) + (turn * pivot - pivot);
  SetPlacement(turn * Linear(placement), Origin(placement) + shift, moved);
}

Matrix ComposeMatrix(const Vector& position, const Quaternion& rotation, const Vector& scale) {
  const Mat3 axes = RotationMatrix(rotation);
  Matrix matrix = kIdentity;
  SetPlacement({{axes[0] * scale[0], axes[1] * scale[1], axes[2] * scale[2]}}, ToVec3(position), matrix);
  return matrix;
}

Matrix WithRotation(const Matrix& matrix, const Quaternion& rotation) {
  const Mat3 linear = Linear(matrix);
  const Mat3 unmirrored = {{linear[0] * SignOf(Determinant(linear)), linear[1], linear[2]}};
  const Mat3 stretch = TransposeTimes(RigidAxes(unmirrored, {0, 1, 2}), linear);
  Matrix result = matrix;
  SetPlacement(RotationMatrix(rotation) * stretch, Origin(matrix), result);
  return result;
}

}  // namespace tumble
