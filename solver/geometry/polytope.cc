#include "solver/geometry/polytope.h"

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "solver/geometry/facets.h"
#include "tumble/types.h"

namespace tumble {
namespace {

// Fractions of the point cloud's length.
constexpr double kFlatRatio = 1e-6;         // A thinner cloud is flat, apart from the rounding of 32-bit points.
constexpr double kBulkyRatio = 0.05;        // A thicker cloud keeps its own axes.
constexpr double kCoplanarDistance = 2e-5;  // Corners this near to a face's plane belong to that face.

constexpr double kDecimalRounding = 2e-6;  // Metres. The rounding of points that were written to six decimal places.

// Estimates the axes along which the cloud is longest (X), next longest (Y) and thinnest (Z).
Mat3 EstimateAxes(std::span<const Vec3> points) {
  const auto farthest = [&](Vec3 from, Vec3 ignored) {
    const auto across = [&](Vec3 point) { return point - from - ignored * Dot(point - from, ignored); };
    return across(std::ranges::max(points, {}, [&](Vec3 point) { return LengthSquared(across(point)); }));
  };
  const Vec3 end = points[0] + farthest(points[0], {});
  const Vec3 along = farthest(end, {});
  const Vec3 x = NormalizedOr(along, {1, 0, 0});
  const Vec3 normal = Cross(x, farthest(end, x));
  const Vec3 z = Length(normal) > 1e-12 * Length(along) ? Normalized(normal) : Perpendicular(x);
  return {{x, Cross(z, x), z}};
}

// The bounds of the points along `axes`, measured from the first point.
std::pair<Vec3, Vec3> BoundsAlong(const Mat3& axes, std::span<const Vec3> points) {
  Vec3 low{};
  Vec3 high{};
  for (const Vec3& point : points) {
    low = Min(low, TransposeTimes(axes, point - points[0]));
    high = Max(high, TransposeTimes(axes, point - points[0]));
  }
  return {low, high};
}

// Sets the polytope's `linear`, `origin` and `rank`. Returns the linear map into its normalised space.
Mat3 ChooseNormalizedSpace(std::span<const Vec3> points, Polytope& polytope) {
  Mat3 axes = EstimateAxes(points);
  auto [low, high] = BoundsAlong(axes, points);
  if (Smallest((high - low) / 2) > kBulkyRatio * ((high.x - low.x) / 2)) {
    axes = kUnitMatrix;  // Keeps axis-aligned faces exactly flat.
    std::tie(low, high) = BoundsAlong(axes, points);
  }
  const Vec3 half = (high - low) / 2;
  const double flat =
      std::max({kFlatRatio * half.x, std::min(kDecimalRounding, 100 * kFlatRatio * half.x), kShortestLength});
  Vec3 scale{};
  Vec3 inverse{};
  for (int i = 0; i < 3 && half[i] > flat; ++i) {
    polytope.rank = i + 1;
    scale[i] = half[i];
    inverse[i] = 1 / half[i];
  }
  polytope.linear = axes * Diagonal(scale);
  polytope.origin = points[0] + axes * ((low + high) / 2);
  return Diagonal(inverse) * Transposed(axes);
}

// Snaps the points to multiples of `cell` in [-kGrid, kGrid], and extrudes a degenerate cloud. Sorts and deduplicates.
std::vector<Vec3> SnapToGrid(std::span<const Vec3> points, const Mat3& to_normalized, const Polytope& polytope,
                             double cell) {
  std::vector<Vec3> grid;
  for (const Vec3& point : points) {
    Vec3 at = to_normalized * (point - polytope.origin);
    for (unsigned sides = 0; sides < 8; sides += 1U << polytope.rank) {
      for (int i = polytope.rank; i < 3; ++i) at[i] = (sides >> i & 1U) != 0 ? 1 : -1;
      const Vec3 cells = at * (kGrid / cell);
      grid.push_back(Vec3{std::round(cells.x), std::round(cells.y), std::round(cells.z)} * cell);
    }
  }
  const auto key = [](const Vec3& point) { return std::tuple(point.x, point.y, point.z); };
  std::ranges::sort(grid, {}, key);
  grid.erase(std::ranges::unique(grid, {}, key).begin(), grid.end());
  return grid;
}

// Removes the points that no facet uses, and renumbers the rest.
void KeepCornersOnly(std::vector<Vec3>& points, std::vector<Facet>& facets) {
  std::vector<int> numbers(points.size(), kNone);
  std::vector<Vec3> corners;
  for (Facet& facet : facets) {
    for (int& point : facet) {
      if (numbers[point] == kNone) {
        numbers[point] = static_cast<int>(corners.size());
        corners.push_back(points[point]);
      }
      point = numbers[point];
    }
  }
  points = std::move(corners);
}

// Merges coplanar facets into faces by flood fill, starting from the largest facet.
class FacetMerger {
 public:
  FacetMerger(const std::vector<Vec3>& points, const std::vector<Facet>& facets)
      : points_(points), facets_(facets), taken_(facets.size()), last_face_(points.size(), kNone) {
    std::vector<Lists::Entry> entries;
    for (int facet = 0; facet < std::ssize(facets); ++facet) {
      for (const int corner : facets[facet]) entries.emplace_back(corner, facet);
    }
    facets_at_ = Lists(static_cast<int>(points.size()), entries);
  }

