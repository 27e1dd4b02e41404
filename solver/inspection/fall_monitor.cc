#include "solver/inspection/fall_monitor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "solver/math/union_find.h"

namespace tumble {

FallMonitor::FallMonitor(const StepSettings& settings, const Bodies& bodies, const Joints& joints,
                         std::span<const KeyedBody> keyed, bool ground_stops_falls)
    : settings_(settings), bodies_(bodies), joints_(joints), keyed_(keyed) {
  if (ground_stops_falls || LengthSquared(settings.gravity) == 0) return;
  down_ = Normalized(settings.gravity);
  for (int body = 0; body < bodies.scene_count; ++body)
    initial_bottom_ = std::max(initial_bottom_, DepthOf(body, kBottom));
  fallen_since_.resize(bodies.scene_count);
  is_below_.resize(bodies.scene_count);
}

double FallMonitor::DepthOf(int body, Side side) const {
  const ColliderPose collider_pose = bodies_.WorldColliderPose(body);
  const double half = Dot(Extent(bodies_.traits[body].collider, collider_pose.axes), Abs(down_));
  return Dot(bodies_.motion[body].displacement.position + collider_pose.centre, down_) + static_cast<int>(side) * half;
}

// Whether a joint can stop a fall. It cannot if it leaves a linear axis unconstrained that is not horizontal.
bool FallMonitor::CanSupport(int joint) const {
  constexpr double kHorizontal = 1e-3;  // Radians.
  const JointTraits& traits = joints_.traits[joint];
  const auto constrains = [&](Coordinate coordinate) {
    return std::ranges::count(std::span(traits.layout.coordinates).first(traits.layout.count), coordinate) > 0;
  };
  const std::array constrained = {constrains(Coordinate::kAlongX),
                                  constrains(Coordinate::kAlongY) || constrains(Coordinate::kRadius),
                                  constrains(Coordinate::kAlongZ) || constrains(Coordinate::kRadius)};
  if (constrains(Coordinate::kDistance) || (constrained[0] && constrained[1] && constrained[2])) return true;
  const Mat3 axes = ToMatrix(bodies_.state[traits.b].orientation * traits.on_b.rotation);
  for (int axis = 0; axis < 3; ++axis) {
    if (!constrained[axis] && std::abs(Dot(axes[axis], down_)) > kHorizontal) return false;
  }
  return true;
}

double FallMonitor::Bottom() const {
  double bottom = initial_bottom_;
  for (const KeyedBody& keyed : keyed_) {
    if (!bodies_.IsSimulated(keyed.body)) bottom = std::max(bottom, DepthOf(keyed.body, kBottom));
  }
  if (joints_.size() == 0) return bottom;

  // A body is held up if a chain of joints leads from it to the world or to a body that is not active.
  UnionFind groups = joints_.GroupBodies(bodies_, [this](int joint) { return CanSupport(joint); });
  const int supported = groups.Root(bodies_.ground());
  for (int body = 0; body < bodies_.ground(); ++body) {
    if (groups.Root(body) == supported) bottom = std::max(bottom, DepthOf(body, kBottom));
  }
  return bottom;
}

void FallMonitor::Update(int frame_index, std::span<const int> awake) {
  if (is_below_.empty()) return;
  std::optional<double> bottom;  // Computed only when needed, since that visits every joint.
  const auto is_below = [&](int body) {
    const double centre = Dot(bodies_.motion[body].displacement.position, down_);
    if (centre <= initial_bottom_) return false;
    if (!bottom) bottom = Bottom();
    // The first test is a shortcut for a body that is far below.
    return centre > *bottom + 2 * bodies_.mass[body].max_extent + bodies_.traits[body].size ||
           DepthOf(body, kTop) > *bottom;
  };
  for (const int body : awake) {
    if (std::exchange(is_below_[body], is_below(body) ? 1 : 0) == 0) fallen_since_[body] = frame_index;
  }
}

void FallMonitor::AddTo(Report& report) const {
  for (int body = 0; body < std::ssize(is_below_); ++body) {
    if (is_below_[body] != 0) report.fallen.push_back({body, fallen_since_[body]});
  }
  std::ranges::stable_sort(report.fallen, {}, &Report::Fall::frame);
}

}  // namespace tumble
