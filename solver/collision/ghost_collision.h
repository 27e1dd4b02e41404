// A ghost collision is a contact with an edge that is not really exposed, such as an internal edge of a mesh or the
// seam between two flush bodies. It would trip a body that slides over it. These functions detect and correct them.
#pragma once

#include "solver/collision/child_pair.h"

namespace tumble {

// Angular tolerances, as sines.
inline constexpr double kExactSine = 2e-4;  // For a direction that GJK solved for.
inline constexpr double kRoughSine = 0.05;  // For an estimated direction.

// The sine of the steepest angle at which the mesh rises along `direction` from the edge between two of its points, or
// from the point `first` if `second` is kNone. It is 0 if that edge or point sticks out in that direction.
double SteepestRise(const ChildShape& mesh, int first, int second, Vec3 direction);

// Whether the feature of one side's child that touches along `normal` sticks out of its mesh, to within `sine`.
// It is always true for a child that is not a triangle.
bool IsExposed(const ChildPair& pair, int side, Vec3 normal, double sine);

// Whether two children that touch at `point` are flush along some axis other than `normal`. The contact is then with a
// wall that is no higher than the floor, or with a slope that only a sliding body runs into, and should be dropped.
bool IsGhostCollision(const ChildPair& pair, Vec3 normal, Vec3 point);

// Internal edge correction, for a pair whose closest point is not exposed. A neighbouring triangle handles that point.
// This adds the manifolds on the triangle's own face and creases, which apply now or once the other child has slid on.
void CorrectInternalEdge(const ChildPair& pair, const Separation& nearest, ChildManifolds& manifolds);

}  // namespace tumble
