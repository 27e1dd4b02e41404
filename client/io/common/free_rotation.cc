#include "client/io/common/free_rotation.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "proto/common/wire.h"

namespace tumble::client {
namespace {

constexpr double kWholeTurn = 2 * std::numbers::pi;
constexpr double kTurnPerStep = 0.1;  // Radians. Shorter steps gain nothing that could be seen.
constexpr double kMaxSteps = 4096;
constexpr double kMaxResidual = 0.25;    // Of the angle. A trajectory that misses by more was not the body's.
constexpr double kExactResidual = 1e-3;  // Radians. No other trajectory is tried after one this near.
constexpr double kSameDirection = 1e-3;  // Radians, between two angular momenta.
constexpr int kMaxShots = 8;
constexpr double kMaxCorrection = 2;  // Radians. A spin that is further from its estimate belongs to another solution.

Vec3 MomentumOf(const Quat& axes, Vec3 moments, Vec3 spin) {
  return Rotate(axes, Scale(Rotate(Conjugate(axes), spin), moments));
}

// The shortest arc, with as many whole turns added as bring it nearest to `expected`.
Vec3 WoundArc(const Quat& rotation, Vec3 expected) {
  const Vec3 arc = ToRotationVector(rotation);
  const Vec3 axis = NormalizedOr(arc, NormalizedOr(expected, {}));
  return arc + axis * (kWholeTurn * std::round(Dot(expected - arc, axis) / kWholeTurn));
}

}  // namespace

// No step is shorter than the solver's, so that a body that is too fast for its substeps has the same error here.
FreeRotation::Trajectory::Trajectory(const Quat& axes, Vec3 moments, Vec3 spin, double growth, double substeps)
    : inverse_moments_(Reciprocal(moments)), growth_(growth) {
  const bool precesses = Smallest(moments) < Largest(moments);
  const double steps = precesses ? std::min({std::ceil(Length(spin) / kTurnPerStep), substeps, kMaxSteps}) : 1;
  const int count = std::max(static_cast<int>(std::round(steps)), 1);
  step_ = (1 + growth) / 2 / count;
  states_.push_back({axes, Scale(Rotate(Conjugate(axes), spin), moments)});
  while (std::ssize(states_) < count) states_.push_back(Advanced(states_.back(), step_));
}

FreeRotation::Trajectory::State FreeRotation::Trajectory::Advanced(State state, double time) const {
  const Vec3 rates = inverse_moments_ * time;
  const auto precess = [&](int axis, double share) {
    if (rates[axis] == rates.y) return;
    const Quat turn =
        FromAnyRotationVector(kUnitMatrix[axis] * (state.momentum[axis] * (rates[axis] - rates.y) * share));
    state = {state.axes * turn, Rotate(Conjugate(turn), state.momentum)};
  };
  state.axes = state.axes * FromAnyRotationVector(state.momentum * rates.y);
  precess(2, 0.5);
  precess(0, 1);
  precess(2, 0.5);
  return {Normalized(state.axes), state.momentum};
}

// A body whose momentum changes only in size follows the same trajectory, at another pace.
Quat FreeRotation::Trajectory::At(double time) const {
  const double paced = time + (growth_ - 1) * time * time / 2;
  const int step = std::min(static_cast<int>(paced / step_), static_cast<int>(states_.size()) - 1);
  return Advanced(states_[step], paced - step * step_).axes * Conjugate(states_[0].axes);
}

FreeRotation::FreeRotation(const Quat& whole, const Spins& spins, const MassProperties& mass, double substeps)
    : whole_(whole) {
  const Quat last_axes = whole * mass.axes;
  const auto is_found = [this] { return trajectory_ && Length(residual_) < kExactResidual; };
  for (const Vec3 moments : {mass.moments, Replicate(1)}) {
    if (is_found() || LengthSquared(spins.first) == 0) break;
    const Vec3 momentum = MomentumOf(mass.axes, moments, spins.first);
    const double growth = LengthSquared(spins.last) == 0
                              ? 1
                              : Dot(MomentumOf(last_axes, moments, spins.last), momentum) / LengthSquared(momentum);
    if (growth <= 0) continue;
    Try({mass.axes, moments, spins.first, growth, substeps}, Length(spins.first) * (1 + growth) / 2, false);
  }
  // An impulse or a release at the time of the first sample shows only in the spin at the last.
  if (!is_found() && LengthSquared(spins.last) > 0)
    Try({last_axes, mass.moments, -spins.last, 1, substeps}, Length(spins.last), true);
  if (trajectory_) return;
  residual_ = WoundArc(whole, (spins.first + spins.last) / 2);
  angle_ = Length(residual_);
}

// The shooting method, with Newton's iteration.
void FreeRotation::AssumeNoTorque(const Spins& spins, const MassProperties& mass, double substeps) {
  if (angle_ <= kMaxPlainTurn) return;
  const Vec3 first = MomentumOf(mass.axes, mass.moments, spins.first);
  const Vec3 last = MomentumOf(whole_ * mass.axes, mass.moments, spins.last);
  if (trajectory_ && Length(Cross(first, last)) < kSameDirection * Dot(first, last)) return;  // The spins are true.

  const auto shoot = [&](Vec3 spin) { return Trajectory(mass.axes, mass.moments, spin, 1, substeps); };
  const auto miss_of = [&](Vec3 spin) { return ToRotationVector(whole_ * Conjugate(shoot(spin).At(1))); };
  const Vec3 estimate = Length(spins.first) > std::numbers::pi ? spins.first : WoundArc(whole_, spins.last);
  Vec3 spin = estimate;
  for (int shot = 0; shot < kMaxShots && Length(spin - estimate) < kMaxCorrection; ++shot) {
    const Vec3 miss = miss_of(spin);
    if (Length(miss) < kExactResidual) {
      trajectory_.reset();
      return Try(shoot(spin), Length(spin), false);
    }
    constexpr double kNudge = 1e-6;
    Mat3 slopes{};
    for (int axis = 0; axis < 3; ++axis) slopes[axis] = (miss_of(spin + kUnitMatrix[axis] * kNudge) - miss) / kNudge;
    spin -= Inverse(slopes) * miss;
  }
}

void FreeRotation::Try(Trajectory trajectory, double angle, bool is_backwards) {
  const Vec3 residual = ToRotationVector((is_backwards ? Conjugate(whole_) : whole_) * Conjugate(trajectory.At(1)));
  if (Length(residual) > kMaxResidual * angle || (trajectory_ && Length(residual) >= Length(residual_))) return;
  trajectory_ = std::move(trajectory);
  is_backwards_ = is_backwards;
  residual_ = residual;
  angle_ = angle;
}

Quat FreeRotation::At(double fraction) const {
  const double time = is_backwards_ ? 1 - fraction : fraction;
  const Quat turn = FromAnyRotationVector(residual_ * time) * (trajectory_ ? trajectory_->At(time) : kNoRotation);
  return is_backwards_ ? turn * whole_ : turn;
}

}  // namespace tumble::client
