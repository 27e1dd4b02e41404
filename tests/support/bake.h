#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "solver/math/mat3.h"
#include "tumble/scene.h"
#include "tumble/simulation.h"

namespace tumble::test {

// Bakes a scene, keeps every frame, and measures the motion from the matrices alone, as a user would. Throws if the
// bake fails. A frame is an index from 0, and a negative one counts from the end, so -1 is the last.
class Bake {
 public:
  explicit Bake(const Scene& scene, int threads = 1);

  int frames() const { return static_cast<int>(frames_.size()); }
  int bodies() const { return static_cast<int>(frames_[0].size()); }
  const Rest& rest() const { return rest_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  const std::vector<Break>& breaks() const { return breaks_; }

  // These three are reported by the solver, not measured. The last two need Settings::record.
  const Report& report() const { return report_; }
  const std::vector<ImpactEvent>& impacts() const { return impacts_; }
  const std::vector<BodyVelocity>& VelocitiesAt(int frame) const { return velocities_.at(frame); }

  const std::vector<Matrix>& Frame(int frame) const { return frames_[frame < 0 ? frames() + frame : frame]; }
  double Time(int frame) const { return frame / fps_; }
  Vec3 Position(int frame, int body = 0) const;
  Mat3 Axes(int frame, int body = 0) const;
  Vec3 PointAt(int frame, Vec3 local, int body = 0) const { return Position(frame, body) + Axes(frame, body) * local; }

  // Averages from the frame before to `frame`. TopSpeed() is the speed of the fastest body.
  Vec3 Velocity(int frame, int body = 0) const;
  Vec3 Spin(int frame, int body = 0) const;
  double TopSpeed(int frame) const;

  // The largest measure(frame) over the frames from `first` on.
  double Max(const std::function<double(int frame)>& measure, int first = 0) const;

  // The largest distance, over all frames, between a body and path(seconds since the first frame).
  double ErrorFrom(const std::function<Vec3(double seconds)>& path, int body = 0) const;

  // The angle that a body has turned about an axis since the first frame.
  double Angle(int frame, Vec3 axis, int body = 0) const;

  // The largest distance of any body from where it started: in one frame, or over all frames.
  double DriftAt(int frame) const;
  double Drift() const;

  // The first body's acceleration away from the Z axis, assuming that it is constant.
  double Acceleration() const;

  // The peak height of each of the first body's bounces, above `rest_height`.
  std::vector<double> Apexes(double rest_height) const;

  // The deepest overlap among the first `count` bodies, which are cubes, and the ground.
  double CubeOverlap(int frame, int count, double half) const;

  std::uint64_t Checksum() const;

 private:
  double fps_;
  std::vector<std::vector<Matrix>> frames_;
  Rest rest_;
  std::vector<Break> breaks_;
  Report report_;
  std::vector<ImpactEvent> impacts_;
  std::vector<std::vector<BodyVelocity>> velocities_;
  std::vector<std::string> warnings_;
};

// The separating axis test: the largest gap between two boxes along any of the 15 axes. It is negative if they overlap.
double BoxSeparation(const Mat3& axes_a, Vec3 half_a, const Mat3& axes_b, Vec3 half_b, Vec3 offset);

double LargestDifference(const Matrix& a, const Matrix& b);

// Every number in a report, to compare two.
std::vector<double> NumbersOf(const Report& report);

}  // namespace tumble::test
