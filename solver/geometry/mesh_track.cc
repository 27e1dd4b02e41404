#include "solver/geometry/mesh_track.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "solver/geometry/placement.h"

namespace tumble {
namespace {

// Merges the points that are equal in every key. Returns one of each kind, and sets each point's place in that list.
std::vector<std::uint32_t> WeldKeyedPoints(const Mesh& mesh, std::vector<int>& places) {
  std::vector<std::uint32_t> used;
  for (const auto& triangle : mesh.triangles) used.insert(used.end(), triangle.begin(), triangle.end());
  std::ranges::sort(used);
  used.erase(std::ranges::unique(used).begin(), used.end());
  const auto comes_before = [&](std::uint32_t a, std::uint32_t b) {
    const auto differs =
        std::ranges::find_if(mesh.keys, [&](const MeshKey& key) { return key.points[a] != key.points[b]; });
    return differs != mesh.keys.end() && differs->points[a] < differs->points[b];
  };
  std::ranges::stable_sort(used, comes_before);
  std::vector<std::uint32_t> distinct;
  places.resize(mesh.points.size());
  for (const std::uint32_t point : used) {
    if (distinct.empty() || comes_before(distinct.back(), point)) distinct.push_back(point);
    places[point] = static_cast<int>(distinct.size()) - 1;
  }
  return distinct;
}

// The weights of a triangle's corners for a point of it that is near to `point`. It is the nearest if that is inside.
Vec3 WeightsNear(const Mat3& corners, Vec3 point) {
  const Vec3 normal = Cross(corners[1] - corners[0], corners[2] - corners[0]);
  Vec3 weights{};
  for (int i = 0; i < 3; ++i)
    weights[i] = std::max(Dot(Cross(corners[(i + 1) % 3] - point, corners[(i + 2) % 3] - point), normal), 0.0);
  const double total = weights.x + weights.y + weights.z;
  return total > 0 ? weights / total : Vec3{1, 0, 0};
}

}  // namespace

MeshTrack::MeshTrack(const Mesh& mesh, double time) : mesh_{.deforms = true} {
  TUMBLE_ASSERT(!mesh.keys.empty());
  std::vector<int> places;
  const std::vector<std::uint32_t> distinct = WeldKeyedPoints(mesh, places);
  Vec3 low = ToVec3(mesh.keys[0].points[distinct[0]]);
  Vec3 high = low;
  for (const MeshKey& key : mesh.keys) {
    times_.push_back(key.time);
    std::vector<Vec3>& points = keys_.emplace_back();
    points.reserve(distinct.size());
    for (const std::uint32_t point : distinct) {
      low = Min(low, points.emplace_back(ToVec3(key.points[point])));
      high = Max(high, points.back());
    }
  }
  mesh_.origin = (low + high) / 2;
  mesh_.half = (high - low) / 2;
  for (std::vector<Vec3>& points : keys_) {
    for (Vec3& point : points) point -= mesh_.origin;
  }

  std::vector<Lists::Entry> entries;
  for (const auto& [a, b, c] : mesh.triangles) {
    const TriangleMesh::Triangle triangle = {places[a], places[b], places[c]};
    const bool has_three = triangle[0] != triangle[1] && triangle[1] != triangle[2] && triangle[2] != triangle[0];
    for (int i = 0; has_three && i < 3; ++i) entries.emplace_back(triangle[i], mesh_.triangles.size());
    mesh_.triangles.push_back(triangle);
  }
  mesh_.triangles_at = Lists(static_cast<int>(distinct.size()), entries);
  mesh_.creases.assign(mesh_.triangles.size(), {true, true, true});  // Any edge may fold.
  substep_ = WithinKeys({time, time});
  PointsAt(time, mesh_.points);
  start_ = end_ = mesh_.points;
  SetMassProperties(mesh_.triangles, mesh_);
  FitTree(substep_);
}

Interval MeshTrack::WithinKeys(Interval interval) const {
  return {std::clamp(interval.begin, times_.front(), times_.back()),
          std::clamp(interval.end, times_.front(), times_.back())};
}

void MeshTrack::PointsAt(double time, std::vector<Vec3>& points) const {
  const auto next = static_cast<std::size_t>(std::ranges::upper_bound(times_, time) - times_.begin());
  points = keys_[next == 0 ? 0 : next - 1];
  if (next == 0 || next == times_.size()) return;
  const double fraction = (time - times_[next - 1]) / (times_[next] - times_[next - 1]);
  for (std::size_t i = 0; i < points.size(); ++i) points[i] += (keys_[next][i] - points[i]) * fraction;
}

void MeshTrack::FitTree(Interval frame) {
  fitted_ = frame;
  std::vector<Vec3> lows;
  PointsAt(frame.begin, lows);
  std::vector<Vec3> highs = lows;
  const auto include = [&](const std::vector<Vec3>& points) {
    std::ranges::transform(lows, points, lows.begin(), [](Vec3 a, Vec3 b) { return Min(a, b); });
    std::ranges::transform(highs, points, highs.begin(), [](Vec3 a, Vec3 b) { return Max(a, b); });
  };
  std::vector<Vec3> last;
  PointsAt(frame.end, last);
  include(last);
  for (auto key = std::ranges::upper_bound(times_, frame.begin); key != times_.end() && *key < frame.end; ++key)
    include(keys_[key - times_.begin()]);

  std::vector<Aabb> boxes;
  boxes.reserve(mesh_.triangles.size());
  for (const auto& [a, b, c] : mesh_.triangles)
    boxes.push_back(RoundOutwards(Min(lows[a], Min(lows[b], lows[c])), Max(highs[a], Max(highs[b], highs[c]))));
  mesh_.tree.Update(boxes, IndicesBelow(boxes.size()));
}

void MeshTrack::BeginSubstep(Interval frame, Interval substep) {
  if (WithinKeys(frame) != fitted_) FitTree(WithinKeys(frame));
  seconds_ = substep.end - substep.begin;
  substep = WithinKeys(substep);
  if (substep == substep_) return MoveTo(0);
  if (substep.begin == substep_.end) {
    start_.swap(end_);
  } else {
    PointsAt(substep.begin, start_);
  }
  PointsAt(substep.end, end_);
  substep_ = substep;
  double squared = 0;
  for (std::size_t i = 0; i < start_.size(); ++i) squared = std::max(squared, LengthSquared(end_[i] - start_[i]));
  top_speed_ = std::sqrt(squared) / seconds_;
  mesh_.points = start_;
  fraction_ = 0;
}

void MeshTrack::MoveTo(double fraction) {
  if (std::exchange(fraction_, fraction) == fraction || top_speed_ == 0) return;
  for (std::size_t i = 0; i < start_.size(); ++i) mesh_.points[i] = start_[i] + (end_[i] - start_[i]) * fraction;
}

MeshTrack::Nearest MeshTrack::VelocityNear(Vec3 point, double reach) const {
  TUMBLE_ASSERT(reach > 0);
  thread_local std::vector<int> hits;
  hits.clear();
  mesh_.tree.Query(RoundOutwards(point - Replicate(reach), point + Replicate(reach)), hits);
  std::ranges::sort(hits);
  Nearest nearest = {{}, std::numeric_limits<double>::infinity()};
  for (const int hit : hits) {
    const auto& [a, b, c] = mesh_.triangles[hit];
    const Mat3 corners = {{mesh_.points[a], mesh_.points[b], mesh_.points[c]}};
    const Vec3 weights = WeightsNear(corners, point);
    const double squared = LengthSquared(corners * weights - point);
    if (squared >= nearest.squared_distance) continue;
    nearest = {Mat3{{end_[a] - start_[a], end_[b] - start_[b], end_[c] - start_[c]}} * weights / seconds_, squared};
  }
  return nearest;
}

}  // namespace tumble
