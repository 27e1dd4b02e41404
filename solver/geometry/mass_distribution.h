#pragma once

#include "solver/math/mat3.h"

namespace tumble {

// How a mass is spread, in the form that any placement carries along exactly.
struct MassDistribution {
  double mass = 0;
  Vec3 centre{};
  Mat3 variance{};  // The mean of the outer product of each bit of mass's offset from the centre.
};

// The mass stays the same.
inline MassDistribution Placed(const MassDistribution& spread, const Mat3& linear, Vec3 origin) {
  return {spread.mass, origin + linear * spread.centre, linear * spread.variance * Transposed(linear)};
}

inline MassDistribution operator+(const MassDistribution& a, const MassDistribution& b) {
  if (a.mass == 0 || b.mass == 0) return b.mass == 0 ? a : b;
  const double mass = a.mass + b.mass;
  const double share_a = a.mass / mass;
  const double share_b = b.mass / mass;
  const Vec3 apart = b.centre - a.centre;
  return {mass, a.centre + apart * share_b,
          a.variance * share_a + b.variance * share_b + Outer(apart, apart) * (share_a * share_b)};
}

// About the centre.
inline Mat3 InertiaOf(const MassDistribution& spread) {
  const Mat3& v = spread.variance;
  Mat3 inertia = v * -1;
  for (int i = 0; i < 3; ++i) inertia[i][i] = v[(i + 1) % 3][(i + 1) % 3] + v[(i + 2) % 3][(i + 2) % 3];
  return inertia * spread.mass;
}

// Sums a surface's triangles, both as the solid inside it and as a shell. The origin should be near the surface.
class SurfaceSum {
 public:
  void Add(Vec3 a, Vec3 b, Vec3 c) {
    const Vec3 sum = a + b + c;
    const Mat3 squares = Outer(a, a) + Outer(b, b) + Outer(c, c) + Outer(sum, sum);
    solid_.Add(Dot(a, Cross(b, c)) / 6, sum / 4, squares * (1.0 / 20));
    shell_.Add(Length(Cross(b - a, c - a)) / 2, sum / 3, squares * (1.0 / 12));
  }

  MassDistribution Solid() const { return solid_.ToSpread(); }  // Its mass is the volume.
  MassDistribution Shell() const { return shell_.ToSpread(); }  // Its mass is the area.

 private:
  struct Moments {
    double measure = 0;
    Vec3 first{};
    Mat3 second{};

    void Add(double part, Vec3 mean, const Mat3& mean_square) {
      measure += part;
      first += mean * part;
      second = second + mean_square * part;
    }

    MassDistribution ToSpread() const {
      if (measure == 0) return {};
      const Vec3 centre = first / measure;
      return {std::abs(measure), centre, second * (1 / measure) + Outer(centre, -centre)};
    }
  };

  Moments solid_;
  Moments shell_;
};

}  // namespace tumble
