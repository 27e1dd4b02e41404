#include "solver/fracture/boundary.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

// Builds the part of a solid that is behind a plane. Its lists keep their memory from one cut to the next.
class Clipper {
 public:
  void Clip(Boundary& solid, const FacePlane& plane, double tolerance) {
    heights_.clear();
    double lowest = 0;
    double highest = 0;
    for (const Vec3& point : solid.points) {
      const double height = plane.HeightOf(point);
      heights_.push_back(std::abs(height) > tolerance ? height : 0);
      lowest = std::min(lowest, heights_.back());
      highest = std::max(highest, heights_.back());
    }
    if (lowest == 0) solid = {};
    if (lowest == 0 || highest == 0) return;

    numbers_.assign(solid.points.size(), kNone);
    last_cut_.assign(solid.points.size(), kNone);
    cuts_.clear();
    cap_.clear();
    kept_.points.clear();
    kept_.faces.clear();
    kept_.edges.clear();
    for (int face = 0; face < std::ssize(solid.faces); ++face) ClipFace(solid, face, plane.normal);
    AddCap(plane);
    solid = kept_;
  }

 private:
  // An edge that the plane cuts, in a list for its end behind the plane.
  struct Cut {
    int outer;
    int point;
    int previous;
  };

  int Keep(const Boundary& solid, int point) {
    if (numbers_[point] != kNone) return numbers_[point];
    kept_.points.push_back(solid.points[point]);
    return numbers_[point] = static_cast<int>(kept_.points.size()) - 1;
  }

  // What is kept of the end `point` of an edge whose `other` end is not in front of the plane.
  int EndAt(const Boundary& solid, int point, int other) {
    if (heights_[point] <= 0) return Keep(solid, point);
    for (int cut = last_cut_[other]; cut != kNone; cut = cuts_[cut].previous) {
      if (cuts_[cut].outer == point) return cuts_[cut].point;
    }
    const double fraction = heights_[other] / (heights_[other] - heights_[point]);
    cuts_.push_back({point, static_cast<int>(kept_.points.size()), last_cut_[other]});
    last_cut_[other] = static_cast<int>(cuts_.size()) - 1;
    kept_.points.push_back(solid.points[other] + (solid.points[point] - solid.points[other]) * fraction);
    return cuts_.back().point;
  }

  void ClipFace(const Boundary& solid, int face, Vec3 normal) {
    const std::span<const DirectedEdge> edges = solid.EdgesOf(face);
    const Vec3 face_normal = solid.faces[face].plane.normal;
    const Vec3 along = Cross(face_normal, normal);  // What is kept of the face lies to the left of this.
    const bool on_plane =
        std::ranges::all_of(edges, [&](const DirectedEdge& edge) { return heights_[edge.from] == 0; });
    if (on_plane && Dot(face_normal, normal) <= 0) return;
    const std::size_t start = kept_.edges.size();
    exits_.clear();
    entries_.clear();
    for (const auto [from, to] : edges) {
      const bool lies_on_plane = heights_[from] == 0 && heights_[to] == 0;
      const bool is_kept = lies_on_plane ? on_plane || Dot(solid.points[to] - solid.points[from], along) > 0
                                         : std::min(heights_[from], heights_[to]) < 0;
      if (!is_kept) continue;
      const DirectedEdge edge = {EndAt(solid, from, to), EndAt(solid, to, from)};
      kept_.edges.push_back(edge);
      if (lies_on_plane) cap_.push_back({edge.to, edge.from});
      if (heights_[from] >= 0) entries_.emplace_back(Dot(kept_.points[edge.from], along), edge.from);
      if (heights_[to] >= 0) exits_.emplace_back(Dot(kept_.points[edge.to], along), edge.to);
    }
    // Any pairing closes the face. In order along the line, the new edges also do not overlap.
    TUMBLE_ASSERT(exits_.size() == entries_.size());
    std::ranges::sort(exits_);
    std::ranges::sort(entries_);
    for (std::size_t i = 0; i < exits_.size(); ++i) {
      if (exits_[i].second == entries_[i].second) continue;
      kept_.edges.push_back({exits_[i].second, entries_[i].second});
      cap_.push_back({entries_[i].second, exits_[i].second});
    }
    if (kept_.edges.size() == start) return;
    kept_.faces.push_back({solid.faces[face].plane, solid.faces[face].is_cut, static_cast<int>(kept_.edges.size())});
  }

  // Opposite edges cancel, as where faces that were kept meet on the plane.
  void AddCap(const FacePlane& plane) {
    const auto ends = [](const DirectedEdge& edge) { return std::pair<int, int>(std::minmax(edge.from, edge.to)); };
    std::ranges::sort(cap_, {}, ends);
    const std::size_t start = kept_.edges.size();
    for (auto edge = cap_.begin(); edge != cap_.end();) {
      const auto [low, high] = ends(*edge);
      int count = 0;
      for (; edge != cap_.end() && ends(*edge) == std::pair(low, high); ++edge) count += edge->from == low ? 1 : -1;
      kept_.edges.insert(kept_.edges.end(), std::abs(count),
                         count > 0 ? DirectedEdge{low, high} : DirectedEdge{high, low});
    }
    if (kept_.edges.size() > start) kept_.faces.push_back({plane, true, static_cast<int>(kept_.edges.size())});
  }

  Boundary kept_;
  std::vector<double> heights_;  // These three have an entry for each of the solid's points.
  std::vector<int> numbers_;
  std::vector<int> last_cut_;
  std::vector<Cut> cuts_;
  std::vector<DirectedEdge> cap_;
  // Where a face's edges reach and leave the plane: a position along the line, and a point.
  std::vector<std::pair<double, int>> exits_;
  std::vector<std::pair<double, int>> entries_;
};

}  // namespace

Boundary Boundary::Of(const PolygonMesh& mesh) {
  Boundary solid = {.points = mesh.points};
  for (int face = 0; face < mesh.size(); ++face) {
    const std::span<const int> outline = mesh.CornersOf(face);
    for (int last = outline.back(); const int corner : outline)
      solid.edges.push_back({std::exchange(last, corner), corner});
    const Vec3 normal = NormalizedOr(mesh.AreaOf(face), {});
    solid.faces.push_back(
        {{normal, Dot(normal, mesh.points[outline[0]])}, false, static_cast<int>(solid.edges.size())});
  }
  return solid;
}

Boundary Boundary::OfBox(const Extents& box) {
  return Of(SurfaceOf({.type = ChildType::kPolytope,
                       .linear = Diagonal((box.high - box.low) / 2),
                       .origin = (box.high + box.low) / 2,
                       .polytope = &UnitCube()},
                      0));
}

void Boundary::Clip(const FacePlane& plane, double tolerance) {
  thread_local Clipper clipper;
  clipper.Clip(*this, plane, tolerance);
}

}  // namespace tumble
