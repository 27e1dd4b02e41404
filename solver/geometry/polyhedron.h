// A half-edge boundary representation, for convex decomposition. A face is a plane and the half-edges that name it. It
// may be concave, have holes or be in several parts, so nothing ever needs to be triangulated.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "solver/math/lists.h"
#include "solver/math/vec3.h"

namespace tumble {

// Bounds the cost of a search by counting its steps, as a clock would make the result vary. A step is about 1 ns.
struct WorkBudget {
  // Returns whether any work is left.
  bool Spend(std::int64_t steps) { return (left -= steps) > 0; }

  std::int64_t left;
};

struct FacePlane {
  double HeightOf(Vec3 point) const { return Dot(normal, point) - offset; }

  Vec3 normal;  // Out of the solid.
  double offset;
};

// Seen from outside, its face is on its left.
struct HalfEdge {
  int from;
  int to;
  int face;
  int twin = kNone;  // Runs the other way, in the face on the other side of the same wedge of solid.
  int next = kNone;  // Follows it around its face.
};

// A measure in (0, kFullTurn] that grows with the anticlockwise angle about `axis`. All three are unit vectors. Equal
// directions are a full turn apart, because faces that coincide have no solid between them.
double TurnBetween(Vec3 from, Vec3 to, Vec3 axis);
inline constexpr double kFullTurn = 4;

struct Polyhedron {
  Vec3 DirectionOf(const HalfEdge& edge) const { return NormalizedOr(points[edge.to] - points[edge.from], {}); }
  Vec3 NormalOf(int edge) const { return planes[edges[edge].face].normal; }

  // Sets `twin` for the chosen half-edges, which must include all that join the same two points. Where solids touch
  // along an edge, each keeps its own faces. Returns those that have no twin, or all if work runs out.
  std::vector<int> LinkTwins(std::span<const int> chosen, WorkBudget& budget);

  // Sets `next` for those of `loops` that end at a point marked in `at`, or for all if `at` is empty. Returns whether
  // they form closed loops.
  bool LinkCorners(std::span<HalfEdge> loops, const std::vector<bool>& at, WorkBudget& budget) const;

  // Splits the chosen half-edges wherever the end of one lies on another. The links are not kept up.
  void SplitAtTJunctions(std::span<const int> chosen, WorkBudget& budget);

  // Computes `planes` and all links from half-edges that have none, and merges coplanar neighbours into one face.
  // Returns whether the surface is closed.
  bool Connect(WorkBudget& budget);

  double tolerance;  // A point this near to a plane lies on it.
  std::vector<Vec3> points;
  std::vector<FacePlane> planes;
  std::vector<HalfEdge> edges;
};

}  // namespace tumble
