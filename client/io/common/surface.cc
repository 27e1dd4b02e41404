#include "client/io/common/surface.h"

#include <numbers>
#include <numeric>

#include "solver/geometry/facets.h"
#include "solver/geometry/polytope.h"

namespace tumble::client {
namespace {

constexpr int kRoundSides = 24;
constexpr int kQuarter = kRoundSides / 4;

// The solver's own sine, so that a file is the same on every machine.
Vec3 Bearing(int step, int steps) {
  const double angle = std::remainder(2 * std::numbers::pi * step / steps, 2 * std::numbers::pi);
  const Vec3 way = ToMatrix(FromRotationVector({0, 0, angle}))[0];
  const auto cleaned = [](double x) { return std::abs(x) < 1e-12 ? 0 : x; };
  return {cleaned(way.x), cleaned(way.y), 0};
}

struct Ring {
  double radius;
  double height;
};

// Spins an outline that runs upwards about Z. A ring that is given twice is a sharp edge.
Surface Lathe(const std::vector<Ring>& rings, int sides) {
  Surface surface;
  surface.smooth = sides == kRoundSides;
  std::vector<int> firsts;
  for (const auto& [radius, height] : rings) {
    firsts.push_back(static_cast<int>(surface.points.size()));
    for (int side = 0; side < (radius > 0 ? sides : 1); ++side) {
      surface.points.push_back(Bearing(side, sides) * radius + Vec3{0, 0, height});
    }
  }
  const auto at = [&](std::size_t ring, int side) {
    return firsts[ring] + (rings[ring].radius > 0 ? side % sides : 0);
  };
  for (std::size_t ring = 1; ring < rings.size(); ++ring) {
    if (rings[ring].radius == rings[ring - 1].radius && rings[ring].height == rings[ring - 1].height) continue;
    for (int side = 0; side < sides; ++side) {
      surface.AddPolygon(std::array{at(ring - 1, side), at(ring - 1, side + 1), at(ring, side + 1), at(ring, side)});
    }
  }
  return surface;
}

// A flat hull is as thick as the solver makes it.
Affine SpaceOf(const Polytope& polytope) {
  Mat3 linear = polytope.linear;
  if (polytope.rank < 1) linear[0] = {kThinnestHalf, 0, 0};
  if (polytope.rank < 2) linear[1] = Perpendicular(Normalized(linear[0])) * kThinnestHalf;
  if (polytope.rank < 3) linear[2] = Normalized(Cross(linear[0], linear[1])) * kThinnestHalf;
  return {linear, polytope.origin};
}

// Its own outlines would leave gaps where a round face has lost corners.
Surface SurfaceOf(const Polytope& polytope, const Affine& space) {
  Surface surface;
  std::vector<Vec3> grid;
  for (const Vec3& corner : polytope.corners) {
    grid.push_back(corner * kGrid);
    surface.points.push_back(space * corner);
  }
  for (const Facet& facet : FindFacets(grid)) surface.AddPolygon(facet);
  return surface;
}

}  // namespace

void Surface::AddPolygon(std::span<const int> outline) {
  for (std::size_t i = 2; i < outline.size(); ++i) {
    if (outline[0] == outline[i - 1] || outline[i - 1] == outline[i]) continue;
    for (const int corner : {outline[0], outline[i - 1], outline[i]}) corners.push_back(corner);
  }
}

void Surface::Add(const Surface& other, const Affine& placement) {
  const auto first = static_cast<std::uint32_t>(points.size());
  const bool mirrored = IsMirrored(placement.linear);
  for (const Vec3& point : other.points) points.push_back(placement * point);
  for (std::size_t i = 0; i < other.corners.size(); i += 3) {
    for (const int corner : {0, 1, 2}) corners.push_back(first + other.corners[i + (mirrored ? 2 - corner : corner)]);
  }
}

std::vector<Vec3> Surface::Normals() const {
  std::vector<Vec3> normals(points.size());
  for (std::size_t i = 0; i < corners.size(); i += 3) {
    for (const int corner : {0, 1, 2}) {
      const auto point = [&](int step) { return points[corners[i + (corner + step) % 3]]; };
      // By the sine of the corner's angle, so that a long side counts for no more than a short one.
      normals[corners[i + corner]] +=
          Cross(NormalizedOr(point(1) - point(0), {}), NormalizedOr(point(2) - point(0), {}));
    }
  }
  for (Vec3& normal : normals) normal = NormalizedOr(normal, {0, 0, 1});
  return normals;
}

Surface CubeSurface() { return SurfaceOf(UnitCube(), {}); }

Surface CylinderSurface() { return Lathe({{0, -1}, {1, -1}, {1, -1}, {1, 1}, {1, 1}, {0, 1}}, kRoundSides); }

Surface CapsuleSurface(double half_height) {
  std::vector<Ring> rings;
  for (int step = -kQuarter; step <= kQuarter; ++step) {
    const Vec3 way = Bearing(step, kRoundSides);
    if (step < 0 || (step == 0 && half_height > 0)) rings.push_back({way.x, way.y - half_height});
    if (step >= 0) rings.push_back({way.x, way.y + half_height});
  }
  return Lathe(rings, kRoundSides);
}

Surface BoneSurface() { return Lathe({{0, 0}, {0.12, 0.15}, {0, 1}}, 4); }

Surface HullSurface(std::span<const Vector> points) {
  std::vector<Vec3> cloud;
  for (const Vector& point : points) cloud.push_back(ToVec3(point));
  const Polytope polytope = MakePolytope(cloud);
  return SurfaceOf(polytope, SpaceOf(polytope));
}

Surface MeshSurface(const Mesh& mesh) {
  Surface surface;
  for (const Vector& point : mesh.points) surface.points.push_back(ToVec3(point));
  for (const auto& triangle : mesh.triangles)
    surface.corners.insert(surface.corners.end(), triangle.begin(), triangle.end());
  return surface;
}

}  // namespace tumble::client
