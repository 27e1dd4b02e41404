#include "solver/simulation/frame_sampler.h"

#include <algorithm>
#include <cmath>

#include "solver/scene/sample_clock.h"

namespace tumble {
namespace {

using State = FrameSampler::State;

// Cubic Hermite interpolation, a fraction `t` through a substep. It first lets the velocities change linearly, which is
// exact in free fall and counts whole turns. It then blends in what that misses at the end.
State Interpolate(const State& from, const State& to, double t, double step) {
  const Quat turn = to.pose.orientation * Conjugate(from.pose.orientation);
  const bool spins = LengthSquared(to.velocity.angular) > 0;
  if (!spins && LengthSquared(turn.v) + LengthSquared(to.pose.position - from.pose.position) == 0) return to;
  const Velocity change = to.velocity - from.velocity;
  const auto pose_at = [&](double fraction) {
    const Velocity path = (from.velocity + change * (fraction / 2)) * (fraction * step);
    return Pose{from.pose.position + path.linear, FromAnyRotationVector(path.angular) * from.pose.orientation};
  };
  const Pose end = pose_at(1);
  const Velocity missed = {to.pose.position - end.position,
                           ToRotationVector(to.pose.orientation * Conjugate(end.orientation))};
  const Velocity blended = missed * (t * t * (3 - 2 * t));
  const Pose pose = pose_at(t);
  return {{pose.position + blended.linear, Rotated(pose.orientation, blended.angular)},
          from.velocity + change * t,
          to.is_simulated};
}

}  // namespace

// Whether a sample inside the frame is less than a substep away.
bool FrameSampler::IsNeeded(std::int64_t step) const {
  const auto after = static_cast<double>(std::max(step - 1, first_step_));
  const auto before = static_cast<double>(std::min(step + 1, first_step_ + settings_.substeps));
  return SampleSteps(settings_, FirstSampleFrom(settings_, std::nextafter(after, before))) < before;
}

void FrameSampler::BeginFrame() {
  first_step_ = world_.context.steps;
  snapshots_.clear();
  Observe();
}

void FrameSampler::Observe() {
  const std::int64_t step = world_.context.steps;
  if ((settings_.samples == 1 && settings_.retime.empty()) || !IsNeeded(step)) return;
  snapshots_.resize(step - first_step_ + 1);
  snapshots_.back().reserve(active_.size());
  for (const int body : active_) {
    const auto [pose, velocity] = world_.clusters.MotionOf(body);
    snapshots_.back().push_back({pose, velocity, world_.bodies.IsSimulated(body) ? 1 : 0});
  }
}

std::vector<State> FrameSampler::StatesAt(double steps) const {
  const double before = std::floor(steps);
  const auto index = static_cast<std::size_t>(static_cast<std::int64_t>(before) - first_step_);
  TUMBLE_ASSERT(index < snapshots_.size() && snapshots_[index].size() == active_.size());
  std::vector<State> states = snapshots_[index];
  if (steps == before) return states;
  for (std::size_t i = 0; i < states.size(); ++i)
    states[i] = Interpolate(states[i], snapshots_[index + 1][i], steps - before, world_.context.settings.step);
  return states;
}

}  // namespace tumble
