#include "client/io/gltf/curve.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

#include "client/io/common/affine.h"
#include "proto/common/try.h"
#include "solver/math/assert.h"

namespace tumble::client {

absl::StatusOr<Curve> Curve::Read(const GltfDocument& document, const Json& sampler, int width) {
  TUMBLE_ASSERT(width == 3 || width == 4);
  TUMBLE_TRY_ASSIGN(Curve curve, ReadKeys(document, sampler, width, 1));
  curve.end_ = curve.FindEnd();
  return curve;
}

absl::StatusOr<std::vector<Curve>> Curve::ReadWeights(const GltfDocument& document, const Json& sampler, int count) {
  TUMBLE_ASSERT(count > 0);
  TUMBLE_TRY_ASSIGN(Curve all, ReadKeys(document, sampler, 1, count));
  return std::move(all).Split(count);
}

absl::StatusOr<std::vector<Curve>> Curve::ReadNumbers(const GltfDocument& document, const Json& sampler) {
  const Json& output = document.At("accessors", sampler["output"]);
  const int width = NumbersPerElement(output["type"]);
  const std::size_t keys = document.At("accessors", sampler["input"])["count"];
  const std::size_t values = keys * (Member(sampler, "interpolation") == "CUBICSPLINE" ? 3 : 1);
  const int elements = std::max(static_cast<int>(output["count"].get<std::size_t>() / std::max(values, 1UL)), 1);
  TUMBLE_TRY_ASSIGN(Curve all, ReadKeys(document, sampler, width, elements));
  return std::move(all).Split(width * elements);
}

std::vector<Curve> Curve::Split(int count) && {
  const std::vector<double> numbers = std::exchange(numbers_, {});
  width_ = 1;
  std::vector<Curve> curves(count, *this);
  for (std::size_t i = 0; i < numbers.size(); ++i) curves[i % count].numbers_.push_back(numbers[i]);
  for (Curve& curve : curves) curve.end_ = curve.FindEnd();
  return curves;
}

absl::StatusOr<Curve> Curve::ReadKeys(const GltfDocument& document, const Json& sampler, int width, int elements) {
  const int input = sampler["input"];
  const int output = sampler["output"];
  Curve curve;
  curve.width_ = width;
  if (Member(sampler, "interpolation") == "STEP") curve.interpolation_ = Interpolation::kStep;
  if (Member(sampler, "interpolation") == "CUBICSPLINE") curve.interpolation_ = Interpolation::kCubic;
  TUMBLE_TRY_ASSIGN(curve.times_, ReadAccessor(document, input, 1));
  TUMBLE_TRY_ASSIGN(curve.numbers_, ReadAccessor(document, output, width));
  if (curve.times_.empty() || !std::ranges::is_sorted(curve.times_)) {
    return absl::InvalidArgumentError(
        absl::StrCat("accessors[", input, "]: must hold one or more times, in increasing order"));
  }
  if (const std::size_t values =
          curve.times_.size() * elements * (curve.interpolation_ == Interpolation::kCubic ? 3 : 1);
      curve.numbers_.size() != values * width) {
    return absl::InvalidArgumentError(absl::StrCat("accessors[", output, "]: must hold ", values,
                                                   " values to match its key times, but has ",
                                                   curve.numbers_.size() / width));
  }
  return curve;
}

Curve::Value Curve::ValueOf(std::size_t key, int part) const {
  TUMBLE_ASSERT(key < times_.size() && (part == 0 || interpolation_ == Interpolation::kCubic));
  Value value{};
  std::copy_n(&numbers_[(interpolation_ == Interpolation::kCubic ? 3 * key + (1 + part) : key) * width_], width_,
              value.begin());
  return value;
}

double Curve::FindEnd() const {
  for (std::size_t key = times_.size() - 1; key > 0; --key) {
    const bool has_tangent =
        interpolation_ == Interpolation::kCubic && (ValueOf(key - 1, 1) != Value{} || ValueOf(key, -1) != Value{});
    if (has_tangent || ValueOf(key) != ValueOf(key - 1)) return std::max(times_[key], 0.0);
  }
  return 0;
}

Curve::Value Curve::At(double time) const {
  // Key times are 32-bit floats, so a step that is meant for this frame may be rounded to just after it.
  const double search_time = interpolation_ == Interpolation::kStep ? time * (1 + 1e-7) : time;
  const std::size_t next = std::ranges::upper_bound(times_, search_time) - times_.begin();
  if (next == 0) return ValueOf(0);
  Value value = ValueOf(next - 1);
  if (next == times_.size() || interpolation_ == Interpolation::kStep || time == times_[next - 1]) return value;

  const Value to = ValueOf(next);
  const double span = times_[next] - times_[next - 1];
  const double t = (time - times_[next - 1]) / span;
  if (interpolation_ == Interpolation::kLinear && width_ == 4 && value != to) {
    // Spherical linear interpolation.
    const Quat q = FromRotationVector(ToRotationVector(QuatAt(to) * Conjugate(QuatAt(value))) * t) * QuatAt(value);
    return {q.v.x, q.v.y, q.v.z, q.w};
  }
  for (int i = 0; i < width_; ++i) {
    if (interpolation_ == Interpolation::kLinear) {
      value[i] += (to[i] - value[i]) * t;
    } else {
      value[i] += (to[i] - value[i]) * t * t * (3 - 2 * t) +
                  span * t * (1 - t) * (ValueOf(next - 1, 1)[i] * (1 - t) - ValueOf(next, -1)[i] * t);
    }
  }
  return value;
}

}  // namespace tumble::client
