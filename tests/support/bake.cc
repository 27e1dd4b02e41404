#include "tests/support/bake.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "solver/geometry/placement.h"

namespace tumble::test {
namespace {

void Require(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

}  // namespace

Bake::Bake(const Scene& scene, int threads) : fps_(scene.settings.fps) {
  Result<Simulation> simulation = Simulation::Create(scene);
  Require(simulation.status());
  simulation->SetThreads(threads);
  while (true) {
    frames_.emplace_back(simulation->Matrices().begin(), simulation->Matrices().end());
    impacts_.insert(impacts_.end(), simulation->Impacts().begin(), simulation->Impacts().end());
    if (scene.settings.record.velocities) velocities_.push_back(simulation->Velocities());
    if (simulation->Done()) break;
    Require(simulation->StepFrame());
  }
  report_ = simulation->MakeReport();
  rest_ = simulation->CheckRest();
  breaks_.assign(simulation->Breaks().begin(), simulation->Breaks().end());
  warnings_ = simulation->Warnings();
}

Vec3 Bake::Position(int frame, int body) const { return Origin(Frame(frame)[body]); }

Mat3 Bake::Axes(int frame, int body) const { return Linear(Frame(frame)[body]); }

Vec3 Bake::Velocity(int frame, int body) const { return (Position(frame, body) - Position(frame - 1, body)) * fps_; }

Vec3 Bake::Spin(int frame, int body) const {
  const Mat3 before = Axes(frame - 1, body);
  const Mat3 after = Axes(frame, body);
  Vec3 sine{};
  double cosine = -0.5;
  for (int i = 0; i < 3; ++i) {
    sine += Cross(before[i], after[i]) / 2;
    cosine += Dot(before[i], after[i]) / 2;
  }
  return Length(sine) == 0 ? sine : Normalized(sine) * (std::atan2(Length(sine), cosine) * fps_);
}

double Bake::TopSpeed(int frame) const {
  double top = 0;
  for (int body = 0; body < bodies(); ++body) top = std::max(top, Length(Velocity(frame, body)));
  return top;
}

double Bake::Max(const std::function<double(int)>& measure, int first) const {
  double largest = measure(first);
  for (int frame = first + 1; frame < frames(); ++frame) largest = std::max(largest, measure(frame));
  return largest;
}

double Bake::ErrorFrom(const std::function<Vec3(double)>& path, int body) const {
  return Max([&](int frame) { return Length(Position(frame, body) - path(Time(frame))); });
}

double Bake::Angle(int frame, Vec3 axis, int body) const {
  double angle = 0;
  for (int i = 1; i <= (frame < 0 ? frames() + frame : frame); ++i) angle += Dot(Spin(i, body), axis) / fps_;
  return angle;
}

double Bake::DriftAt(int frame) const {
  double drift = 0;
  for (int body = 0; body < bodies(); ++body)
    drift = std::max(drift, Length(Position(frame, body) - Position(0, body)));
  return drift;
}

double Bake::Drift() const {
  return Max([this](int frame) { return DriftAt(frame); });
}

double Bake::Acceleration() const {
  const auto distance = [this](int frame) { return std::hypot(Position(frame).x, Position(frame).y); };
  const int middle = (frames() - 1) / 2;
  return (distance(2 * middle) - 2 * distance(middle) + distance(0)) / Square(Time(middle));
}

std::vector<double> Bake::Apexes(double rest_height) const {
  std::vector<double> apexes;
  for (int frame = 1; frame + 1 < frames(); ++frame) {
    const double rise = Velocity(frame).z;
    const double next_rise = Velocity(frame + 1).z;
    if (rise <= 1e-6 || next_rise > 1e-6) continue;  // Less is the rounding of a body at rest.
    apexes.push_back(Position(frame).z - rest_height + Square((rise + next_rise) / 2) / (2 * kStandardGravity));
  }
  return apexes;
}

double Bake::CubeOverlap(int frame, int count, double half) const {
  const Vec3 halves = {half, half, half};
  double deepest = 0;
  for (int a = 0; a < count; ++a) {
    deepest = std::max(deepest, (Abs(Axes(frame, a)) * halves - Position(frame, a)).z);
    for (int b = 0; b < a; ++b) {
      const Vec3 offset = Position(frame, b) - Position(frame, a);
      if (Length(offset) > 2 * Length(halves)) continue;
      deepest = std::max(deepest, -BoxSeparation(Axes(frame, a), halves, Axes(frame, b), halves, offset));
    }
  }
  return deepest;
}

std::uint64_t Bake::Checksum() const {
  XXH64_state_t state;
  XXH64_reset(&state, 0);
  for (const std::vector<Matrix>& frame : frames_) XXH64_update(&state, frame.data(), frame.size() * sizeof(Matrix));
  return XXH64_digest(&state);
}

double BoxSeparation(const Mat3& axes_a, Vec3 half_a, const Mat3& axes_b, Vec3 half_b, Vec3 offset) {
  double best = -std::numeric_limits<double>::infinity();
  const auto consider = [&](Vec3 axis) {
    if (Length(axis) < 1e-6) return;
    axis = Normalized(axis);
    const double reach =
        Dot(Abs(TransposeTimes(axes_a, axis)), half_a) + Dot(Abs(TransposeTimes(axes_b, axis)), half_b);
    best = std::max(best, std::abs(Dot(axis, offset)) - reach);
  };
  for (int i = 0; i < 3; ++i) {
    consider(axes_a[i]);
    consider(axes_b[i]);
    for (int j = 0; j < 3; ++j) consider(Cross(axes_a[i], axes_b[j]));
  }
  return best;
}

std::vector<double> NumbersOf(const Report& report) {
  std::vector<double> all = report.kinetic_energy;
  const auto add = [&all](auto... numbers) { all.insert(all.end(), {static_cast<double>(numbers)...}); };
  for (const auto& [body, frame, speed, spin, point_speed, rest_speed] : report.moving)
    add(body, frame, speed, spin, point_speed, rest_speed);
  for (const auto& [a, b, frame] : report.pass_throughs) add(a, b.value_or(-1), frame);
  if (const auto& overlap = report.deepest_overlap)
    add(overlap->a, overlap->b.value_or(-1), overlap->depth, overlap->frame);
  for (const auto& [body, frame] : report.fallen) add(body, frame);
  for (const auto& [body, frame, energy] : report.energy_gains) add(body, frame, energy);
  for (const auto& [joint, frame, gap, angle] : report.joint_conflicts) add(joint, frame, gap, angle);
  for (const auto& [body, frame, miss, angle, push, twist] : report.marks) add(body, frame, miss, angle, push, twist);
  return all;
}

double LargestDifference(const Matrix& a, const Matrix& b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) largest = std::max(largest, std::abs(a[i] - b[i]));
  return largest;
}

}  // namespace tumble::test
