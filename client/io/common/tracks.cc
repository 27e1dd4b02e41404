#include "client/io/common/tracks.h"

#include <algorithm>

namespace tumble::client {
namespace {

// Hestenes' one-sided Jacobi method: turns `axes` until `linear` takes them to right angles. They stay as they are if
// it nearly does, and otherwise turn the least that they can.
void SquareUp(const Mat3& linear, Mat3& axes) {
  constexpr int kMostTurns = 60;
  constexpr double kSquare = 1e-7;  // A cosine.
  for (int count = 0, square = 0; count < kMostTurns && square < 3; ++count) {
    const int i = count % 3;
    const int j = (i + 1) % 3;
    const Vec3 a = linear * axes[i];
    const Vec3 b = linear * axes[j];
    square = std::abs(Dot(a, b)) <= kSquare * Length(a) * Length(b) ? square + 1 : 0;
    if (square > 0) continue;
    const double cotangent = (LengthSquared(b) - LengthSquared(a)) / (2 * Dot(a, b));  // Of twice the angle.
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

bool HasShear(std::span<const Affine> path, double share) {
  return std::ranges::any_of(path, [share](const Affine& placement) {
    return !IsFlat(placement.linear) && !AreAlike(placement.linear, ToAffine(ToTrs(placement)).linear, share);
  });
}

std::vector<Affine> TakeOutShear(std::span<Affine> path) {
  std::vector<Affine> rotations;
  Mat3 axes = kUnitMatrix;
  for (Affine& placement : path) {
    SquareUp(placement.linear, axes);
    placement.linear = placement.linear * axes;
    rotations.push_back({Transposed(axes)});
  }
  return rotations;
}

void Track::Add(std::span<const double> value) {
  const bool held = !numbers_.empty() && IsNear(size() - 1, value);
  for (const double number : value) numbers_.push_back(held ? numbers_[numbers_.size() - width_] : number + 0.0);
}

bool Track::IsNear(int frame, std::span<const double> value) const {
  return std::ranges::equal(At(frame), value, [this](double a, double b) { return std::abs(a - b) <= tolerance_; });
}

std::vector<int> Track::KeyFrames() const {
  const auto changes_at = [this](int frame) {
    return frame > 0 && frame < size() && !std::ranges::equal(At(frame - 1), At(frame));
  };
  std::vector<int> frames;
  for (int frame = 0; frame < size(); ++frame) {
    if (changes_at(frame) || changes_at(frame + 1)) frames.push_back(frame);
  }
  return frames;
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
