#include "solver/geometry/polyhedron.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tumble {
namespace {

// Of the half-edges in `group`, the first that is met by turning about `edge` through the solid.
int RadialNeighbour(const Polyhedron& solid, int edge, std::span<const int> group) {
  const Vec3 axis = -solid.DirectionOf(solid.edges[edge]);
  std::pair best = {2 * kFullTurn, kNone};
  for (const int other : group) {
    if (solid.edges[other].from != solid.edges[edge].to) continue;
    best = std::min(best, {TurnBetween(solid.NormalOf(edge), -solid.NormalOf(other), axis), other});
  }
  return best.second;
}

// Floods outwards from the largest faces. Each plane is refitted as it grows, because rounding tilts a small face.
void MergeCoplanarFaces(Polyhedron& solid, std::span<const Vec3> areas) {
  std::vector<Lists::Entry> entries;
  entries.reserve(solid.edges.size());
  for (const HalfEdge& edge : solid.edges) entries.emplace_back(edge.face, entries.size());
  const Lists edges_of(static_cast<int>(areas.size()), entries);
  std::vector<int> seeds = IndicesBelow(areas.size());
  std::ranges::stable_sort(seeds, {}, [&](int face) { return -LengthSquared(areas[face]); });

  std::vector<int> merged(areas.size(), kNone);
  std::vector<FacePlane> planes;
  std::vector<int> waiting;
  for (const int seed : seeds) {
    if (merged[seed] != kNone || edges_of[seed].empty()) continue;
    FacePlane& plane = planes.emplace_back(solid.planes[seed]);
    const auto on_plane = [&](int edge) {
      return std::abs(plane.HeightOf(solid.points[solid.edges[edge].from])) <= solid.tolerance;
    };
    Vec3 area{};
    Vec3 moment{};
    double weight = 0;
    waiting = {seed};
    for (std::size_t i = 0; i < waiting.size(); ++i) {
      const int face = waiting[i];
      if (merged[face] != kNone) continue;
      const HalfEdge& first = solid.edges[edges_of[face][0]];
      // A sliver may face either way.
      const double sliver = solid.tolerance * Length(solid.points[first.to] - solid.points[first.from]);
      if (i > 0 && (Dot(areas[face], plane.normal) < -sliver || !std::ranges::all_of(edges_of[face], on_plane))) {
        continue;
      }
      merged[face] = static_cast<int>(planes.size()) - 1;
      area += areas[face];
      moment += solid.points[first.from] * Length(areas[face]);
      weight += Length(areas[face]);
      plane.normal = NormalizedOr(area, plane.normal);
      if (weight > 0) plane.offset = Dot(plane.normal, moment) / weight;
      for (const int edge : edges_of[face]) waiting.push_back(solid.edges[solid.edges[edge].twin].face);
    }
  }
  for (HalfEdge& edge : solid.edges) edge.face = merged[edge.face];
  solid.planes = std::move(planes);
}

void RemoveEdgesInsideFaces(std::vector<HalfEdge>& edges) {
  std::vector<int> numbers(edges.size(), kNone);
  std::vector<HalfEdge> kept;
  for (const HalfEdge& edge : edges) {
    if (edge.face == edges[edge.twin].face) continue;
    numbers[edges[edge.twin].twin] = static_cast<int>(kept.size());
    kept.push_back(edge);
  }
  for (HalfEdge& edge : kept) edge.twin = numbers[edge.twin];
  edges = std::move(kept);
}

}  // namespace

double TurnBetween(Vec3 from, Vec3 to, Vec3 axis) {
  constexpr double kEqualSine = 1e-3;
  const double sine = Dot(Cross(from, to), axis);
  const double cosine = Dot(from, to);
  if (cosine > 0 && std::abs(sine) < kEqualSine) return kFullTurn;
  return sine > 0 ? 1 - cosine : 3 + cosine;
}

std::vector<int> Polyhedron::LinkTwins(std::span<const int> chosen, WorkBudget& budget) {
  const auto ends = [&](int edge) { return std::pair<int, int>(std::minmax(edges[edge].from, edges[edge].to)); };
  std::vector<int> order(chosen.begin(), chosen.end());
  std::ranges::stable_sort(order, {}, ends);
  for (auto first = order.begin(); first != order.end();) {
    const std::span group(first, std::find_if(first, order.end(), [&](int e) { return ends(e) != ends(*first); }));
    const bool manifold = group.size() == 2 && edges[group[0]].from == edges[group[1]].to;
    if (!manifold && !budget.Spend(5 * std::ssize(group) * std::ssize(group))) return order;
    for (const int edge : group) {
      edges[edge].twin = manifold ? group[0] + group[1] - edge : RadialNeighbour(*this, edge, group);
    }
    first += std::ssize(group);
  }
  std::erase_if(order, [&](int edge) { return edges[edge].twin != kNone && edges[edges[edge].twin].twin == edge; });
  return order;
}

