#pragma once

#include "solver/math/mat3.h"

namespace tumble {

// Mass, centre of mass and covariance. Unlike an inertia tensor, a covariance transforms simply under any affine map.
struct MassDistribution {
  double mass = 0;
  Vec3 centre{};
  Mat3 covariance{};  // The mass-weighted mean of Outer(r, r), where r is the offset from the centre. In m².
};

// Applies an affine map. The mass stays the same.
inline MassDistribution Placed(const MassDistribution& distribution, const Mat3& linear, Vec3 origin) {
  return {distribution.mass, origin + linear * distribution.centre,
          linear * distribution.covariance * Transposed(linear)};
}

inline MassDistribution operator+(const MassDistribution& a, const MassDistribution& b) {
  if (a.mass == 0 || b.mass == 0) return b.mass == 0 ? a : b;
  const double mass = a.mass + b.mass;
  const double fraction_a = a.mass / mass;
  const double fraction_b = b.mass / mass;
  const Vec3 offset = b.centre - a.centre;
  return {mass, a.centre + offset * fraction_b,
          a.covariance * fraction_a + b.covariance * fraction_b + Outer(offset, offset) * (fraction_a * fraction_b)};
}

// The inertia tensor about the centre of mass.
inline Mat3 InertiaOf(const MassDistribution& distribution) {
  const Mat3& v = distribution.covariance;
  Mat3 inertia = v * -1;
  for (int i = 0; i < 3; ++i) inertia[i][i] = v[(i + 1) % 3][(i + 1) % 3] + v[(i + 2) % 3][(i + 2) % 3];
  return inertia * distribution.mass;
}

// The integrals of 1, position and Outer(position, position) over a region.
struct RegionMoments {
  double measure = 0;
  Vec3 first{};
  Mat3 second{};

  void Add(double part, Vec3 mean, const Mat3& mean_square) {
    measure += part;
    first += mean * part;
    second = second + mean_square * part;
  }

  MassDistribution ToDistribution() const {
    if (measure == 0) return {};
    const Vec3 centre = first / measure;
    return {std::abs(measure), centre, second * (1 / measure) + Outer(centre, -centre)};
  }
};

// Integrates over a surface's triangles, both as the solid that they enclose and as a thin shell. For precision, the
// origin should be near the surface.
struct SurfaceSum {
  void Add(Vec3 a, Vec3 b, Vec3 c) {
    const Vec3 sum = a + b + c;
    const Mat3 squares = Outer(a, a) + Outer(b, b) + Outer(c, c) + Outer(sum, sum);
    solid.Add(Dot(a, Cross(b, c)) / 6, sum / 4, squares * (1.0 / 20));
    shell.Add(Length(Cross(b - a, c - a)) / 2, sum / 3, squares * (1.0 / 12));
  }

  RegionMoments solid;  // Its measure is the volume.
  RegionMoments shell;  // Its measure is the area.
};

}  // namespace tumble
