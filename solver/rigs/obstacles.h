#pragma once

#include <optional>
#include <span>
#include <vector>

#include "solver/geometry/key_track.h"

namespace tumble {

// A body that bones collide with.
struct Obstacle {
  Collider collider;
  ColliderPose pose;                 // In world space, at the first frame.
  double until = kInfiniteDistance;  // The time of its last release, from which it is no obstacle.
  std::vector<Range> free_times;     // When it is none before that: from each release until its return.

  // Null if it never moves. The body's pose is then PoseOf(fitting, placement), and the collider is at `in_body` in
  // that.
  const KeyTrack* track = nullptr;
  Fitting fitting{};
  ColliderPose in_body{};
};

struct GroundPlane {
  Vec3 up;
  double height;
};

// Owns the broad phase of bones, which all rigs share. It holds the obstacles' poses for a batch of steps, so that the
// rigs can take those steps in parallel. All of it follows from the time, so a checkpoint leaves it out.
class Obstacles {
 public:
  Obstacles() = default;
  Obstacles(std::vector<Obstacle> obstacles, std::optional<GroundPlane> ground);

  // Step n of the batch runs from times[n] to times[n + 1]. Each batch must begin where the one before it ended.
  void BeginBatch(std::span<const double> times);

  // Replaces `hits` with the obstacles whose bounds overlap `box` during a step of the batch, in order.
  void FindNear(const Aabb& box, int step, std::vector<int>& hits) const;

  const std::optional<GroundPlane>& ground() const { return ground_; }
  const Collider& ColliderOf(int obstacle) const { return obstacles_[obstacle].collider; }

  // The pose at the beginning of a step of the batch.
  const ColliderPose& PoseAt(int obstacle, int step) const {
    return paths_[obstacle].empty() ? obstacles_[obstacle].pose : paths_[obstacle][step];
  }

 private:
  Aabb BoundsDuring(int obstacle, int first_step, int steps) const;

  std::vector<Obstacle> obstacles_;
  std::optional<GroundPlane> ground_;
  std::vector<int> keyed_;
  std::vector<double> times_;
  std::vector<std::vector<ColliderPose>> paths_;  // The pose at each of `times_`. Empty for an obstacle that is still.
  std::vector<Aabb> boxes_;                       // Each holds its obstacle throughout the batch.
  BoxTree tree_;
};

}  // namespace tumble
