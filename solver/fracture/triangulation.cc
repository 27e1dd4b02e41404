// A constrained Delaunay triangulation by gift wrapping. It works on the edges as they are, and so needs no loops, and
// no special case for holes.
#include "solver/fracture/triangulation.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

class Front {
 public:
  Front(const Boundary& solid, int face, double tolerance)
      : points_(solid.points),
        normal_(solid.faces[face].plane.normal),
        tolerance_(tolerance),
        edges_(solid.EdgesOf(face).begin(), solid.EdgesOf(face).end()) {}

  void Fill(PolygonMesh& mesh) {
    // A proper face needs fewer triangles than this. Beyond it, each step must shorten the front.
    for (std::ptrdiff_t searches = 2 * std::ssize(edges_); !edges_.empty(); --searches) {
      const auto [a, b] = edges_.back();
      edges_.pop_back();
      int apex = searches > 0 && edges_.size() > 2 ? FindApex(a, b) : kNone;
      if (apex == kNone) apex = std::ranges::find(edges_, b, &DirectedEdge::from)->to;
      if (apex == a) {
        Advance(a, b);
        continue;
      }
      mesh.AddFace(std::array{a, b, apex});
      Advance(a, apex);
      Advance(apex, b);
    }
  }

 private:
  double Side(Vec3 from, Vec3 to, Vec3 point) const { return Dot(Cross(to - from, point - from), normal_); }

  bool IsVisible(Vec3 eye, int point) const {
    const Vec3 target = points_[point];
    return std::ranges::none_of(edges_, [&](const DirectedEdge& edge) {
      const Vec3 from = points_[edge.from];
      const Vec3 to = points_[edge.to];
      return edge.from != point && edge.to != point && Side(eye, target, from) * Side(eye, target, to) <= 0 &&
             Side(from, to, eye) * Side(from, to, target) < 0;
    });
  }

  // Of the visible points to the left of the edge, the one from which it looks widest.
  int FindApex(int a, int b) {
    const double min_side = tolerance_ * Length(points_[b] - points_[a]);
    candidates_.clear();
    for (const DirectedEdge& edge : edges_) {
      const Vec3 point = points_[edge.to];
      const double side = Side(points_[a], points_[b], point);
      if (side > min_side) candidates_.emplace_back(Dot(points_[a] - point, points_[b] - point) / side, edge.to);
    }
    while (!candidates_.empty()) {
      const auto best = std::ranges::min_element(candidates_);
      if (IsVisible((points_[a] + points_[b]) / 2, best->second)) return best->second;
      candidates_.erase(best);
    }
    return kNone;
  }

  // Adds an edge to the front, or cancels its opposite.
  void Advance(int from, int to) {
    const auto opposite =
        std::ranges::find_if(edges_, [&](const DirectedEdge& edge) { return edge.from == to && edge.to == from; });
    if (opposite == edges_.end()) return edges_.push_back({from, to});
    edges_.erase(opposite);
  }

  std::span<const Vec3> points_;
  Vec3 normal_;
  double tolerance_;
  std::vector<DirectedEdge> edges_;                 // They bound what is not yet covered.
  std::vector<std::pair<double, int>> candidates_;  // The cotangent of the angle at a point, and the point.
};

}  // namespace

void Triangulate(const Boundary& solid, int face, double tolerance, PolygonMesh& mesh) {
  Front(solid, face, tolerance).Fill(mesh);
}

}  // namespace tumble
