#include "client/io/common/recording.h"

#include <algorithm>

#include "solver/math/assert.h"

namespace tumble::client {

void Recording::Add(const Frame& frame) {
  TUMBLE_ASSERT(times_.empty() || frame.matrices.size() == last_.size());
  last_.resize(frame.matrices.size());
  changes_.resize(frame.matrices.size());
  for (std::size_t body = 0; body < last_.size(); ++body) {
    if (!times_.empty() && last_[body] == frame.matrices[body]) continue;
    last_[body] = frame.matrices[body];
    changes_[body].push_back({frame_count(), ToAffine(last_[body])});
  }
  times_.push_back(frame.time);
}

const Affine& Recording::At(int body, int frame) const {
  TUMBLE_ASSERT(body < std::ssize(changes_) && frame >= 0 && frame < frame_count());
  return std::prev(std::ranges::upper_bound(changes_[body], frame, {}, &Change::frame))->placement;
}

std::vector<Affine> Recording::PathOf(int body, Vec3 origin) const {
  std::vector<Affine> path;
  path.reserve(times_.size());
  for (int frame = 0; frame < frame_count(); ++frame) {
    path.push_back(At(body, frame));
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
