#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "solver/fracture/fragments.h"
#include "solver/geometry/placement.h"

namespace tumble {

// What becomes one body.
struct Piece {
  std::vector<Fragment> fragments;
  double mass;
  Vec3 centre;  // Of mass.
};

// A body that has been cut up. Everything is in its cutting frame; see stock.h.
struct CutBody {
  Mat3 axes;  // These two place the cutting frame in the world.
  Vec3 origin;
  Mat3 stretch;  // From the body's local space.
  Stock stock;
  std::vector<Boundary> cells;
  std::vector<Piece> pieces;  // Empty if the stock has a fault, or the cut was stopped.
};

// `body` must be valid, and have a fracture.
CutBody Cut(const Settings& settings, const Body& body, ShapeLibrary& library, const std::stop_token& stop);

}  // namespace tumble
