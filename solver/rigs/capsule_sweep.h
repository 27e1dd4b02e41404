// The narrow phase of bones: one moving capsule against one convex shape that is still.
#pragma once

#include <optional>
#include <vector>

#include "solver/collision/manifold.h"
#include "solver/collision/separation.h"

namespace tumble {

// The core of a capsule.
struct Segment {
  Vec3 start;
  Vec3 end;

  Vec3 At(double along) const { return start + (end - start) * along; }
};

ChildShape ShapeOf(const Segment& segment);

// Requires Dot(normal, point) >= height of the point that is `along` of the way from a segment's start to its end.
struct ContactPlane {
  double along;
  Vec3 normal;
  double height;
};

// A segment whose ends each move in a straight line during a step, and which must keep `clearance` from the shape.
struct CapsuleSweep {
  Segment from;
  Segment to;
  double clearance;  // Metres. Negative if it may be inside the shape.
  double radius;     // Of the bone. Tolerances are fractions of it.
  // Whether earlier contacts were solved already. The sweep then looks only for an overlap that they failed to prevent.
  bool is_check;

  // The gap within which a contact is made although the capsule does not touch, in metres.
  double Skin() const { return 0.05 * radius; }

  // The distance to ask for at the end of the step, if it is `distance` now. An overlap is removed only gradually.
  double RequiredDistance(double distance) const;
};

// The separation of a segment from a convex shape. It is exact unless it is more than `margin`.
Separation SeparateSegment(const ChildShape& convex, const Segment& segment, double margin, double radius);

// Appends the planes that keep the capsule off `convex`, as they are when it first comes near. `nearest` is the
// separation of `sweep.from`. If `convex` is a triangle, `whole` is its mesh.
void SweepCapsule(const ChildShape& convex, const ChildShape& whole, const CapsuleSweep& sweep, Separation nearest,
                  std::vector<ContactPlane>& planes);

}  // namespace tumble
