#include "solver/geometry/solid.h"

#include <algorithm>
#include <utility>

#include "solver/geometry/flat_shape.h"
#include "solver/geometry/key_track.h"
#include "solver/math/principal_axes.h"

namespace tumble {
namespace {

constexpr double kLowInertia = 0.01;   // A fraction of the inertia that the shape has at uniform density.
constexpr double kPointLength = 0.03;  // Metres. A single point mass gets the inertia floor of a rod of this size.
constexpr double kMinInertia = 1e-3;   // A fraction of the inertia of the shape's bounding box.

// Converts a tensor from the placement's axes to the collider's, which differ only in order and sign.
Mat3 InColliderFrame(const Mat3& tensor, const Mat3& linear, const Mat3& axes, const AxisOrder& order) {
  Mat3 change{};
  for (int i = 0; i < 3; ++i) change[i][order[i]] = SignOf(Dot(axes[i], linear[order[i]]));
  return TransposeTimes(change, tensor * change);
}

// Applies the body's own `inertia` and `center_of_mass` to a box or sphere, which offsets the collider from the body.
void ApplyMassOverrides(const Body& body, const Mat3& linear, Solid& solid) {
  Fitting& fitting = solid.fitting;
  const Mat3 axes = RigidAxes(linear, fitting.order);
  ColliderPose& collider_pose = solid.collider_pose.emplace();
  if (body.inertia) {
    const PrincipalAxes principal = Diagonalize(InColliderFrame(ToMat3(*body.inertia), linear, axes, fitting.order));
    solid.inertia = principal.moments;
    fitting.principal = ToQuat(principal.axes);
    collider_pose.axes = TransposeTimes(principal.axes, kUnitMatrix);
  }
  if (body.center_of_mass) {
    const Vec3 centre = ToVec3(*body.center_of_mass);
    collider_pose.centre = collider_pose.axes * TransposeTimes(axes, linear * (fitting.centre - centre));
    fitting.centre = centre;
  }
  solid.low_inertia = Smallest(solid.inertia) < kLowInertia * solid.mass * Smallest(UnitInertia(fitting.collider));
  solid.far_centre = Length(collider_pose.centre) > 2 * Length(fitting.collider.half);
}

Solid MakeBoxOrSphere(const Body& body, const Shape& shape, const Mat3& linear) {
  Solid solid = {.fitting = FitShape(shape, linear)};
  const Collider& collider = solid.fitting.collider;
  solid.mass = body.density ? *body.density * Volume(collider) : body.mass.value_or(1);
  solid.inertia = UnitInertia(collider) * solid.mass;
  if (body.kind == Kind::kActive && (body.center_of_mass || body.inertia)) ApplyMassOverrides(body, linear, solid);
  return solid;
}

Extents ExtentsOfAll(const std::vector<ChildShape>& children) {
  Extents all = ExtentsOf(children[0]);
  for (const ChildShape& child : std::span(children).subspan(1)) {
    const auto [low, high] = ExtentsOf(child);
    all = {Min(all.low, low), Max(all.high, high)};
  }
  return all;
}

// Raises the inertia to a minimum unless the user gave it, and sets `low_inertia`. A mass that is concentrated at a
// point or on a line would otherwise spin arbitrarily fast from the slightest contact.
void FloorInertia(bool given, Solid& solid) {
  const CompoundShape& compound = *solid.fitting.collider.compound;
  if (given) {
    solid.low_inertia = Smallest(solid.inertia) < kLowInertia * solid.mass * Square(compound.thickness) / 10;
    return;
  }
  Vec3 minimum = UnitInertia({ColliderType::kBox, compound.half}) * (kMinInertia * solid.mass);
  solid.low_inertia = Smallest(solid.inertia - minimum) < 0 && compound.thickness > 3 * kMinHalfThickness;
  if (const Polytope* hull = compound.children[0].polytope; compound.convex && hull != nullptr && hull->rank < 2) {
    minimum = Replicate(kLowInertia * std::max(solid.inertia.z, solid.mass * Square(kPointLength)));
  }
  Vec3& inertia = solid.inertia = Max(solid.inertia, minimum);
  inertia.y = std::max(inertia.x, inertia.y);
  inertia.z = std::max(inertia.y, inertia.z);
}

// Replaces each solid or flat mesh with its convex pieces, if it has few enough. Hulls collide many times faster than
// triangles do. A passive mesh keeps its triangles, over whose seams bodies slide exactly.
void SplitMeshes(ShapeLibrary& library, std::vector<ChildShape>& children) {
  std::vector<ChildShape> split;
  for (const ChildShape& child : children) {
    const bool may_split = child.type == ChildType::kMesh && (child.mesh->solid || !child.mesh->closed);
    const auto pieces = may_split ? library.PiecesOf(*child.mesh) : std::span<const Polytope* const>();
    if (pieces.empty()) split.push_back(child);
    for (const Polytope* piece : pieces) {
      const bool is_part = pieces.size() > 1 && child.mesh->solid && piece->rank == 3;
      split.push_back({.type = ChildType::kPolytope,
                       .facing = is_part ? child.facing : std::int8_t{0},
                       .surface = child.surface,
                       .linear = Thickened(child.linear * piece->linear,
                                           child.mesh->solid ? piece->rank : std::min(piece->rank, 2)),
                       .origin = child.At(piece->origin),
                       .polytope = piece,
                       .mesh = is_part ? child.mesh : nullptr});
    }
  }
  children = std::move(split);
}

// Moves the children into the body's frame, so a compound shape needs no ColliderPose.
Solid MakeCompound(const Body& body, const Mat3& linear, ShapeLibrary& library) {
  constexpr AxisOrder kInOrder = {0, 1, 2};
  const Mat3 axes = RigidAxes(linear, kInOrder);
  const Mat3 stretch = TransposeTimes(axes, linear);
  FlatShape flat_shape = Flatten(body, stretch, library);
  Solid solid = {.mass = flat_shape.distribution.mass, .mesh_tracks = std::move(flat_shape.mesh_tracks)};
  if (body.kind == Kind::kActive) SplitMeshes(library, flat_shape.children);
  const auto [low, high] = ExtentsOfAll(flat_shape.children);
  Vec3 centre = (low + high) / 2;
  PrincipalAxes principal = {kUnitMatrix};
  if (body.kind == Kind::kActive) {
    centre = body.center_of_mass ? stretch * ToVec3(*body.center_of_mass) : flat_shape.distribution.centre;
    principal = Diagonalize(body.inertia ? InColliderFrame(ToMat3(*body.inertia), linear, axes, kInOrder)
                                         : InertiaOf(flat_shape.distribution));
    solid.inertia = principal.moments;
    solid.far_centre = Length(centre - (low + high) / 2) > Length(high - low);
  }
  const Mat3 to_body = Transposed(principal.axes);
  for (ChildShape& child : flat_shape.children) child = Placed(child, to_body, -(to_body * centre));
  const CompoundShape& compound = library.CompoundOf(std::move(flat_shape.children));
  solid.fitting = {{ColliderType::kCompound, compound.half, &compound},
                   kInOrder,
                   Inverse(stretch) * centre,
                   true,
                   ToQuat(principal.axes)};
  if (body.kind == Kind::kActive) FloorInertia(body.inertia.has_value(), solid);
  return solid;
}

}  // namespace

Solid MakeSolid(const Body& body, const Matrix& placement, ShapeLibrary& library) {
  const Shape& shape = library.Resolve(body.shape);
  const Mat3 linear = Linear(placement);
  const bool is_plain =
      IsBoxOrSphere(shape) && FitShape(shape, linear).exact && (body.keys.size() < 2 || !KeyTrack(body.keys).Deforms());
  Solid solid = is_plain ? MakeBoxOrSphere(body, shape, linear) : MakeCompound(body, linear, library);

  // A rotated cube's moments differ by rounding. Making them equal lets it skip the gyroscopic step.
  Vec3& inertia = solid.inertia;
  if (Largest(inertia) - Smallest(inertia) < 1e-12 * inertia.y) inertia.x = inertia.z = inertia.y;
  return solid;
}

}  // namespace tumble
