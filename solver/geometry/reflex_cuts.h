#pragma once

#include "solver/geometry/polyhedron.h"

namespace tumble {

// Cuts the solid until it has no reflex edge (Chazelle, 1984). Each cut adds two opposite faces, which cover one
// connected region of a cross section, so it leaves alone whatever else its plane passes through. Returns false, and
// leaves the solid unusable, if that fails or seems to need more than `max_pieces`.
bool CutReflexEdges(Polyhedron& solid, int max_pieces, WorkBudget& budget);

}  // namespace tumble
