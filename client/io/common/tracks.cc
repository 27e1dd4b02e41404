#include "client/io/common/tracks.h"

#include <algorithm>

#include "solver/math/assert.h"

namespace tumble::client {
namespace {

// Hestenes' one-sided Jacobi method: rotates `axes` until `linear` maps them to perpendicular directions. It uses the
// smallest rotations that do so, and none if they are already nearly perpendicular.
void Orthogonalize(const Mat3& linear, Mat3& axes) {
  constexpr int kMaxRotations = 60;
  constexpr double kMaxCosine = 1e-7;  // The largest cosine that counts as perpendicular.
  for (int count = 0, perpendicular_pairs = 0; count < kMaxRotations && perpendicular_pairs < 3; ++count) {
    const int i = count % 3;
    const int j = (i + 1) % 3;
    const Vec3 a = linear * axes[i];
    const Vec3 b = linear * axes[j];
    perpendicular_pairs = std::abs(Dot(a, b)) <= kMaxCosine * Length(a) * Length(b) ? perpendicular_pairs + 1 : 0;
    if (perpendicular_pairs > 0) continue;
    const double cotangent = (LengthSquared(b) - LengthSquared(a)) / (2 * Dot(a, b));  // cot(2 * angle)
    const double tangent = SignOf(cotangent) / (std::abs(cotangent) + std::sqrt(1 + Square(cotangent)));
    const double cosine = 1 / std::sqrt(1 + Square(tangent));
    const Vec3 first = axes[i];
    axes[i] = (first - axes[j] * tangent) * cosine;
    axes[j] = (axes[j] + first * tangent) * cosine;
  }
}

}  // namespace

std::vector<Trs> ToTrsPath(std::span<const Affine> path, Trs last) {
  std::vector<Trs> result;
  result.reserve(path.size());
  for (const Affine& placement : path) last = result.emplace_back(ToTrs(placement, last));
  return result;
}

bool HasShear(std::span<const Affine> path, double tolerance) {
  return std::ranges::any_of(path, [tolerance](const Affine& placement) {
    return !IsDegenerate(placement.linear) && !AreClose(placement.linear, ToAffine(ToTrs(placement)).linear, tolerance);
  });
}

std::vector<Affine> FactorOutShear(std::span<Affine> path) {
  std::vector<Affine> rotations;
  Mat3 axes = kUnitMatrix;
  for (Affine& placement : path) {
    Orthogonalize(placement.linear, axes);
    placement.linear = placement.linear * axes;
    rotations.push_back({Transposed(axes)});
  }
  return rotations;
}

Tween::Tween(const Affine& from, const Affine& to) {
  std::array ends = {from, to};
  if (HasShear(ends, kMinGltfShear)) {
    const std::vector<Affine> inner = FactorOutShear(ends);
    inner_from_ = ToQuat(inner[0].linear);
    inner_arc_ = ToRotationVector(ToQuat(inner[1].linear) * Conjugate(inner_from_));
  }
  from_ = ToTrs(ends[0]);
  to_ = ToTrs(ends[1], from_);
  arc_ = ToRotationVector(to_.rotation * Conjugate(from_.rotation));
}

Affine Tween::At(double fraction) const {
  const Trs outer = {from_.translation + (to_.translation - from_.translation) * fraction,
                     Rotated(from_.rotation, arc_ * fraction), from_.scale + (to_.scale - from_.scale) * fraction};
  return ToAffine(outer) * Affine{ToMatrix(Rotated(inner_from_, inner_arc_ * fraction))};
}

Affine Path::At(double sample) const {
  TUMBLE_ASSERT(sample >= samples.front() && sample <= samples.back());
  const auto next = std::ranges::lower_bound(samples, sample) - samples.begin();
  if (samples[next] == sample) return placements[next];
  return Tween(placements[next - 1], placements[next])
      .At((sample - samples[next - 1]) / (samples[next] - samples[next - 1]));
}

void Track::Add(std::span<const double> value) {
  TUMBLE_ASSERT(value.size() == width_);
  const bool held = !numbers_.empty() && IsNear(size() - 1, value);
  for (const double number : value) numbers_.push_back(held ? numbers_[numbers_.size() - width_] : number + 0.0);
}

bool Track::IsNear(int key, std::span<const double> value) const {
  return std::ranges::equal(At(key), value, [this](double a, double b) { return std::abs(a - b) <= tolerance_; });
}

std::vector<int> Track::NeededKeys() const {
  const auto changes_at = [this](int key) {
    return key > 0 && key < size() && !std::ranges::equal(At(key - 1), At(key));
  };
  std::vector<int> keys;
  for (int key = 0; key < size(); ++key) {
    if (changes_at(key) || changes_at(key + 1)) keys.push_back(key);
  }
  return keys;
}

std::array<Track, 3> TracksOf(std::span<const Trs> path, double tolerance) {
  constexpr double kRounding = 1e-11;
  std::array tracks = {Track(3, kRounding), Track(4, kRounding), Track(3, tolerance * Smallest(Abs(path[0].scale)))};
  for (const auto& [t, r, s] : path) {
    tracks[0].Add(std::array{t.x, t.y, t.z});
    tracks[1].Add(std::array{r.v.x, r.v.y, r.v.z, r.w});
    tracks[2].Add(std::array{s.x, s.y, s.z});
  }
  return tracks;
}

}  // namespace tumble::client
