#include "solver/geometry/reflex_cuts.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

namespace tumble {
namespace {

constexpr double kReflexSine = 1e-4;    // A smaller fold is put down to rounding.
constexpr double kBluntCosine = 0.97;   // About 14°. A sharper edge may belong to a sliver.
constexpr double kKnifeCosine = 0.998;  // About 4°. A sharper edge is a last resort.

// Whether two faces fold inwards at an edge, which runs along `direction` in the first.
bool FoldsInwards(Vec3 first, Vec3 second, Vec3 direction) {
  return Dot(Cross(first, second), direction) < -kReflexSine;
}

class ReflexCutter {
 public:
  ReflexCutter(Polyhedron& solid, WorkBudget& budget) : solid_(solid), budget_(budget) {}

  // Each round plans a cut for every reflex edge, and then makes the best first. A cut that an earlier one has spoilt
  // is left for the next round.
  bool Run(int max_pieces) {
    for (int made = 0; made <= 2 * max_pieces;) {
      std::vector<Cut> cuts;
      planned_.assign(solid_.edges.size(), false);
      bool convex = true;
      for (int edge = 0; edge < std::ssize(solid_.edges); ++edge) {
        if (edge > solid_.edges[edge].twin || planned_[edge] || !IsReflex(edge)) continue;
        convex = false;
        if (const std::optional<Cut> cut = Plan(edge)) cuts.push_back(*cut);
        if (budget_.left <= 0 || std::ssize(cuts) > max_pieces) return false;
      }
      if (cuts.empty() || !budget_.Spend(10 * std::ssize(solid_.edges))) return convex;
      std::ranges::stable_sort(cuts, {}, &Cut::Rank);
      for (const Cut& cut : cuts) {
        if (!Retrace(cut)) continue;
        if (!Apply(cut.plane)) return false;
        ++made;
      }
    }
    return false;
  }

 private:
  struct Cut {
    // The lowest is the best.
    std::tuple<bool, int, double, double> Rank() const {
      return {sharpness > kKnifeCosine, (sharpness > kBluntCosine ? 1 : 0) - gain, sharpness, cost};
    }

    int edge;  // Seen from above the plane, the cut is to the left of this reflex half-edge.
    FacePlane plane;
    int gain = 0;                     // How many fewer reflex edges it leaves.
    double cost = 0;                  // Its area, with a surcharge if it splits edges.
    double sharpness = kBluntCosine;  // The cosine of the sharpest edge that it leaves.
    std::vector<int> resolved;
  };

  // Where the line in which the plane meets a face enters or leaves that face.
  struct Crossing {
    auto operator<=>(const Crossing&) const = default;

    int face;
    bool leaves;
    double position;
    int point;
  };

  // A half-edge of the section, which either follows a half-edge of the solid or crosses one of its faces.
  struct Segment {
    int edge = kNone;
    int face = kNone;
    int loop = kNone;
    bool chosen = false;
  };

  bool IsReflex(int edge) const {
    const HalfEdge& half = solid_.edges[edge];
    return FoldsInwards(solid_.NormalOf(edge), solid_.NormalOf(half.twin), solid_.DirectionOf(half));
  }

  // Whether a cut to the left of the edge leaves it convex on both sides.
  bool Resolves(int edge, Vec3 normal) const {
    const Vec3 direction = solid_.DirectionOf(solid_.edges[edge]);
    return !FoldsInwards(solid_.NormalOf(edge), -normal, direction) &&
           !FoldsInwards(normal, solid_.NormalOf(solid_.edges[edge].twin), direction);
  }

