#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <cstdint>
#include <vector>

namespace tinygltf {
struct AnimationSampler;
}

namespace tumble::client {

struct GltfDocument;

// One animated vector or quaternion. Outside its keys the nearest one holds.
class Curve {
 public:
  using Value = std::array<double, 4>;

  // `width` is 3, or 4 for a quaternion.
  static absl::StatusOr<Curve> Read(const GltfDocument& document, const tinygltf::AnimationSampler& sampler, int width);

  // A quaternion is not normalised.
  Value At(double time) const;

  // When it last changes: 0 if it never does.
  double end() const { return end_; }

 private:
  enum class Blend : std::uint8_t { kStep, kLinear, kCubic };

  // `part` is -1 or 1 for the tangents of a cubic key.
  Value ValueOf(std::size_t key, int part = 0) const;
  double FindEnd() const;

  int width_ = 0;
  Blend blend_ = Blend::kLinear;
  std::vector<double> times_;
  std::vector<double> numbers_;
  double end_ = 0;
};

}  // namespace tumble::client
