// A pattern divides space into convex *cells*. The stock's part of a cell becomes a piece, or several.
#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "solver/fracture/boundary.h"
#include "solver/fracture/stock.h"

namespace tumble {

// A fracture's settings, in the cutting frame.
struct PatternSettings {
  Pattern pattern;
  int pieces;
  int seed;
  std::optional<Vec3> focus;
  double focus_radius;
  std::optional<Vec3> grain;
  Vec3 up;
};

// Each cell is what its cut faces leave of this box. It has room for a render mesh that is larger than the stock.
inline Extents RoomAround(const Stock& stock) {
  const Vec3 room = (stock.extents.high - stock.extents.low) / 4;
  return {stock.extents.low - room, stock.extents.high + room};
}

// Each returns cells that do not overlap, and that together hold all of the stock, unless it is stopped.
std::vector<Boundary> MakeVoronoiCells(const Stock& stock, const PatternSettings& settings,
                                       const std::stop_token& stop);
std::vector<Boundary> MakeGlassCells(const Stock& stock, const PatternSettings& settings);
std::vector<Boundary> MakeBrickCells(const Stock& stock, const PatternSettings& settings);

}  // namespace tumble
