#include "client/io/preview/mesh_keys.h"

#include <algorithm>
#include <cmath>

#include "client/io/common/deformation.h"
#include "client/io/common/formats.h"

namespace tumble::client {
namespace {

constexpr std::size_t kPagePoints = 1'500'000;  // They take 12 MB of the page.
constexpr std::size_t kMaxFrameGap = 4;         // With fewer keys, a walk is hard to follow.

void AppendKey(std::span<const Vec3> points, PageMeshKeys& keys) {
  const auto [low, high] = BoundsOf(points);
  const Vec3 size = high - low;
  AppendFloats(std::array{low, size}, keys.boxes);
  for (const Vec3& point : points) {
    for (int axis = 0; axis < 3; ++axis) {
      const double fraction = size[axis] > 0 ? (point[axis] - low[axis]) / size[axis] : 0;
      keys.steps.push_back(static_cast<std::uint16_t>(std::lround(fraction * UINT16_MAX)));
    }
  }
}

}  // namespace

std::vector<PageMeshKeys> PackMeshKeys(std::span<const DisplayMesh> meshes, std::span<const double> times) {
  std::vector<PageMeshKeys> packed;
  std::size_t points = 0;
  for (const DisplayMesh& mesh : meshes) {
    packed.push_back({.frames = DeformingFrames(mesh.keys, times)});
    points += packed.back().frames.size() * mesh.points.size();
  }
  const auto gap = static_cast<int>(std::min(points / kPagePoints + 1, kMaxFrameGap));
  for (std::size_t i = 0; i < meshes.size(); ++i) {
    packed[i].frames = ThinFrames(packed[i].frames, gap);
    for (const int frame : packed[i].frames) AppendKey(DeformedPoints(meshes[i].keys, times[frame]), packed[i]);
  }
  return packed;
}

}  // namespace tumble::client
