#include "solver/collision/inner_edges.h"

#include <algorithm>

#include "solver/collision/face.h"
#include "solver/collision/graze.h"

namespace tumble {
namespace {

constexpr double kBehind = 1e-3;  // Sizes.

// A point that is deeper than the two overlap, as they stand or where they meet, is only behind the triangle.
double LeastGap(const ChildPair& pair, const Separation& nearest, Vec3 normal) {
  const double overlap = std::min({nearest.distance, pair.known_normal ? pair.Gap(*pair.known_normal) : 0.0, 0.0});
  return 2 * overlap - kBehind * pair.size() + std::max(Dot(pair.advanced, normal), 0.0);
}

// For what is over the face, or is about to come over it out of a valley.
void AddTouchOnFace(const ChildPair& pair, int side, const Separation& nearest, ChildManifolds& child_manifolds) {
  Vec3 normal = pair.SearchFromFace(side).guess;
  if (!pair.known_normal && Dot(normal, nearest.normal) < -0.5 && nearest.distance > -kBehind * pair.size())
    normal = -normal;
  if (!pair.IsExposedTo(1 - side, normal, kRoughSine)) return;
  const Vec3 outwards = ChildPair::Outwards(side, normal);
  Overhangs overhangs{};
  if (const double gap = pair.Gap(normal); gap > 0) {
    overhangs = RisesBeyond(*pair.wholes[side], pair.children[side], outwards);
    for (double& rise : overhangs) rise = rise > kExactSine && gap > nearest.distance * rise / 2 ? pair.margin() : 0;
  }
  AddPointsOver(Face(pair.children[side], outwards), side == 1, Face(pair.children[1 - side], -outwards), normal,
                pair.size(), overhangs, child_manifolds.points);
  if (child_manifolds.NewPoints().empty()) return;
  const double least = LeastGap(pair, nearest, normal);
  const bool grazes = OnlyGrazes(pair, normal, nearest.on_b);
  child_manifolds.DropNewPoints([&](const ManifoldPoint& point) { return grazes || point.gap < least; });
  pair.Close(normal, child_manifolds);
}

// A crease of a triangle, drawn out past the corner `from`. Or else a whole convex piece.
struct Ridge {
  ChildShape child;
  int from = kNone;
  int to = kNone;
};

struct Ridges {
  std::array<Ridge, 2> items;
  int count = 0;
};

// Those at the corner that is nearest to the other side.
Ridges RidgesOf(const ChildPair& pair, int side, Vec3 normal) {
  const ChildShape& child = pair.children[side];
  if (!pair.IsTriangle(side)) return {{Ridge{child}}, 1};
  const TriangleMesh::Triangle& points = child.mesh->triangles[child.triangle];
  const int top = LargestAxis(TransposeTimes(child.linear, ChildPair::Outwards(side, normal)));
  Ridges ridges;
  for (const int other : {(top + 1) % 3, (top + 2) % 3}) {
    if (!child.mesh->creases[child.triangle][other == (top + 1) % 3 ? top : other]) continue;
    const Vec3 edge = child.linear[top] - child.linear[other];
    const Vec3 half = edge * ((1 + pair.margin() / Length(edge)) / 2);
    const ChildShape line = {.type = ChildType::kCapsule,
                             .linear = {{Vec3{}, Vec3{}, half}},
                             .origin = child.origin + child.linear[other] + half,
                             .radius = child.radius};
    ridges.items[ridges.count++] = {line, points[top], points[other]};
  }
  return ridges;
}

// For an edge that is about to come onto a ridge out of a saddle, as one link of a chain lies in the next.
void AddTouchOnRidges(const ChildPair& pair, const std::array<const Ridge*, 2>& ridges, const Separation& nearest,
                      ChildManifolds& child_manifolds) {
  const Search search = {pair.known_normal.value_or(nearest.normal), true, pair.margin(), pair.size()};
  const Separation found = Separate(ridges[0]->child, ridges[1]->child, search);
  if (found.distance > pair.margin()) return;
  double rise = 0;
  for (const int side : {0, 1}) {
    const auto& [line, from, to] = *ridges[side];
    if (from == kNone) continue;
    const Vec3 outwards = ChildPair::Outwards(side, found.normal);
    const bool across = std::abs(Dot(Normalized(line.linear[2]), outwards)) <= kExactSine;
    if (!across || SteepestRise(*pair.wholes[side], from, to, outwards) > kExactSine) return;
    rise = std::max(rise, SteepestRise(*pair.wholes[side], from, kNone, outwards));
  }
  if (rise < kRoughSine ||
      found.distance < std::max(nearest.distance, 0.0) * rise / 2 + LeastGap(pair, nearest, found.normal))
    return;
  if (OnlyGrazes(pair, found.normal, found.on_b)) return;
  child_manifolds.points.push_back({found.on_b, found.distance});
  pair.Close(found.normal, child_manifolds);
}

}  // namespace

void AddTouchesPastInnerEdge(const ChildPair& pair, const Separation& nearest, ChildManifolds& child_manifolds) {
  for (const int side : {0, 1}) {
    if (pair.IsTriangle(side)) AddTouchOnFace(pair, side, nearest, child_manifolds);
  }
  const Ridges a = RidgesOf(pair, 0, nearest.normal);
  const Ridges b = RidgesOf(pair, 1, nearest.normal);
  for (const Ridge& on_a : std::span(a.items).first(a.count)) {
    for (const Ridge& on_b : std::span(b.items).first(b.count))
      AddTouchOnRidges(pair, {&on_a, &on_b}, nearest, child_manifolds);
  }
}

}  // namespace tumble
