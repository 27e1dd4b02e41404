#pragma once

#include <vector>

#include "solver/collision/broad_phase.h"
#include "solver/dynamics/body/bodies.h"

namespace tumble {

// A point at which one body touches another, in world space.
struct Touch {
  int body;
  Vec3 point;
  Vec3 normal;  // The direction in which the other body pushes this one.
  double gap;   // Metres.
};

// Appends the points at which `other` is within `margin` metres of `body`. It keeps no state, and so serves the members
// of clusters, which have no contacts of their own with what they touch.
void FindTouches(const Bodies& bodies, const Layers& layers, int body, int other, double margin,
                 std::vector<Touch>& touches);

// The members of anchored clusters that may be within `margin` metres of a keyed body.
std::vector<int> FindAnchoredNear(const Bodies& bodies, const BroadPhase& pairs, int keyed, double margin);

}  // namespace tumble
