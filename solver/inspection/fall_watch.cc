#include "solver/inspection/fall_watch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "solver/dynamics/groups.h"

namespace tumble {

FallWatch::FallWatch(const World& world, std::span<const KeyedBody> keyed, bool ground_holds)
    : world_(world), keyed_(keyed) {
  if (ground_holds || LengthSquared(world.settings.gravity) == 0) return;
  down_ = Normalized(world.settings.gravity);
  for (int body = 0; body < world.bodies.ground(); ++body) first_bottom_ = std::max(first_bottom_, DepthOf(body, 1));
  fallen_since_.resize(world.bodies.ground());
  is_below_.resize(world.bodies.ground());
}

double FallWatch::DepthOf(int body, int side) const {
  const Bodies& bodies = world_.bodies;
  const Mount mount = bodies.WorldMount(body);
  const double half = Dot(Extent(bodies.traits[body].collider, mount.axes), Abs(down_));
  return Dot(bodies.motion[body].displacement.position + mount.centre, down_) + side * half;
}

// Not if it only rules angles, or leaves a way down free.
bool FallWatch::HoldsUp(int joint) const {
  constexpr double kLevel = 1e-3;  // Radians.
  const JointTraits& traits = world_.joints.traits[joint];
  const auto rules = [&](Coordinate coordinate) {
    return std::ranges::count(std::span(traits.layout.coordinates).first(traits.layout.count), coordinate) > 0;
  };
  const std::array ruled = {rules(Coordinate::kAlongX), rules(Coordinate::kAlongY) || rules(Coordinate::kRadius),
                            rules(Coordinate::kAlongZ) || rules(Coordinate::kRadius)};
  if (rules(Coordinate::kDistance) || (ruled[0] && ruled[1] && ruled[2])) return true;
  const Mat3 axes = ToMatrix(world_.bodies.progress[traits.b].orientation * world_.joints.rows[joint].b.rotation);
  for (int axis = 0; axis < 3; ++axis) {
    if (!ruled[axis] && std::abs(Dot(axes[axis], down_)) > kLevel) return false;
  }
  return true;
}

double FallWatch::Bottom() const {
  const Bodies& bodies = world_.bodies;
  double bottom = first_bottom_;
  for (const KeyedBody& keyed : keyed_) {
    if (!bodies.IsActive(keyed.body)) bottom = std::max(bottom, DepthOf(keyed.body, 1));
  }
  const Joints& joints = world_.joints;
  if (joints.size() == 0) return bottom;

  Groups groups(bodies.size());
  const auto stand_in = [&](int body) { return bodies.IsActive(body) ? body : bodies.ground(); };
  for (int joint = 0; joint < joints.size(); ++joint) {
    if (joints.broken[joint] == 0 && HoldsUp(joint))
      groups.Unite(stand_in(joints.traits[joint].a), stand_in(joints.traits[joint].b));
  }
  const int held = groups.Root(bodies.ground());
  for (int body = 0; body < bodies.ground(); ++body) {
    if (groups.Root(body) == held) bottom = std::max(bottom, DepthOf(body, 1));
  }
  return bottom;
}

void FallWatch::Look(int frame_index, std::span<const int> awake) {
  if (is_below_.empty()) return;
  const Bodies& bodies = world_.bodies;
  std::optional<double> bottom;
  const auto is_below = [&](int body) {
    const double centre = Dot(bodies.motion[body].displacement.position, down_);
    if (centre <= first_bottom_) return false;
    if (!bottom) bottom = Bottom();
    return centre > *bottom + 2 * bodies.mass[body].reach + bodies.traits[body].size || DepthOf(body, -1) > *bottom;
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