  // The normals of the planes to try: those of the edge's faces, those through the nearest coplanar edges, which follow
  // edge loops and join notches in pairs, and the bisector.
  std::vector<Vec3> CandidatesFor(int edge) const {
    const HalfEdge& half = solid_.edges[edge];
    const Vec3 start = solid_.points[half.from];
    const Vec3 along = solid_.points[half.to] - start;
    const Vec3 direction = solid_.DirectionOf(half);
    const Vec3 left = solid_.NormalOf(edge);
    const Vec3 right = solid_.NormalOf(half.twin);
    std::vector<std::tuple<double, int, Vec3>> coplanar;
    for (const HalfEdge& other : solid_.edges) {
      if (other.from > other.to) continue;
      const Vec3 a = solid_.points[other.from] - start;
      const Vec3 b = solid_.points[other.to] - start;
      if (std::max(Dot(a + b, left), Dot(a + b, right)) > solid_.tolerance) continue;
      const Vec3 normal = Cross(direction, a + b);
      const double limit = Square(solid_.tolerance);
      if (LengthSquared(normal) < 100 * limit || Square(Dot(normal, a)) > limit * LengthSquared(normal)) continue;
      coplanar.emplace_back(LengthSquared(a + b - along), other.twin, normal);
    }
    budget_.Spend(5 * std::ssize(solid_.edges) + 20 * std::ssize(coplanar));

    std::vector<Vec3> normals = {-left, right};
    const auto is_new = [&](Vec3 normal) {
      const auto same = [&](Vec3 tried) { return LengthSquared(tried - normal) < Square(kReflexSine); };
      return std::ranges::none_of(normals, same) && Resolves(edge, normal);
    };
    for (const bool reflex : {true, true, false}) {
      double nearest = HUGE_VAL;
      Vec3 best{};
      for (const auto& [distance, other, normal] : coplanar) {
        if (distance >= nearest || IsReflex(other) != reflex || !is_new(Normalized(normal))) continue;
        nearest = distance;
        best = Normalized(normal);
      }
      if (nearest < HUGE_VAL) normals.push_back(best);
    }
    if (const Vec3 bisector = Normalized(right - left); is_new(bisector)) normals.push_back(bisector);
    return normals;
  }

  std::optional<Cut> Plan(int edge) {
    std::optional<Cut> best;
    for (const Vec3& normal : CandidatesFor(edge)) {
      std::optional<Cut> cut = Trace(edge, {normal, Dot(normal, solid_.points[solid_.edges[edge].from])});
      if (cut && (!best || cut->Rank() < best->Rank())) best = std::move(cut);
    }
    if (!best) return best;
    for (const int resolved : best->resolved) planned_[resolved] = planned_[solid_.edges[resolved].twin] = true;
    return best;
  }

  // Adds a point to the section, unless it is there already. `number` remembers where.
  int SectionPoint(int& number, Vec3 position, int point, int edge) {
    if (number < std::ssize(sources_) && sources_[number] == std::pair(point, edge)) return number;
    section_.points.push_back(position);
    sources_.emplace_back(point, edge);
    return number = static_cast<int>(sources_.size()) - 1;
  }

  int SectionPoint(int point) { return SectionPoint(number_of_point_[point], solid_.points[point], point, kNone); }

  // Records what a half-edge that ends on the plane, or passes through it, adds to the section.
  void Meet(int edge, const FacePlane& plane) {
    const HalfEdge& half = solid_.edges[edge];
    const Vec3 normal = solid_.NormalOf(edge);
    const auto cross = [&](bool leaves, int point) {
      crossings_.push_back({half.face, leaves, Dot(Cross(plane.normal, normal), section_.points[point]), point});
    };
    const int before = sides_[half.from];
    if (sides_[half.to] != 0) {
      const Vec3 a = solid_.points[half.from];
      const Vec3 b = solid_.points[half.to];
      const Vec3 position = a + (b - a) * (plane.HeightOf(a) / (plane.HeightOf(a) - plane.HeightOf(b)));
      const int lower = std::min(edge, half.twin);
      return cross(before < 0, SectionPoint(number_of_edge_[lower], position, kNone, lower));
    }
    // Whether each direction of the line is strictly inside the corner (O'Rourke, 1998, section 1.6).
    const Vec3 direction = solid_.DirectionOf(half);
    const int after = sides_[solid_.edges[half.next].to];
    const bool concave = TurnBetween(solid_.DirectionOf(solid_.edges[half.next]), -direction, normal) > kFullTurn / 2;
    if (concave ? before > 0 || after < 0 : before > 0 && after < 0) cross(false, SectionPoint(half.to));
    if (concave ? before < 0 || after > 0 : before < 0 && after > 0) cross(true, SectionPoint(half.to));
    if (before != 0) return;
    // An edge in the plane bounds the section if the plane to its left is strictly inside the solid.
    const Vec3 far = -solid_.NormalOf(half.twin);
    if (TurnBetween(normal, plane.normal, -direction) < TurnBetween(normal, far, -direction) &&
        TurnBetween(plane.normal, far, -direction) < kFullTurn) {
      section_.edges.push_back({SectionPoint(half.from), SectionPoint(half.to), 0});
      segments_.push_back({.edge = edge});
    }
  }

