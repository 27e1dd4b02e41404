// Clipping all of a large mesh for each cell would take their product in time. So the mesh is first clipped to a box
// around half of the cells, then to one around a quarter, and so on.
#include "solver/fracture/fragments.h"

#include <algorithm>
#include <utility>

#include "solver/fracture/triangulation.h"
#include "solver/math/union_find.h"

namespace tumble {
namespace {

constexpr std::size_t kFewEdges = 100;  // A solid with no more is not worth clipping to a box first.
constexpr double kConvexShare = 1e-7;   // Of a fragment's diagonal. A shallower dent is the rounding of 32-bit points.
constexpr double kBoxPadding = 1e4;     // In tolerances.

bool IsConvex(const PolygonMesh& mesh) {
  const auto [low, high] = ExtentsOf(mesh.points);
  const double tolerance = kConvexShare * Length(high - low);
  for (int face = 0; face < mesh.size(); ++face) {
    const Vec3 area = mesh.AreaOf(face);
    const Vec3 corner = mesh.points[mesh.CornersOf(face)[0]];
    // The second term keeps a sliver, whose normal means nothing, from deciding.
    const double limit = tolerance * (Length(area) + tolerance * Length(high - low));
    if (std::ranges::any_of(mesh.points, [&](Vec3 point) { return Dot(point - corner, area) > limit; })) return false;
  }
  return true;
}

class PartCutter {
 public:
  PartCutter(const Stock& stock, int part, std::span<const Boundary> cells, const std::stop_token& stop,
             std::vector<Fragment>& fragments)
      : part_(stock.parts[part]),
        part_index_(part),
        tolerance_(stock.tolerance),
        cells_(cells),
        stop_(stop),
        fragments_(fragments) {}

  void Cut(std::span<const int> near_cells) {
    std::vector<Job> jobs;
    for (const int cell : near_cells) {
      if (!stop_.stop_requested()) AddJob(cell, jobs);
    }
    if (!jobs.empty()) CutBlock(Boundary::Of(part_.mesh), jobs);
  }

 private:
  // A cell that the surface passes through, and a box around all that it holds.
  struct Job {
    int cell;
    Extents box;
  };

  bool IsInside(Vec3 point) const { return WindingNumber(part_.mesh, part_.tree, point) > 0; }

  // What a cell holds reaches no further than the faces in it, and its own corners that are inside.
  void AddJob(int index, std::vector<Job>& jobs) {
    const Boundary& cell = cells_[index];
    const std::vector<int> faces = FindFacesIn(cell, part_.mesh, part_.tree);
    if (faces.empty()) {
      if (IsInside(cell.points[0])) AddFragments(index, cell, true);
      return;
    }
    Extents box = part_.mesh.ExtentsOf(faces[0]);
    const auto include = [&](const Extents& more) { box = {Min(box.low, more.low), Max(box.high, more.high)}; };
    for (const int face : faces) include(part_.mesh.ExtentsOf(face));
    for (const Vec3& corner : cell.points) {
      if (Largest(Max(box.low - corner, corner - box.high)) > 0 && IsInside(corner)) include({corner, corner});
    }
    const auto [low, high] = ExtentsOf(cell.points);
    const Vec3 padding = Replicate(kBoxPadding * tolerance_);
    jobs.push_back({index, {Max(box.low, low) - padding, Min(box.high, high) + padding}});
  }

  void CutBlock(Boundary block, std::span<Job> jobs) {
    if (block.edges.size() <= kFewEdges || jobs.size() == 1) {
      for (const Job& job : jobs) CutCell(block, job.cell);
      return;
    }
    Extents box = jobs[0].box;
    for (const Job& job : jobs) box = {Min(box.low, job.box.low), Max(box.high, job.box.high)};
    for (int axis = 0; axis < 3; ++axis) {
      block.Clip({kUnitMatrix[axis], box.high[axis]}, tolerance_);
      block.Clip({-kUnitMatrix[axis], -box.low[axis]}, tolerance_);
    }
    const int axis = LargestAxis(box.high - box.low);
    std::ranges::stable_sort(jobs, {}, [axis](const Job& job) { return job.box.low[axis] + job.box.high[axis]; });
    CutBlock(block, jobs.first(jobs.size() / 2));
    CutBlock(std::move(block), jobs.subspan(jobs.size() / 2));
  }

  void CutCell(Boundary solid, int cell) {
    if (stop_.stop_requested()) return;
    for (const Boundary::Face& face : cells_[cell].faces) {
      if (face.is_cut) solid.Clip(face.plane, tolerance_);
    }
    if (!solid.points.empty()) AddFragments(cell, solid, part_.is_convex);
  }

