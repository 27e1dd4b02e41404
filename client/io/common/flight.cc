#include "client/io/common/flight.h"

#include <algorithm>
#include <optional>

#include "solver/math/assert.h"

namespace tumble::client {
namespace {

constexpr double kFallTolerance = 0.1;        // An acceleration within this share of gravity is a free fall.
constexpr double kPlainFallTolerance = 1e-3;  // Within this share, nothing but gravity acts.
constexpr double kNoAcceleration = 1e-6;      // m/s². Without gravity, less than this is a free fall.
constexpr double kSteadyTolerance = 0.4;      // A steady acceleration changes by less than this share in one interval.
constexpr double kPivotTolerance = 0.05;      // A pivot moves less than this share of what a rolling body's would.
constexpr double kMinPivotSine = 1e-3;        // Of half the angle. With less, the pivot is too far off to matter.

// A point that is fixed in the body, at the samples around an interval.
class PointPath {
 public:
  // `point` is where it is at the interval's first sample.
  PointPath(const Flight::Interval& interval, Vec3 point)
      : interval_(interval), local_(RelativeTo(interval.path[interval.sample], {kUnitMatrix, point}).origin) {}

  // How far it moves from a sample to the next. It is 0 outside the bake.
  Vec3 Travel(int sample) const {
    return SecondsFrom(sample) > 0 ? interval_.path[sample + 1] * local_ - interval_.path[sample] * local_ : Vec3{};
  }

  // The acceleration at either end of the interval, if it is that of gravity.
  std::optional<Vec3> Fall() const {
    std::optional<Vec3> best;
    double error = std::max(kFallTolerance * Length(interval_.gravity), kNoAcceleration);
    for (const int sample : {interval_.sample, interval_.sample + 1}) {
      const std::optional<Vec3> acceleration = AccelerationAt(sample);
      if (!acceleration || Length(*acceleration - interval_.gravity) >= error) continue;
      error = Length(*acceleration - interval_.gravity);
      best = acceleration;
    }
    return best;
  }

  // The acceleration that fields, damping or joints give it at each end of the interval, if that changes steadily. One
  // impact disturbs the accelerations at two samples, so it takes three that agree.
  std::optional<std::array<Vec3, 2>> SteadyAcceleration() const {
    const int start = interval_.sample;
    for (const int first : {start, start - 1, start + 1}) {
      if (!IsSteadyFrom(first) || !(IsSteadyFrom(first - 1) || IsSteadyFrom(first + 1))) continue;
      const Vec3 acceleration = *AccelerationAt(first);
      const Vec3 jerk = (*AccelerationAt(first + 1) - acceleration) / (MeanTime(first + 1) - MeanTime(first));
      const auto at = [&](int sample) { return acceleration + jerk * (interval_.times[sample] - MeanTime(first)); };
      return std::array{at(start), at(start + 1)};
    }
    return std::nullopt;
  }

 private:
  double SecondsFrom(int sample) const {
    const std::span<const double> times = interval_.times;
    return sample >= 0 && sample + 1 < std::ssize(times) ? times[sample + 1] - times[sample] : 0;
  }

  // It is measured from a sample and its two neighbours, and holds at the mean of their times.
  std::optional<Vec3> AccelerationAt(int sample) const {
    const double before = SecondsFrom(sample - 1);
    const double after = SecondsFrom(sample);
    if (before <= 0 || after <= 0) return std::nullopt;
    return (Travel(sample) / after - Travel(sample - 1) / before) * (2 / (before + after));
  }

  double MeanTime(int sample) const {
    return interval_.times[sample] + (SecondsFrom(sample) - SecondsFrom(sample - 1)) / 3;
  }

  bool IsSteadyFrom(int sample) const {
    const std::optional<Vec3> a = AccelerationAt(sample);
    const std::optional<Vec3> b = AccelerationAt(sample + 1);
    return a && b && Length(*a - *b) <= kSteadyTolerance * std::min(Length(*a), Length(*b));
  }

  const Flight::Interval& interval_;
  Vec3 local_;
};

// Any rigid motion turns about some axis (Chasles). That axis is a hinge if it also stays in place during the interval
// before or after. Returns its point that is nearest to the centre of mass.
std::optional<Vec3> FindPivot(const Flight::Interval& interval, Vec3 centre) {
  const Quat turn = RotationBetween(interval.path[interval.sample], interval.path[interval.sample + 1]);
  const double sine = Length(turn.v);
  if (sine < kMinPivotSine) return std::nullopt;
  const PointPath of_centre(interval, centre);
  const Vec3 chord = of_centre.Travel(interval.sample);
  const Vec3 pivot = centre + chord / 2 + Cross(turn.v, chord) * (turn.w / (2 * sine * sine));
  const PointPath of_pivot(interval, pivot);
  for (const int sample : {interval.sample - 1, interval.sample + 1}) {
    if (Length(of_pivot.Travel(sample)) < kPivotTolerance * 2 * sine * Length(of_centre.Travel(sample))) return pivot;
  }
  return std::nullopt;
}

}  // namespace

Flight::Flight(const Interval& interval, const MassProperties& mass, const FreeRotation::Spins& spins)
    : rotation_(RotationBetween(interval.path[interval.sample], interval.path[interval.sample + 1]), spins, mass,
                interval.substeps),
      start_(interval.path[interval.sample]),
      pivot_(mass.centre) {
  const double seconds = interval.times[interval.sample + 1] - interval.times[interval.sample];
  TUMBLE_ASSERT(seconds > 0);
  const PointPath centre(interval, mass.centre);
  const std::optional<Vec3> fall = centre.Fall();
  if (fall && !interval.is_locked) rotation_.AssumeNoTorque(spins, mass, interval.substeps);
  if (const std::optional<Vec3> pivot = fall ? std::nullopt : FindPivot(interval, mass.centre)) {
    pivot_ = *pivot;
  } else {
    bends_.fill(fall.value_or(Vec3{}));
    if (!fall || Length(*fall - interval.gravity) > kPlainFallTolerance * Length(interval.gravity))
      bends_ = centre.SteadyAcceleration().value_or(bends_);
    for (Vec3& bend : bends_) bend = bend * Square(seconds);
  }
  travel_ = PointPath(interval, pivot_).Travel(interval.sample);
}

Affine Flight::At(double fraction) const {
  const Mat3 turn = ToMatrix(rotation_.At(fraction));
  const Vec3 bend = (bends_[0] * (2 - fraction) + bends_[1] * (1 + fraction)) / 6;
  const Vec3 pivot = pivot_ + (travel_ - bend * (1 - fraction)) * fraction;
  return {turn * start_.linear, pivot + turn * (start_.origin - pivot_)};
}

// A curve stays within an eighth of its greatest acceleration of its chord, if it takes one unit of time.
double Flight::MaxStray() const {
  TUMBLE_ASSERT(rotation_.is_even());
  const double bend = std::max(Length(bends_[0]), Length(bends_[1]));
  return (bend + Length(start_.origin - pivot_) * Square(rotation_.angle())) / 8;
}

}  // namespace tumble::client