  // Finds the outline of the solid's interior in the plane. Returns false if rounding has left it open.
  bool FindSection(const FacePlane& plane) {
    section_.planes = {plane};
    section_.points.clear();
    section_.edges.clear();
    sources_.clear();
    segments_.clear();
    crossings_.clear();
    number_of_point_.resize(solid_.points.size());
    number_of_edge_.resize(solid_.edges.size());
    sides_.resize(solid_.points.size());
    std::ranges::transform(solid_.points, sides_.begin(), [plane, tolerance = solid_.tolerance](Vec3 point) {
      return static_cast<int>(plane.HeightOf(point) > tolerance) - static_cast<int>(plane.HeightOf(point) < -tolerance);
    });
    for (int edge = 0; const HalfEdge& half : solid_.edges) {
      if (sides_[half.to] == 0 || sides_[half.to] == -sides_[half.from]) {
        Meet(edge, plane);
        budget_.Spend(100);
      }
      ++edge;
    }
    if (!budget_.Spend(1000 + 2 * std::ssize(solid_.edges))) return false;
    // Entries and exits are sorted apart, so their order does not matter where the two sides of a cut coincide.
    std::ranges::sort(crossings_);
    for (auto first = crossings_.begin(); first != crossings_.end();) {
      const auto last = std::find_if(first, crossings_.end(), [&](const Crossing& c) { return c.face != first->face; });
      const auto count = (last - first) / 2;
      if (2 * std::count_if(first, last, [](const Crossing& c) { return c.leaves; }) != last - first) return false;
      for (int i = 0; i < count; ++i) {
        if (first[i].position >= first[count + i].position) return false;
        section_.edges.push_back({first[i].point, first[count + i].point, 0});
        segments_.push_back({.face = first->face});
      }
      first = last;
    }
    return section_.LinkCorners(section_.edges, {}, budget_);
  }

  // The smallest anticlockwise loop around the solid that is beside a segment of a hole.
  int LoopAround(const HalfEdge& hole, std::span<const double> areas) {
    const Vec3 x = section_.DirectionOf(hole);
    const Vec3 y = Cross(section_.planes[0].normal, x);
    const Vec3 probe = (section_.points[hole.from] + section_.points[hole.to]) / 2 + y * (2 * solid_.tolerance);
    std::vector<bool> inside(areas.size());
    for (int i = 0; i < std::ssize(segments_); ++i) {
      const Vec3 a = section_.points[section_.edges[i].from] - probe;
      const Vec3 b = section_.points[section_.edges[i].to] - probe;
      const bool rises = Dot(b, y) > 0;
      if ((Dot(a, y) > 0) != rises && (Dot(Cross(a, b), Cross(x, y)) > 0) == rises) inside[segments_[i].loop].flip();
    }
    budget_.Spend(5 * std::ssize(segments_));
    int best = kNone;
    for (int loop = 0; loop < std::ssize(areas); ++loop) {
      if (inside[loop] && areas[loop] > 0 && (best == kNone || areas[loop] < areas[best])) best = loop;
    }
    return best;
  }

  // Marks the segments of the region that `edge` bounds, holes included. Returns its area, or 0 if there is none.
  double ChooseRegion(int edge) {
    const auto seed = std::ranges::find(segments_, edge, &Segment::edge);
    if (seed == segments_.end()) return 0;
    std::vector<double> areas;
    std::vector<int> firsts;
    for (int first = 0; first < std::ssize(segments_); ++first) {
      if (segments_[first].loop != kNone) continue;
      double& area = areas.emplace_back();
      for (int i = first; segments_[i].loop == kNone; i = section_.edges[i].next) {
        segments_[i].loop = static_cast<int>(firsts.size());
        const Vec3 a = section_.points[section_.edges[i].from];
        const Vec3 b = section_.points[section_.edges[i].to];
        // The second term makes a slit, which has no area, count as a hole.
        area += (Dot(Cross(a, b), section_.planes[0].normal) - solid_.tolerance * Length(b - a)) / 2;
      }
      firsts.push_back(first);
    }
    std::vector<int> regions(areas.size());
    for (int loop = 0; loop < std::ssize(areas); ++loop) {
      regions[loop] = areas[loop] > 0 ? loop : LoopAround(section_.edges[firsts[loop]], areas);
      if (budget_.left <= 0) return 0;
    }
    const int region = regions[seed->loop];
    for (Segment& segment : segments_) segment.chosen = regions[segment.loop] == region;
    double area = 0;
    for (int loop = 0; loop < std::ssize(areas); ++loop) area += regions[loop] == region ? areas[loop] : 0;
    return area;
  }

  // The cosine of the sharper of the two edges that a cut leaves along a segment.
  double SharpnessAt(const Segment& segment, Vec3 normal) const {
    if (segment.edge == kNone) return std::abs(Dot(normal, solid_.planes[segment.face].normal));
    const Vec3 direction = solid_.DirectionOf(solid_.edges[segment.edge]);
    const auto cosine = [&](Vec3 a, Vec3 b) { return FoldsInwards(a, b, direction) ? 0 : -Dot(a, b); };
    return std::max(cosine(solid_.NormalOf(segment.edge), -normal),
                    cosine(normal, solid_.NormalOf(solid_.edges[segment.edge].twin)));
  }