bool Polyhedron::LinkCorners(std::span<HalfEdge> loops, const std::vector<bool>& at, WorkBudget& budget) const {
  using End = std::tuple<int, int, int>;  // Point, face, half-edge.
  std::vector<End> arriving;
  std::vector<End> leaving;
  for (int i = 0; i < std::ssize(loops); ++i) {
    if (at.empty() || at[loops[i].to]) arriving.emplace_back(loops[i].to, loops[i].face, i);
    if (at.empty() || at[loops[i].from]) leaving.emplace_back(loops[i].from, loops[i].face, i);
  }
  std::ranges::sort(arriving);
  std::ranges::sort(leaving);
  const auto corner = [](const End& end) { return std::pair(std::get<0>(end), std::get<1>(end)); };
  if (!std::ranges::equal(arriving, leaving, {}, corner, corner)) return false;
  for (std::size_t first = 0, last = 0; first < leaving.size(); ++first) {
    while (last < leaving.size() && corner(leaving[last]) == corner(leaving[first])) ++last;
    HalfEdge& edge = loops[std::get<2>(arriving[first])];
    // Where a face touches itself, the sharpest turn to the left stays in the same part of it.
    const auto turn = [&](const End& end) {
      return TurnBetween(DirectionOf(loops[std::get<2>(end)]), -DirectionOf(edge), planes[edge.face].normal);
    };
    const std::span choices = std::span(leaving).subspan(first, last - first);
    if (!budget.Spend(60 * std::ssize(choices))) return false;
    std::swap(choices[0], *std::ranges::min_element(choices, {}, turn));
    edge.next = std::get<2>(choices[0]);
  }
  return true;
}

void Polyhedron::SplitAtTJunctions(std::span<const int> chosen, WorkBudget& budget) {
  constexpr Vec3 kSweep = {0.5377, 0.3188, 0.7806};  // Unlikely to be perpendicular to an edge.
  const auto key = [&](int point) { return std::pair(Dot(points[point], kSweep), point); };
  std::vector<std::pair<double, int>> ends;
  for (const int edge : chosen) ends.push_back(key(edges[edge].from));
  std::ranges::sort(ends);
  ends.erase(std::ranges::unique(ends).begin(), ends.end());
  for (const int edge : chosen) {
    const HalfEdge whole = edges[edge];
    const auto [low, high] = std::minmax({key(whole.from), key(whole.to)});
    std::vector between(std::ranges::upper_bound(ends, low), std::ranges::lower_bound(ends, high));
    if (!budget.Spend(100 + 5 * std::ssize(between))) return;
    if (low.second == whole.from) std::ranges::reverse(between);
    const Vec3 direction = DirectionOf(whole);
    for (const auto& [position, point] : between) {
      const Vec3 offset = points[point] - points[whole.from];
      if (LengthSquared(Cross(offset, direction)) > Square(tolerance)) continue;
      if (Dot(offset, points[whole.to] - points[point]) <= 0) continue;
      const int to = std::exchange(edges[edge].to, point);
      edges.push_back({point, to, whole.face});
    }
  }
}

bool Polyhedron::Connect(WorkBudget& budget) {
  TUMBLE_ASSERT(!edges.empty() && planes.empty());
  std::vector<Vec3> areas(std::ranges::max(edges, {}, &HalfEdge::face).face + 1);
  for (const HalfEdge& edge : edges) areas[edge.face] += Cross(points[edge.from], points[edge.to] - points[edge.from]);
  planes.reserve(areas.size());
  for (const Vec3& area : areas) planes.push_back({NormalizedOr(area, {0, 0, 1}), 0});
  for (const HalfEdge& edge : edges) planes[edge.face].offset = Dot(planes[edge.face].normal, points[edge.from]);

  // A closed mesh has T-junctions where its degenerate triangles were removed.
  if (const std::vector<int> open = LinkTwins(IndicesBelow(edges.size()), budget); !open.empty()) {
    if (!budget.Spend(100 * std::ssize(edges))) return false;
    SplitAtTJunctions(open, budget);
    if (!LinkTwins(IndicesBelow(edges.size()), budget).empty()) return false;
  }
  MergeCoplanarFaces(*this, areas);
  RemoveEdgesInsideFaces(edges);
  return !edges.empty() && LinkCorners(edges, {}, budget);
}

}  // namespace tumble
