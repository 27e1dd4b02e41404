#pragma once

#include <optional>
#include <vector>

#include "solver/geometry/box_tree.h"
#include "solver/geometry/child_shape.h"

namespace tumble {

// Any shape but a lone box or sphere, at world scale and in its body's own frame.
struct CompoundShape {
  std::vector<ChildShape> children;
  BoxTree tree;                // Over the pieces, if there are several.
  Vec3 half;                   // Of a box about the body's origin that holds them.
  std::optional<Vec3> middle;  // Its centroid, if it is one piece and that is part of it. A ring has none.
  double max_extent;
  double thickness;
  bool convex;      // Whether it is one convex piece.
  bool off_centre;  // Whether rolling on a round piece may lift the centre of mass.
};

// `children` must not be empty.
CompoundShape MakeCompoundShape(std::vector<ChildShape> children);

}  // namespace tumble
