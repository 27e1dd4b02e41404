#include "client/io/gltf/curve.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "client/io/gltf/affine.h"
#include "client/io/gltf/document.h"
#include "proto/common/try.h"

namespace tumble::client {

absl::StatusOr<Curve> Curve::Read(const GltfDocument& document, const tinygltf::AnimationSampler& sampler, int width) {
  Curve curve;
  curve.width_ = width;
  if (sampler.interpolation == "STEP") curve.blend_ = Blend::kStep;
  if (sampler.interpolation == "CUBICSPLINE") curve.blend_ = Blend::kCubic;
  TUMBLE_TRY_ASSIGN(curve.times_, ReadAccessor(document, sampler.input, 1));
  TUMBLE_TRY_ASSIGN(curve.numbers_, ReadAccessor(document, sampler.output, width));
  if (curve.times_.empty() || !std::ranges::is_sorted(curve.times_)) {
    return absl::InvalidArgumentError(absl::StrCat("accessors[", sampler.input, "]: must hold times that rise"));
  }
  if (const std::size_t values = curve.times_.size() * (curve.blend_ == Blend::kCubic ? 3 : 1);
      curve.numbers_.size() != values * width) {
    return absl::InvalidArgumentError(absl::StrCat("accessors[", sampler.output, "]: must hold ", values,
                                                   " values for its times, but has ", curve.numbers_.size() / width));
  }
  curve.end_ = curve.FindEnd();
  return curve;
}

Curve::Value Curve::ValueOf(std::size_t key, int part) const {
  Value value{};
  std::copy_n(&numbers_[(blend_ == Blend::kCubic ? 3 * key + (1 + part) : key) * width_], width_, value.begin());
  return value;
}

double Curve::FindEnd() const {
  for (std::size_t key = times_.size() - 1; key > 0; --key) {
    const bool bulges = blend_ == Blend::kCubic && (ValueOf(key - 1, 1) != Value{} || ValueOf(key, -1) != Value{});
    if (bulges || ValueOf(key) != ValueOf(key - 1)) return std::max(times_[key], 0.0);
  }
  return 0;
}

Curve::Value Curve::At(double time) const {
  // Times are 32-bit, so a step that is meant for this frame may be written a hair after it.
  const double reached = blend_ == Blend::kStep ? time * (1 + 1e-7) : time;
  const std::size_t next = std::ranges::upper_bound(times_, reached) - times_.begin();
  if (next == 0) return ValueOf(0);
  Value value = ValueOf(next - 1);
  if (next == times_.size() || blend_ == Blend::kStep || time == times_[next - 1]) return value;

  const Value to = ValueOf(next);
  const double span = times_[next] - times_[next - 1];
  const double t = (time - times_[next - 1]) / span;
  if (blend_ == Blend::kLinear && width_ == 4 && value != to) {
    const Quat q = FromRotationVector(ToRotationVector(QuatAt(to) * Conjugate(QuatAt(value))) * t) * QuatAt(value);
    return {q.v.x, q.v.y, q.v.z, q.w};
  }
  for (int i = 0; i < width_; ++i) {
    if (blend_ == Blend::kLinear) {
      value[i] += (to[i] - value[i]) * t;
    } else {
      value[i] += (to[i] - value[i]) * t * t * (3 - 2 * t) +
                  span * t * (1 - t) * (ValueOf(next - 1, 1)[i] * (1 - t) - ValueOf(next, -1)[i] * t);
    }
  }
  return value;
}

}  // namespace tumble::client
