#pragma once

#include <cstdint>
#include <numbers>
#include <optional>
#include <vector>

#include "solver/geometry/box_tree.h"
#include "solver/geometry/child_shape.h"

namespace tumble {

// Any shape other than a single box or sphere: one or more child shapes, in metres and in the body's frame.
struct CompoundShape {
  std::vector<ChildShape> children;
  BoxTree tree;  // Over the children. Not built if there is only one.
  Vec3 half;     // Half extents of a bounding box that is centred on the body's origin.
  // The centroid. Absent if it is outside the shape, there are several children, or the child has its own surface.
  std::optional<Vec3> centroid;
  double max_extent;    // An upper bound on the distance from the body's origin to the surface.
  double rounding;      // The least convex radius of a child.
  double thickness;     // The estimated smallest width of the thinnest child.
  bool convex;          // Whether it is a single convex child.
  bool off_centre;      // Whether rolling on a round child may raise the centre of mass.
  bool has_solid_mesh;  // Whether a child is a solid mesh, or one of its convex pieces.
  bool has_shell;       // Whether a child is any other mesh.
};

// `children` must not be empty. Measuring their `thickness` takes most of the time, so give it if it is known.
CompoundShape MakeCompoundShape(std::vector<ChildShape> children, std::optional<double> thickness = std::nullopt);

// The bodies of a pair are ordered by these values, so that a.type <= b.type.
enum class ColliderType : std::uint8_t { kPlane, kBox, kSphere, kCompound };

// A body's collision shape, in metres. A box or sphere is centred on its centroid, and a box's sides run from longest
// (X) to shortest (Z). A plane passes through its origin and faces +Z. A compound shape is in its body's frame.
struct Collider {
  ColliderType type;
  Vec3 half;  // Half extents. For a sphere, each is the radius.
  const CompoundShape* compound = nullptr;
};

inline bool IsConvex(const Collider& collider) { return collider.compound == nullptr || collider.compound->convex; }
inline bool HasShell(const Collider& collider) { return collider.compound != nullptr && collider.compound->has_shell; }
inline bool HasSolidMesh(const Collider& collider) {
  return collider.compound != nullptr && collider.compound->has_solid_mesh;
}

// Whether it is a box or a single hull.
inline bool IsPolytope(const Collider& collider) {
  if (collider.compound == nullptr) return collider.type == ColliderType::kBox;
  return collider.compound->convex && collider.compound->children[0].type == ChildType::kPolytope;
}

// A collider's pose in its body's frame, which is at the centre of mass and along the principal axes.
struct ColliderPose {
  Mat3 axes = kUnitMatrix;
  Vec3 centre = {};
};

inline double Volume(const Collider& collider) {
  TUMBLE_ASSERT(collider.type == ColliderType::kBox || collider.type == ColliderType::kSphere);
  const Vec3& half = collider.half;
  return (collider.type == ColliderType::kSphere ? 4 * std::numbers::pi / 3 : 8) * half.x * half.y * half.z;
}

// The diagonal of the inertia tensor of a uniform box or sphere of 1 kg.
inline Vec3 UnitInertia(const Collider& collider) {
  TUMBLE_ASSERT(collider.type == ColliderType::kBox || collider.type == ColliderType::kSphere);
  const Vec3 squares = Scale(collider.half, collider.half);
  if (collider.type == ColliderType::kSphere) return squares * 0.4;
  return Vec3{squares.y + squares.z, squares.x + squares.z, squares.x + squares.y} / 3;
}

// The farthest that the surface moves for one radian of rotation, in metres. It is 0 for a sphere.
inline double MaxExtent(const Collider& collider) {
  if (collider.compound != nullptr) return collider.compound->max_extent;
  return collider.type == ColliderType::kBox ? Length(collider.half) : 0;
}

inline double Thickness(const Collider& collider) {
  return collider.compound != nullptr ? collider.compound->thickness : 2 * Smallest(collider.half);
}

// The length that collision tolerances are fractions of, in metres. It is the body's thickness, but at least 2% of its
// longest side, so that thin sheets do not need arbitrarily small tolerances.
inline double Size(const Collider& collider) { return std::max(Thickness(collider), 0.04 * Largest(collider.half)); }

// The middle one of its three dimensions, in metres. It stands for how large the body looks.
inline double Width(const Collider& collider) {
  const auto& [x, y, z] = collider.half;
  return 2 * std::max(std::min(x, y), std::min(std::max(x, y), z));
}

// How far a round or compound collider reaches from its centre. A box needs no such bound, and gets infinity.
inline double MaxReach(const Collider& collider) {
  if (collider.compound != nullptr) return collider.compound->max_extent;
  return collider.type == ColliderType::kBox ? kInfiniteDistance : collider.half.x;
}

// The half extents of the world-aligned bounding box. Not for planes.
inline Vec3 Extent(const Collider& collider, const Mat3& axes) {
  return Min(Abs(axes) * collider.half, Replicate(MaxReach(collider)));
}

}  // namespace tumble