  // Finds and rates a cut, which Apply() can then make.
  std::optional<Cut> Trace(int edge, const FacePlane& plane) {
    constexpr double kSplitCost = 1.25;  // Mild, so that an L is cut into boxes and not mitred.
    if (!FindSection(plane)) return std::nullopt;
    Cut cut = {.edge = edge, .plane = plane, .cost = ChooseRegion(edge)};
    if (cut.cost <= 0) return std::nullopt;
    bool splits = false;
    for (int i = 0; i < std::ssize(segments_); ++i) {
      if (!segments_[i].chosen) continue;
      const int along = segments_[i].edge;
      if (along != kNone && IsReflex(along) && Resolves(along, plane.normal)) cut.resolved.push_back(along);
      cut.sharpness = std::max(cut.sharpness, SharpnessAt(segments_[i], plane.normal));
      const int split = sources_[section_.edges[i].from].second;
      if (split == kNone) continue;
      splits = true;
      if (IsReflex(split)) --cut.gain;
    }
    cut.gain += static_cast<int>(cut.resolved.size());
    if (splits) cut.cost *= kSplitCost;
    return cut;
  }

  // Traces a planned cut again. Returns whether it is still as good.
  bool Retrace(const Cut& cut) {
    const std::optional<Cut> now = IsReflex(cut.edge) ? Trace(cut.edge, cut.plane) : std::nullopt;
    return now && now->gain >= cut.gain && now->sharpness <= cut.sharpness;
  }

  // Returns the new point.
  int SplitEdge(int edge, Vec3 position) {
    std::vector<HalfEdge>& edges = solid_.edges;
    const int point = static_cast<int>(solid_.points.size());
    solid_.points.push_back(position);
    for (const auto& [half, twin] : {std::pair(edge, edges[edge].twin), std::pair(edges[edge].twin, edge)}) {
      edges.push_back({point, edges[half].to, edges[half].face, twin, edges[half].next});
      edges[half].to = point;
      edges[twin].twin = static_cast<int>(edges.size()) - 1;
    }
    return point;
  }

  bool Apply(const FacePlane& plane) {
    std::vector<HalfEdge>& edges = solid_.edges;
    const int cap = static_cast<int>(solid_.planes.size());
    solid_.planes.insert(solid_.planes.end(), {plane, {-plane.normal, -plane.offset}});
    for (int i = 0; i < std::ssize(segments_); ++i) {
      auto& [point, edge] = sources_[section_.edges[i].from];
      if (segments_[i].chosen && point == kNone) point = SplitEdge(edge, section_.points[section_.edges[i].from]);
    }
    std::vector<bool> on_cut(solid_.points.size());
    for (int i = 0; i < std::ssize(segments_); ++i) {
      if (!segments_[i].chosen) continue;
      const int a = sources_[section_.edges[i].from].first;
      const int b = sources_[section_.edges[i].to].first;
      on_cut[a] = true;
      edges.insert(edges.end(), {{a, b, cap}, {b, a, cap + 1}});
      if (const int face = segments_[i].face; face != kNone) edges.insert(edges.end(), {{a, b, face}, {b, a, face}});
    }
    std::vector<int> rim;
    for (int edge = 0; edge < std::ssize(edges); ++edge) {
      if (on_cut[edges[edge].from] && on_cut[edges[edge].to]) rim.push_back(edge);
    }
    budget_.Spend(5 * std::ssize(edges) + 200 * std::ssize(rim));
    return solid_.LinkTwins(rim, budget_).empty() && solid_.LinkCorners(edges, on_cut, budget_);
  }

  Polyhedron& solid_;
  WorkBudget& budget_;
  std::vector<bool> planned_;  // For each half-edge, whether a cut of this round resolves it.

  // The last cross section, as a polyhedron with one face.
  Polyhedron section_{};
  std::vector<Segment> segments_;             // For each of its half-edges.
  std::vector<std::pair<int, int>> sources_;  // For each of its points, the solid's point or else half-edge.
  std::vector<int> number_of_point_;          // The inverses of `sources_`, with stale entries.
  std::vector<int> number_of_edge_;
  std::vector<int> sides_;  // For each of the solid's points: 1 above the plane, -1 below it, and 0 on it.
  std::vector<Crossing> crossings_;
};

}  // namespace

bool CutReflexEdges(Polyhedron& solid, int max_pieces, WorkBudget& budget) {
  return ReflexCutter(solid, budget).Run(max_pieces);
}

}  // namespace tumble
