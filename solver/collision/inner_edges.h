#pragma once

#include "solver/collision/child_pair.h"

namespace tumble {

// For a pair whose nearest point is on an edge or a corner that does not stick out of its mesh. A neighbour is nearer
// there. Adds the touches that are still the triangle's own, now or once the other piece has slid on.
void AddTouchesPastInnerEdge(const ChildPair& pair, const Separation& nearest, ChildManifolds& child_manifolds);

}  // namespace tumble
