#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "solver/math/mat3.h"
#include "tumble/scene.h"
#include "tumble/simulation.h"

namespace tumble::test {

// A whole bake, measured from its matrices alone, as a user would. Throws if the bake fails.
// A negative frame counts from the end.
class Take {
 public:
  explicit Take(const Scene& scene, int threads = 1);

  int frames() const { return static_cast<int>(frames_.size()); }
  int bodies() const { return static_cast<int>(frames_[0].size()); }
  const Rest& rest() const { return rest_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  const std::vector<Break>& breaks() const { return breaks_; }

  // These three are the solver's own word.
  const Report& report() const { return report_; }
  const std::vector<ImpactEvent>& impacts() const { return impacts_; }
  const std::vector<BodyVelocity>& VelocitiesAt(int frame) const { return velocities_.at(frame); }  // If recorded.

  const std::vector<Matrix>& Frame(int frame) const { return frames_[frame < 0 ? frames() + frame : frame]; }
  double Time(int frame) const { return frame / fps_; }
  Vec3 Position(int frame, int body = 0) const;
  Mat3 Axes(int frame, int body = 0) const;
  Vec3 PointAt(int frame, Vec3 local, int body = 0) const { return Position(frame, body) + Axes(frame, body) * local; }

  // Means over the interval that ends at `frame`.
  Vec3 Velocity(int frame, int body = 0) const;
  Vec3 Spin(int frame, int body = 0) const;
  double TopSpeed(int frame) const;

  // The largest measure(frame) over the frames from `first` on.
  double Most(const std::function<double(int frame)>& measure, int first = 0) const;

  // The farthest that a body is from path(seconds since the first frame).
  double ErrorFrom(const std::function<Vec3(double seconds)>& path, int body = 0) const;

  // The angle that a body has turned about an axis since the first frame.
  double Angle(int frame, Vec3 axis, int body = 0) const;

  // The farthest that any body is from its start: in one frame, or in any.
  double DriftAt(int frame) const;
  double Drift() const;

  // Of the first body's distance from the Z axis, taken as uniform.
  double Acceleration() const;

  // The heights above `rest_height` of the first body's arcs.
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

// The largest distance between two boxes' shadows on any of their 15 axes. Negative is overlap.
double BoxSeparation(const Mat3& axes_a, Vec3 half_a, const Mat3& axes_b, Vec3 half_b, Vec3 offset);

double LargestDifference(const Matrix& a, const Matrix& b);

}  // namespace tumble::test
