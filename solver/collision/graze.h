#pragma once

#include "solver/collision/child_pair.h"

namespace tumble {

// Whether two pieces that meet at `point` are level along some other axis than `normal`, and so meet in a sliver at
// most: a wall that is no higher than the floor, or a slope that only sliding runs into. It would trip them.
bool OnlyGrazes(const ChildPair& pair, Vec3 normal, Vec3 point);

}  // namespace tumble
