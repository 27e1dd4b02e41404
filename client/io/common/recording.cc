#include "client/io/common/recording.h"

#include <algorithm>

#include "solver/geometry/key_track.h"
#include "solver/math/assert.h"

namespace tumble::client {

void Recording::Add(const Frame& frame) {
  TUMBLE_ASSERT(times_.empty() || frame.matrices.size() == last_.size());
  last_.resize(frame.matrices.size());
  changes_.resize(frame.matrices.size());
  for (std::size_t body = 0; body < last_.size(); ++body) {
    if (!times_.empty() && last_[body] == frame.matrices[body]) continue;
    last_[body] = frame.matrices[body];
    changes_[body].push_back({sample_count(), ToAffine(last_[body])});
  }
  times_.push_back(frame.time);
  spins_.emplace_back(frame.spins.begin(), frame.spins.end());
}

double Recording::TimeAt(double sample) const {
  TUMBLE_ASSERT(sample >= 0 && sample <= sample_count() - 1);
  const auto before = static_cast<int>(sample);
  return sample == before ? times_[before] : times_[before] + (sample - before) * (times_[before + 1] - times_[before]);
}

double Recording::SampleAt(double time) const {
  const auto next = static_cast<int>(std::ranges::lower_bound(times_, time - kTimeTolerance) - times_.begin());
  if (next == sample_count()) return next - 1;
  if (next == 0 || times_[next] <= time + kTimeTolerance) return next;
  return next - (times_[next] - time) / (times_[next] - times_[next - 1]);
}

const Affine& Recording::At(int body, int sample) const {
  TUMBLE_ASSERT(body < std::ssize(changes_) && sample >= 0 && sample < sample_count());
  return std::prev(std::ranges::upper_bound(changes_[body], sample, {}, &Change::sample))->placement;
}

Vec3 Recording::SpinAt(int body, int sample) const {
  const auto spin = std::ranges::lower_bound(spins_[sample], body, {}, &Spin::body);
  return spin != spins_[sample].end() && spin->body == body ? ToVec3(spin->angular_velocity) : Vec3{};
}

std::vector<Affine> Recording::PathOf(int body, Vec3 origin) const {
  std::vector<Affine> path;
  path.reserve(times_.size());
  for (int sample = 0; sample < sample_count(); ++sample) {
    path.push_back(At(body, sample));
    path.back().origin -= origin;
  }
  return path;
}

Vec3 Recording::LocalOrigin() const {
  constexpr double kFar = 50;  // Metres. Within 128 m, a 32-bit position is accurate to 4e-6 m.
  Vec3 median = {};
  for (int axis = 0; axis < 3 && !changes_.empty(); ++axis) {
    std::vector<double> starts;
    starts.reserve(changes_.size());
    for (const std::vector<Change>& changes : changes_) starts.push_back(changes[0].placement.origin[axis]);
    const auto middle = starts.begin() + std::ssize(starts) / 2;
    std::ranges::nth_element(starts, middle);
    median[axis] = std::abs(*middle) > kFar ? std::round(*middle) : 0;
  }
  return median;
}

}  // namespace tumble::client