  void AddTo(Polytope& polytope) {
    std::vector<Vec3> areas;
    areas.reserve(facets_.size());
    for (const Facet& facet : facets_) areas.push_back(AreaOf(facet));
    std::vector<int> order = IndicesBelow(facets_.size());
    std::ranges::stable_sort(order, {}, [&](int facet) { return -LengthSquared(areas[facet]); });

    std::vector<Lists::Entry> faces_at;
    std::vector<Lists::Entry> outlines;
    for (const int facet : order) {
      if (taken_[facet]) continue;
      const int face = static_cast<int>(polytope.normals.size());
      const Vec3 normal = polytope.normals.emplace_back(Normalized(areas[facet]));
      const std::vector<int> corners = FloodFill(face, facet, normal);
      for (const int corner : corners) faces_at.emplace_back(corner, face);
      for (const int corner : Simplified(OutlineOf(points_, corners, normal))) outlines.emplace_back(face, corner);
    }
    polytope.faces_at = Lists(static_cast<int>(points_.size()), faces_at);
    polytope.outlines = Lists(static_cast<int>(polytope.normals.size()), outlines);
  }

 private:
  Vec3 AreaOf(const Facet& facet) const {
    Vec3 area{};
    const Vec3& first = points_[facet[0]];
    for (std::size_t i = 2; i < facet.size(); ++i)
      area += Cross(points_[facet[i - 1]] - first, points_[facet[i]] - first);
    return area;
  }

  std::vector<int> FloodFill(int face, int seed, Vec3 normal) {
    const auto coplanar = [&](int corner) {
      return std::abs(Dot(points_[corner] - points_[facets_[seed][0]], normal)) <= kCoplanarDistance * kGrid;
    };
    std::vector<int> corners;
    const auto take = [&](int facet) {
      taken_[facet] = true;
      for (const int corner : facets_[facet]) {
        if (std::exchange(last_face_[corner], face) != face) corners.push_back(corner);
      }
    };
    take(seed);
    for (std::size_t done = 0; done < corners.size();) {
      for (const int facet : facets_at_[corners[done++]]) {
        if (!taken_[facet] && std::ranges::all_of(facets_[facet], coplanar)) take(facet);
      }
    }
    return corners;
  }

