// The *stock* is what a fracture cuts up: a body's shape, as closed surfaces of flat faces. It is in the *cutting
// frame*, which has the body's origin and rotation at the time that it starts to be simulated, but not its scale.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "solver/fracture/polygon_mesh.h"
#include "solver/fracture/random.h"
#include "solver/geometry/shape_library.h"

namespace tumble {

// One of the child shapes of a body.
struct StockPart {
  PolygonMesh mesh;
  BoxTree tree;
  Extents extents;
  double volume;
  double area;
  double density;  // kg/m³.
  int surface;     // As in ChildShape.
  bool is_convex;  // False for any mesh.
  bool is_round;
};

struct Stock {
  // Returns random points in the material, in random order. `weight` is their relative density, from 0 to 1.
  std::vector<Vec3> Sample(int count, const std::function<double(Vec3)>& weight, Random& random) const;

  // False only if the box is certain to be empty.
  bool MayReachInto(const Extents& box) const;

  std::vector<StockPart> parts;
  Extents extents;
  MassDistribution distribution;  // Its mass is the volume.
  double tolerance;               // A point this near to a plane lies on it. In metres.
  std::string fault;              // Why it cannot be cut, for the user. Empty if it can.
};

// `stretch` maps the body's local space to the cutting frame.
Stock MakeStock(const Body& body, const Mat3& stretch, ShapeLibrary& library);

}  // namespace tumble
