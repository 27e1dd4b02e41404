#include "solver/geometry/key_track.h"

#include <algorithm>

namespace tumble {
namespace {

constexpr double kLastKeyTolerance = 1e-3;  // Seconds. Covers a frame's time that was typed to three decimal places.

Vec3 Lerp(Vec3 from, Vec3 to, double fraction) { return from + (to - from) * fraction; }

// The largest change of any column, as a fraction of its length.
double RelativeChange(const Mat3& from, const Mat3& to) {
  double change = 0;
  for (int i = 0; i < 3; ++i) change = std::max(change, Length(to[i] - from[i]) / Length(from[i]));
  return change;
}

}  // namespace

KeyTrack::KeyTrack(const std::vector<Key>& keys) {
  TUMBLE_ASSERT(!keys.empty());
  samples_.reserve(keys.size());
  for (const Key& key : keys) {
    const Mat3 linear = Linear(key.matrix);
    const Mat3 axes = RigidAxes(linear, {0, 1, 2});
    const Quat rotation = ToQuat(axes);
    if (!samples_.empty()) samples_.back().arc = ToRotationVector(rotation * Conjugate(samples_.back().rotation));
    samples_.push_back({key, rotation, TransposeTimes(axes, linear), {}});
  }
}

std::vector<KeyTrack::Sample>::const_iterator KeyTrack::FirstAfter(double time) const {
  return std::ranges::upper_bound(samples_, time, {}, [](const Sample& sample) { return sample.key.time; });
}

Matrix KeyTrack::At(double time) const {
  const auto next = FirstAfter(time);
  if (next == samples_.begin()) return next->key.matrix;
  const Sample& last = *(next - 1);
  if (next == samples_.end() || time == last.key.time) return last.key.matrix;

  const double fraction = (time - last.key.time) / (next->key.time - last.key.time);
  Mat3 linear = Linear(last.key.matrix);
  if (RelativeChange(linear, Linear(next->key.matrix)) > 0) {
    linear = ToMatrix(FromRotationVector(last.arc * fraction) * last.rotation) * StretchAt(time);
  }
  Matrix matrix = last.key.matrix;
  SetPlacement(linear, Lerp(Origin(last.key.matrix), Origin(next->key.matrix), fraction), matrix);
  return matrix;
}

KeyTrack::Rate KeyTrack::RateBefore(double time) const {
  const double end = samples_.back().key.time;
  if (time > end && time <= end + kLastKeyTolerance) time = end;
  const auto next = FirstAfter(time - std::max(kTimeTolerance, 1e-15 * std::abs(time)));
  if (next == samples_.begin() || next == samples_.end()) return {};
  const Sample& last = *(next - 1);
  const double seconds = next->key.time - last.key.time;
  return {(Origin(next->key.matrix) - Origin(last.key.matrix)) / seconds, last.arc / seconds};
}

Mat3 KeyTrack::StretchAt(double time) const {
  const auto next = FirstAfter(time);
  if (next == samples_.begin()) return next->stretch;
  const Sample& last = *(next - 1);
  if (next == samples_.end()) return last.stretch;
  const double fraction = (time - last.key.time) / (next->key.time - last.key.time);
  Mat3 stretch{};
  for (int i = 0; i < 3; ++i) stretch[i] = Lerp(last.stretch[i], next->stretch[i], fraction);
  return stretch;
}

std::vector<Mat3> KeyTrack::Stretches() const {
  std::vector<Mat3> stretches(samples_.size());
  std::ranges::transform(samples_, stretches.begin(), &Sample::stretch);
  return stretches;
}

bool KeyTrack::Deforms() const {
  constexpr double kStretchTolerance = 1e-4;
  return std::ranges::any_of(samples_, [&](const Sample& sample) {
    return RelativeChange(samples_.front().stretch, sample.stretch) > kStretchTolerance;
  });
}

}  // namespace tumble
