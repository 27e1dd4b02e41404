#include "solver/simulation/frame_sampler.h"

#include <algorithm>
#include <cmath>

#include "solver/scene/sample_clock.h"

namespace tumble {
namespace {

using State = FrameSampler::State;

// How a change of velocity comes about within a substep: evenly over a span at its start or its end, which is placed so
// that the body goes as far as it did. That is all of it in free fall, and less for an impact that comes early or late.
class Ramp {
 public:
  // `excess` is how much further the body went than if the change had been even throughout.
  Ramp(Vec3 change, Vec3 excess, double step) {
    const double shift = LengthSquared(change) > 0 ? Dot(excess, change) / (LengthSquared(change) * step) : 0;
    length_ = std::max(1 - 2 * std::abs(shift), 0.0);
    start_ = shift < 0 ? 1 - length_ : 0;
  }

  // The share of the change that has come about a fraction `t` through the substep, and the integral of that.
  double ShareAt(double t) const {
    return t >= start_ + length_ ? 1 : std::max(t - start_, 0.0) / std::max(length_, kShortestLength);
  }
  double IntegralAt(double t) const {
    const double within = std::clamp(t - start_, 0.0, length_);
    return ShareAt(t) * within / 2 + std::max(t - start_ - length_, 0.0);
  }

 private:
  double start_;
  double length_;
};

// The state a fraction `t` through a substep. Following the velocities counts whole turns, and never moves a body
// before it is hit. What that misses at the end is blended in smoothly.
State Interpolate(const State& from, const State& to, double t, double step) {
  const Quat turn = to.pose.orientation * Conjugate(from.pose.orientation);
  const bool spins = LengthSquared(to.velocity.angular) > 0;
  if (!spins && LengthSquared(turn.v) + LengthSquared(to.pose.position - from.pose.position) == 0) return to;
  const Velocity change = to.velocity - from.velocity;
  const auto moved_by = [&](double fraction, double linear, double angular) {
    const Velocity path =
        (from.velocity * fraction + Velocity{change.linear * linear, change.angular * angular}) * step;
    return Pose{from.pose.position + path.linear, FromAnyRotationVector(path.angular) * from.pose.orientation};
  };
  const auto missed_by = [&](const Pose& end) {
    return Velocity{to.pose.position - end.position,
                    ToRotationVector(to.pose.orientation * Conjugate(end.orientation))};
  };
  const Velocity excess = missed_by(moved_by(1, 0.5, 0.5));
  const Ramp linear(change.linear, excess.linear, step);
  const Ramp angular(change.angular, excess.angular, step);
  const auto pose_at = [&](double fraction) {
    return moved_by(fraction, linear.IntegralAt(fraction), angular.IntegralAt(fraction));
  };
  const Velocity blended = missed_by(pose_at(1)) * (t * t * (3 - 2 * t));
  const Pose pose = pose_at(t);
  return {{pose.position + blended.linear, Rotated(pose.orientation, blended.angular)},
          from.velocity + Velocity{change.linear * linear.ShareAt(t), change.angular * angular.ShareAt(t)},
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
