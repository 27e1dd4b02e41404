#include "solver/inspection/fall_watch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "solver/math/union_find.h"

namespace tumble {

FallWatch::FallWatch(const StepSettings& settings, const Bodies& bodies, const Joints& joints,
                     std::span<const KeyedBody> keyed, bool ground_holds)
    : settings_(settings), bodies_(bodies), joints_(joints), keyed_(keyed) {
  if (ground_holds || LengthSquared(settings.gravity) == 0) return;
  down_ = Normalized(settings.gravity);
  for (int body = 0; body < bodies.ground(); ++body) first_bottom_ = std::max(first_bottom_, DepthOf(body, 1));
  fallen_since_.resize(bodies.ground());
  is_below_.resize(bodies.ground());
}

double FallWatch::DepthOf(int body, int side) const {
  const ColliderPose collider_pose = bodies_.WorldColliderPose(body);
  const double half = Dot(Extent(bodies_.traits[body].collider, collider_pose.axes), Abs(down_));
  return Dot(bodies_.motion[body].displacement.position + collider_pose.centre, down_) + side * half;
}

// Not if it only rules angles, or leaves a way down free.
bool FallWatch::HoldsUp(int joint) const {
  constexpr double kHorizontal = 1e-3;  // Radians.
  const JointTraits& traits = joints_.traits[joint];
  const auto rules = [&](Coordinate coordinate) {
    return std::ranges::count(std::span(traits.layout.coordinates).first(traits.layout.count), coordinate) > 0;
  };
  const std::array ruled = {rules(Coordinate::kAlongX), rules(Coordinate::kAlongY) || rules(Coordinate::kRadius),
                            rules(Coordinate::kAlongZ) || rules(Coordinate::kRadius)};
  if (rules(Coordinate::kDistance) || (ruled[0] && ruled[1] && ruled[2])) return true;
  const Mat3 axes = ToMatrix(bodies_.state[traits.b].orientation * joints_.rows[joint].b.rotation);
  for (int axis = 0; axis < 3; ++axis) {
    if (!ruled[axis] && std::abs(Dot(axes[axis], down_)) > kHorizontal) return false;
  }
  return true;
}

double FallWatch::Bottom() const {
  double bottom = first_bottom_;
  for (const KeyedBody& keyed : keyed_) {
    if (!bodies_.IsActive(keyed.body)) bottom = std::max(bottom, DepthOf(keyed.body, 1));
  }
  if (joints_.size() == 0) return bottom;

  UnionFind groups(bodies_.size());
  const auto stand_in = [&](int body) { return bodies_.IsActive(body) ? body : bodies_.ground(); };
  for (int joint = 0; joint < joints_.size(); ++joint) {
    if (joints_.broken[joint] == 0 && HoldsUp(joint))
      groups.Unite(stand_in(joints_.traits[joint].a), stand_in(joints_.traits[joint].b));
  }
  const int locked = groups.Root(bodies_.ground());
  for (int body = 0; body < bodies_.ground(); ++body) {
    if (groups.Root(body) == locked) bottom = std::max(bottom, DepthOf(body, 1));
  }
  return bottom;
}

void FallWatch::Look(int frame_index, std::span<const int> awake) {
  if (is_below_.empty()) return;
  std::optional<double> bottom;
  const auto is_below = [&](int body) {
    const double centre = Dot(bodies_.motion[body].displacement.position, down_);
    if (centre <= first_bottom_) return false;
    if (!bottom) bottom = Bottom();
    return centre > *bottom + 2 * bodies_.mass[body].max_extent + bodies_.traits[body].size ||
           DepthOf(body, -1) > *bottom;
  };
  for (const int body : awake) {
    if (std::exchange(is_below_[body], is_below(body) ? 1 : 0) == 0) fallen_since_[body] = frame_index;
  }
}

void FallWatch::Describe(Report& report) const {
  for (int body = 0; body < std::ssize(is_below_); ++body) {
    if (is_below_[body] != 0) report.fallen.push_back({body, fallen_since_[body]});
  }
  std::ranges::stable_sort(report.fallen, {}, &Report::Fall::frame);
}

}  // namespace tumble