  // Drops the corners that add the least area, until at most kMaxFaceCorners remain and none is nearly collinear.
  Facet Simplified(Facet outline) const {
    while (outline.size() > 3) {
      const std::size_t count = outline.size();
      const auto area_at = [&](std::size_t i) {
        const Vec3& before = points_[outline[(i + count - 1) % count]];
        return Length(Cross(points_[outline[i]] - before, points_[outline[(i + 1) % count]] - before));
      };
      std::size_t smallest = 0;
      for (std::size_t i = 1; i < count; ++i) smallest = area_at(i) < area_at(smallest) ? i : smallest;
      if (count <= Polytope::kMaxFaceCorners && area_at(smallest) > Square(kCoplanarDistance * kGrid) * 1e3) break;
      outline.erase(outline.begin() + static_cast<std::ptrdiff_t>(smallest));
    }
    return outline;
  }

  const std::vector<Vec3>& points_;
  const std::vector<Facet>& facets_;
  Lists facets_at_;
  std::vector<bool> taken_;
  std::vector<int> last_face_;  // For each corner, the last face that it was added to.
};

void SetProbes(Polytope& polytope) {
  const int corners = static_cast<int>(polytope.corners.size());
  const int stride = polytope.probe_stride = (corners + PointBlock::kMaxPoints - 1) / PointBlock::kMaxPoints;
  PointBlock& probes = polytope.probes;
  probes.count = (corners + stride - 1) / stride;
  for (int i = 0; i < PointBlock::kMaxPoints; ++i) {
    const Vec3& corner = polytope.corners[i < probes.count ? i * stride : 0];
    for (int axis = 0; axis < 3; ++axis) probes.coordinates[axis][i] = corner[axis];
  }
}

}  // namespace

// On a convex hull, a corner with no higher neighbour is the highest of all.
int Polytope::Climb(int corner, Vec3 direction) const {
  double height = Dot(corners[corner], direction);
  for (int from = kNone; from != corner;) {
    from = corner;
    for (const int neighbour : neighbours[from]) {
      const double candidate = Dot(corners[neighbour], direction);
      corner = candidate > height ? neighbour : corner;
      height = std::max(candidate, height);
    }
  }
  return corner;
}

Polytope MakePolytope(std::span<const Vec3> points) {
  TUMBLE_ASSERT(!points.empty());
  Polytope polytope{};
  const Mat3 to_normalized = ChooseNormalizedSpace(points, polytope);
  std::vector<Vec3> grid;
  std::vector<Facet> facets;
  // If Qhull fails on nearly degenerate points, retry on a coarser grid.
  for (int cell = 1; facets.empty(); cell *= 32) {
    if (cell >= kGrid) throw std::runtime_error("Qhull cannot find a hull");
    grid = SnapToGrid(points, to_normalized, polytope, cell);
    facets = FindFacets(grid);
  }
  KeepCornersOnly(grid, facets);
  FacetMerger(grid, facets).AddTo(polytope);

  for (const Vec3& point : grid) polytope.corners.push_back(point / kGrid);
  const std::vector<Vec3>& corners = polytope.corners;
  for (int face = 0; face < std::ssize(polytope.normals); ++face)
    polytope.offsets.push_back(Dot(corners[polytope.outlines[face][0]], polytope.normals[face]));
  std::vector<Lists::Entry> edges;
  SurfaceSum sum;
  for (const Facet& facet : facets) {
    for (std::size_t i = 0; i < facet.size(); ++i) {
      edges.emplace_back(facet[i], facet[(i + 1) % facet.size()]);
      if (i >= 2) sum.Add(corners[facet[0]], corners[facet[i - 1]], corners[facet[i]]);
    }
  }
  polytope.neighbours = Lists(static_cast<int>(corners.size()), edges);
  polytope.distribution = sum.solid.ToDistribution();
  SetProbes(polytope);
  polytope.is_cube =
      corners.size() == 8 && std::ranges::all_of(corners, [](Vec3 corner) { return Smallest(Abs(corner)) == 1; });
  return polytope;
}

const Polytope& UnitCube() {
  static const Polytope cube = MakePolytope(std::vector<Vec3>{
      {-1, -1, -1}, {-1, -1, 1}, {-1, 1, -1}, {-1, 1, 1}, {1, -1, -1}, {1, -1, 1}, {1, 1, -1}, {1, 1, 1}});
  return cube;
}

}  // namespace tumble