  // Makes a fragment of each connected surface.
  void AddFragments(int cell, const Boundary& solid, bool is_convex) {
    PolygonMesh all = {.points = solid.points};
    std::vector<Vec3> cut_normals;
    for (int face = 0; face < std::ssize(solid.faces); ++face) {
      Triangulate(solid, face, tolerance_, all);
      cut_normals.resize(all.size(), solid.faces[face].is_cut ? solid.faces[face].plane.normal : Vec3{});
    }
    UnionFind shells(static_cast<int>(all.points.size()));
    for (std::size_t i = 0; i < all.corners.size(); ++i) shells.Unite(all.corners[i], all.corners[i / 3 * 3]);
    std::vector<Fragment> found;
    std::vector<int> fragment_of(all.points.size(), kNone);  // For each root.
    std::vector<int> numbers(all.points.size(), kNone);
    for (int face = 0; face < all.size(); ++face) {
      int& index = fragment_of[shells.Root(all.CornersOf(face)[0])];
      if (index == kNone) index = static_cast<int>(found.size());
      if (index == std::ssize(found)) found.push_back({cell, part_index_});
      PolygonMesh& mesh = found[index].mesh;
      std::array<int, 3> corners{};
      std::ranges::transform(all.CornersOf(face), corners.begin(), [&](int corner) {
        if (numbers[corner] != kNone) return numbers[corner];
        mesh.points.push_back(all.points[corner]);
        return numbers[corner] = static_cast<int>(mesh.points.size()) - 1;
      });
      mesh.AddFace(corners);
      found[index].cut_normals.push_back(cut_normals[face]);
    }
    std::ranges::for_each(found, Measure);
    FillCavities(found);
    for (Fragment& fragment : found) {
      if (fragment.volume <= 2 * tolerance_ * fragment.area) continue;
      fragment.is_convex = is_convex || IsConvex(fragment.mesh);
      fragments_.push_back(std::move(fragment));
    }
  }

  static void Measure(Fragment& fragment) {
    const SurfaceSum sum = fragment.mesh.Integrate(fragment.mesh.points[0]);
    fragment.volume = sum.solid.measure;
    fragment.area = sum.shell.measure;
    fragment.centre = fragment.mesh.points[0] + sum.solid.ToDistribution().centre;
  }

  // A surface that faces inwards is a cavity of the smallest solid around it.
  void FillCavities(std::vector<Fragment>& found) const {
    std::ranges::stable_sort(found, {}, &Fragment::volume);
    for (const Fragment& cavity : found) {
      if (cavity.volume >= -tolerance_ * cavity.area) break;
      const auto outer = std::ranges::find_if(found, [&](const Fragment& other) {
        return other.volume > 0 && WindingNumber(other.mesh, other.mesh.MakeTree(), cavity.mesh.points[0]) > 0;
      });
      if (outer == found.end()) continue;
      const int first = static_cast<int>(outer->mesh.points.size());
      outer->mesh.points.insert(outer->mesh.points.end(), cavity.mesh.points.begin(), cavity.mesh.points.end());
      outer->cut_normals.resize(outer->cut_normals.size() + cavity.cut_normals.size());
      for (int face = 0; face < cavity.mesh.size(); ++face) {
        const std::span<const int> corners = cavity.mesh.CornersOf(face);
        outer->mesh.AddFace(std::array{first + corners[0], first + corners[1], first + corners[2]});
      }
      Measure(*outer);
    }
  }

  const StockPart& part_;
  int part_index_;
  double tolerance_;
  std::span<const Boundary> cells_;
  const std::stop_token& stop_;
  std::vector<Fragment>& fragments_;
};

}  // namespace

std::vector<int> FindFacesIn(const Boundary& cell, const PolygonMesh& mesh, const BoxTree& tree) {
  const auto [low, high] = ExtentsOf(cell.points);
  const double slack = 1e-6 * Length(high - low);
  std::vector<int> faces;
  tree.Query(RoundOutwards(low - Replicate(slack), high + Replicate(slack)), faces);
  for (const Boundary::Face& side : cell.faces) {
    const auto is_outside = [&](int corner) { return side.plane.HeightOf(mesh.points[corner]) > slack; };
    std::erase_if(faces, [&](int face) { return std::ranges::all_of(mesh.CornersOf(face), is_outside); });
  }
  std::ranges::sort(faces);
  return faces;
}

std::vector<Fragment> CutIntoFragments(const Stock& stock, std::span<const Boundary> cells,
                                       const std::stop_token& stop) {
  std::vector<Aabb> boxes(cells.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    TUMBLE_ASSERT(!cells[i].points.empty());
    const auto [low, high] = ExtentsOf(cells[i].points);
    boxes[i] = RoundOutwards(low, high);
  }
  BoxTree tree;
  tree.Update(boxes, {});
  std::vector<Fragment> fragments;
  for (int part = 0; part < std::ssize(stock.parts); ++part) {
    std::vector<int> near;
    tree.Query(RoundOutwards(stock.parts[part].extents.low, stock.parts[part].extents.high), near);
    std::ranges::sort(near);
    PartCutter(stock, part, cells, stop, fragments).Cut(near);
  }
  std::ranges::stable_sort(fragments, {}, &Fragment::cell);
  return fragments;
}

}  // namespace tumble
