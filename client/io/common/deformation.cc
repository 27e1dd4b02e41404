#include "client/io/common/deformation.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solver/math/assert.h"

namespace tumble::client {

std::vector<Vec3> DeformedPoints(std::span<const MeshKey> keys, double time) {
  TUMBLE_ASSERT(!keys.empty());
  const auto next = std::ranges::upper_bound(keys, time, {}, &MeshKey::time);
  const MeshKey& from = next == keys.begin() ? *next : *std::prev(next);
  const MeshKey& to = next == keys.end() ? from : *next;
  const double fraction = &from == &to ? 0 : (time - from.time) / (to.time - from.time);
  std::vector<Vec3> points;
  points.reserve(from.points.size());
  for (std::size_t i = 0; i < from.points.size(); ++i) {
    points.push_back(ToVec3(from.points[i]) + (ToVec3(to.points[i]) - ToVec3(from.points[i])) * fraction);
  }
  return points;
}

std::vector<int> DeformingFrames(std::span<const MeshKey> keys, std::span<const double> times) {
  std::vector<int> frames;
  if (keys.size() < 2) return frames;
  std::vector<Vec3> before = DeformedPoints(keys, times[0]);
  for (int frame = 1; frame < std::ssize(times) && times[frame - 1] < keys.back().time; ++frame) {
    std::vector<Vec3> now = DeformedPoints(keys, times[frame]);
    if (std::ranges::equal(before, now, [](Vec3 a, Vec3 b) { return LengthSquared(a - b) == 0; })) continue;
    if (frames.empty() || frames.back() < frame - 1) frames.push_back(frame - 1);
    frames.push_back(frame);
    before = std::move(now);
  }
  return frames;
}

std::vector<int> ThinFrames(std::span<const int> frames, int max_gap) {
  std::vector<int> kept;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    if (i == 0 || i + 1 == frames.size() || frames[i + 1] - kept.back() > max_gap) kept.push_back(frames[i]);
  }
  return kept;
}

}  // namespace tumble::client
