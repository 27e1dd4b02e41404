#pragma once

#include <optional>
#include <vector>

#include "solver/geometry/shape_library.h"
#include "tumble/scene.h"

namespace tumble {

// A body's shape as a flat list of pieces, and their mass.
struct FlatShape {
  std::vector<ChildShape> children;
  MassDistribution spread;
  int inexact = kNone;      // The first piece that cannot follow its placement: a stretched sphere or capsule.
  bool unfillable = false;  // Whether a density was given to a mesh that encloses nothing.
};

// `linear` is the body's placement, into whatever frame the pieces are wanted in.
FlatShape Flatten(const Body& body, const Mat3& linear, ShapeLibrary& library);

}  // namespace tumble
