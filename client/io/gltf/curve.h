#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <cstdint>
#include <vector>

#include "client/io/gltf/document.h"

namespace tumble::client {

// A glTF animation sampler: a weight, a vector or a quaternion as a function of time. It is constant before its first
// key and after its last.
class Curve {
 public:
  using Value = std::array<double, 4>;

  // `width` is 3 for a vector, or 4 for a quaternion.
  static absl::StatusOr<Curve> Read(const GltfDocument& document, const Json& sampler, int width);

  // Returns a curve for each of `count` morph targets. Its weight is the first number of its value.
  static absl::StatusOr<std::vector<Curve>> ReadWeights(const GltfDocument& document, const Json& sampler, int count);

  // The same for a sampler of any type: a curve for each number of its values.
  static absl::StatusOr<std::vector<Curve>> ReadNumbers(const GltfDocument& document, const Json& sampler);

  const std::vector<double>& times() const { return times_; }  // Of the keys.

  // The value at a time in seconds. A quaternion is returned without being normalised.
  Value At(double time) const;

  // The time of the last change in seconds, or 0 if the value is constant.
  double end() const { return end_; }

 private:
  enum class Interpolation : std::uint8_t { kStep, kLinear, kCubic };

  // Reads a sampler in which each value is `elements` accessor elements of `width` numbers.
  static absl::StatusOr<Curve> ReadKeys(const GltfDocument& document, const Json& sampler, int width, int elements);

  // `part` is 0 for the value of a key. For a cubic spline, -1 gives the in-tangent and 1 the out-tangent.
  Value ValueOf(std::size_t key, int part = 0) const;
  double FindEnd() const;

  // Returns a curve for each of the `count` numbers of a value.
  std::vector<Curve> Split(int count) &&;

  int width_ = 0;
  Interpolation interpolation_ = Interpolation::kLinear;
  std::vector<double> times_;
  std::vector<double> numbers_;
  double end_ = 0;
};

}  // namespace tumble::client
