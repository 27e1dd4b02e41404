#pragma once

#include "solver/collision/separation.h"
#include "solver/collision/touch.h"

namespace tumble {

// A convex piece, and the piece of its collider that it is or is a triangle of.
struct Convex {
  const Piece& piece;
  const Piece& whole;
};

// Adds the touch of two convex pieces, if they have one, as they follow the encounter's approach. Returns an axis that
// separates them as they stand.
Separation CollidePieces(const FormEncounter& encounter, const Convex& a, const Convex& b, Touches& touches);

}  // namespace tumble
