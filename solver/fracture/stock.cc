#include "solver/fracture/stock.h"

#include <algorithm>
#include <cmath>

#include "solver/fracture/mesh_faults.h"
#include "solver/geometry/flat_shape.h"
#include "tumble/text.h"

namespace tumble {
namespace {

constexpr int kStockSides = 64;
constexpr double kOnPlaneShare = 1e-9;  // Of the stock's diagonal.
constexpr double kMaxRaysPerSample = 100;

// Casts lines along the part's thinnest axis, and places points along their stretches inside it. Unlike trying random
// points, that is as fast for a thin shell as for a block. `density` is in points per m³.
template <class Add>
void SamplePart(const StockPart& part, double density, Random& random, const Add& add) {
  const auto [low, high] = part.extents;
  const Vec3 size = high - low;
  const int axis = LargestAxis(-size);
  const double across = size[(axis + 1) % 3] * size[(axis + 2) % 3];
  const double thickness = std::min(6 * part.volume / part.area, size[axis]);
  const auto rays =
      static_cast<std::int64_t>(density * std::min(across * thickness, kMaxRaysPerSample * part.volume)) + 1;
  const double spacing = static_cast<double>(rays) / (density * across);
  for (std::int64_t ray = 0; ray < rays; ++ray) {
    Vec3 point{};
    for (int i = 0; i < 3; ++i) point[i] = random.Between(low[i], high[i]);
    const std::vector<Crossing> crossings = FindCrossings(part.mesh, part.tree, axis, point);
    for (std::size_t i = 1; i < crossings.size(); ++i) {
      if (crossings[i - 1].winding < 0 || crossings[i].winding > 0) continue;
      const double expected = (crossings[i].at - crossings[i - 1].at) / spacing;
      for (auto left = static_cast<std::int64_t>(expected + random.Between(0, 1)); left > 0; --left) {
        point[axis] = random.Between(crossings[i - 1].at, crossings[i].at);
        add(point);
      }
    }
  }
}

std::string DescribePlace(Vec3 point) {
  return FormatNumber(point.x) + ", " + FormatNumber(point.y) + ", " + FormatNumber(point.z);
}

// Empty if the child encloses a proper solid.
std::string FindFault(const ChildShape& child, const StockPart& part) {
  if (child.type != ChildType::kMesh) return "";
  const auto place = [&](Vec3 point) {
    return " near the point " + DescribePlace(Inverse(child.linear) * (point - child.origin) + child.mesh->origin) +
           " in the mesh's own space; ";
  };
  if (const std::optional<Vec3> hole = FindOpenEdge(part.mesh)) {
    return "needs a closed mesh, but this one has a hole or a flipped triangle" + place(*hole) +
           "repair it, or use its hull";
  }
  if (const std::optional<Vec3> crossing = FindSelfIntersection(part.mesh, part.tree)) {
    return "needs a mesh that does not intersect itself, but this one does" + place(*crossing) +
           "join its shells with a boolean union, or make each a part of a compound";
  }
  return child.mesh->closed ? "" : "needs a mesh with a volume, but this one is flat; give it a thickness";
}

}  // namespace

std::vector<Vec3> Stock::Sample(int count, const std::function<double(Vec3)>& weight, Random& random) const {
  std::vector<Vec3> points;
  while (std::ssize(points) < count) {
    for (const StockPart& part : parts) {
      SamplePart(part, count / distribution.mass, random, [&](Vec3 point) {
        if (random.Between(0, 1) < weight(point)) points.push_back(point);
      });
    }
  }
  random.Shuffle(points);
  points.resize(count);
  return points;
}

bool Stock::MayReachInto(const Extents& box) const {
  const Aabb rounded = RoundOutwards(box.low, box.high);
  std::vector<int> faces;
  return std::ranges::any_of(parts, [&](const StockPart& part) {
    if (!Overlap(rounded, RoundOutwards(part.extents.low, part.extents.high))) return false;
    part.tree.Query(rounded, faces);
    return !faces.empty() || WindingNumber(part.mesh, part.tree, (box.low + box.high) / 2) > 0;
  });
}

Stock MakeStock(const Body& body, const Mat3& stretch, ShapeLibrary& library) {
  const FlatShape shape = Flatten(body, stretch, library);
  Stock stock = {.extents = ExtentsOf(shape.children[0])};
  for (std::size_t i = 0; i < shape.children.size() && stock.fault.empty(); ++i) {
    const ChildShape& child = shape.children[i];
    StockPart& part = stock.parts.emplace_back(StockPart{.mesh = SurfaceOf(child, kStockSides),
                                                         .surface = child.surface,
                                                         .is_convex = child.type != ChildType::kMesh,
                                                         .is_round = child.type < ChildType::kPolytope});
    part.tree = part.mesh.MakeTree();
    part.extents = ExtentsOf(part.mesh.points);
    const SurfaceSum sum = part.mesh.Integrate(child.origin);
    part.volume = sum.solid.measure;
    part.area = sum.shell.measure;
    part.density = shape.masses[i] / part.volume;
    stock.extents = {Min(stock.extents.low, part.extents.low), Max(stock.extents.high, part.extents.high)};
    stock.distribution = stock.distribution + Placed(sum.solid.ToDistribution(), kUnitMatrix, child.origin);
    stock.fault = FindFault(child, part);
  }
  stock.tolerance = kOnPlaneShare * Length(stock.extents.high - stock.extents.low);
  return stock;
}

}  // namespace tumble
