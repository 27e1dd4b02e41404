#include "solver/rigs/obstacles.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

ColliderPose KeyedPose(const Obstacle& obstacle, double time) {
  const Pose body = PoseOf(obstacle.fitting, obstacle.track->At(time));
  const Mat3 axes = ToMatrix(body.orientation);
  return {axes * obstacle.in_body.axes, body.position + axes * obstacle.in_body.centre};
}

}  // namespace

Obstacles::Obstacles(std::vector<Obstacle> obstacles, std::optional<GroundPlane> ground)
    : obstacles_(std::move(obstacles)), ground_(ground), paths_(obstacles_.size()) {
  for (int obstacle = 0; obstacle < std::ssize(obstacles_); ++obstacle) {
    TUMBLE_ASSERT(obstacles_[obstacle].collider.type != ColliderType::kPlane);
    if (obstacles_[obstacle].track != nullptr) keyed_.push_back(obstacle);
    boxes_.push_back(BoundsDuring(obstacle, 0, 0));
  }
}

void Obstacles::BeginBatch(std::span<const double> times) {
  TUMBLE_ASSERT(times.size() >= 2 && (times_.empty() || times_.back() == times.front()));
  const bool is_first = times_.empty();
  times_.assign(times.begin(), times.end());
  std::vector<int> moved;
  for (const int index : keyed_) {
    Obstacle& obstacle = obstacles_[index];
    std::vector<ColliderPose>& path = paths_[index];
    const bool is_still = obstacle.track->IsStillDuring(times.front(), times.back());
    if (times.front() >= obstacle.until || (is_still && path.empty() && !is_first)) continue;
    path.clear();
    if (is_still) {
      obstacle.pose = KeyedPose(obstacle, times.front());
    } else {
      for (const double time : times) path.push_back(KeyedPose(obstacle, time));
    }
    boxes_[index] = BoundsDuring(index, 0, static_cast<int>(times.size()) - 1);
    moved.push_back(index);
  }
  if (!boxes_.empty() && (is_first || !moved.empty())) tree_.Update(boxes_, moved);
}

// The tree's boxes depend on the length of the batch, and so on the fps. The test of the step itself removes that.
void Obstacles::FindNear(const Aabb& box, int step, std::vector<int>& hits) const {
  hits.clear();
  if (boxes_.empty()) return;
  tree_.Query(box, hits);
  std::erase_if(hits, [&](int obstacle) {
    const auto is_within = [&](const Range& times) { return times_[step] >= times[0] && times_[step] < times[1]; };
    return times_[step] >= obstacles_[obstacle].until ||
           std::ranges::any_of(obstacles_[obstacle].free_times, is_within) ||
           (!paths_[obstacle].empty() && !Overlap(box, BoundsDuring(obstacle, step, 1)));
  });
  std::ranges::sort(hits);
}

Aabb Obstacles::BoundsDuring(int obstacle, int first_step, int steps) const {
  Vec3 low = Replicate(kInfiniteDistance);
  Vec3 high = -low;
  for (int step = first_step; step <= first_step + steps; ++step) {
    const ColliderPose& pose = PoseAt(obstacle, step);
    const Vec3 extent = Extent(ColliderOf(obstacle), pose.axes);
    low = Min(low, pose.centre - extent);
    high = Max(high, pose.centre + extent);
  }
  return RoundOutwards(low, high);
}

}  // namespace tumble
