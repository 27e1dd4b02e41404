#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "solver/fracture/boundary.h"
#include "solver/fracture/stock.h"

namespace tumble {

// A connected solid that one cell holds of one part of the stock.
struct Fragment {
  int cell;
  int part;
  PolygonMesh mesh;               // Closed, and all triangles.
  std::vector<Vec3> cut_normals;  // For each triangle: the normal of its crack, or 0 if it was on the outside.
  bool is_convex;
  double volume;
  double area;
  Vec3 centre;
};

// In order of cell. Incomplete if it is stopped.
std::vector<Fragment> CutIntoFragments(const Stock& stock, std::span<const Boundary> cells,
                                       const std::stop_token& stop);

// The faces of a mesh that may reach into a cell, in ascending order.
std::vector<int> FindFacesIn(const Boundary& cell, const PolygonMesh& mesh, const BoxTree& tree);

}  // namespace tumble
