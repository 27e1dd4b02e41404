#include "solver/geometry/collider.h"

#include <algorithm>
#include <span>
#include <utility>

#include "solver/math/principal_axes.h"

namespace tumble {
namespace {

constexpr int kFacesMeasured = 12;
constexpr std::size_t kMaxChildrenCompared = 16;
constexpr double kFlushShare = 1e-5;  // Of a child's thickness. A narrower gap is rounding.

// Estimates the smallest width, from the normals of the largest faces and of the shape's own axes.
double ThicknessOf(const ChildShape& child) {
  if (IsSphereOrCapsule(child)) return 2 * child.radius;
  if (child.type == ChildType::kEllipsoid) {
    const double squared = Diagonalize(child.linear * Transposed(child.linear)).moments.x;
    return std::max(2 * std::sqrt(std::max(squared, 0.0)), 1e-9 * Smallest(ColumnLengths(child.linear)));
  }
  // A piece is only as thin as the mesh that it was cut from.
  if (child.polytope != nullptr && child.mesh != nullptr) {
    return child.mesh->thickness * Smallest(ColumnLengths(child.linear * Inverse(child.polytope->linear)));
  }
  double thickness = kInfiniteDistance;
  if (child.polytope != nullptr) {
    const int faces = std::min(static_cast<int>(child.polytope->normals.size()), kFacesMeasured);
    for (int face = 0; face < faces; ++face)
      thickness = std::min(thickness, WidthAlong(child, FaceNormal(child, face)));
  }
  for (const Vec3& side : Cofactors(child.linear).columns)
    thickness = std::min(thickness, WidthAlong(child, Normalized(side)));
  if (child.mesh == nullptr || !child.mesh->closed) return thickness;
  return std::min(thickness, child.mesh->thickness * Smallest(ColumnLengths(child.linear)));
}

// A chip on the side of a thicker child is not a thin part of the shape, unless it sticks out by more than that one's
// thickness.
double BackedThicknessOf(const ChildShape& chip, std::span<const ChildShape> children, std::span<const double> own) {
  double thickness = own[&chip - children.data()];
  for (std::size_t i = 0; i < children.size(); ++i) {
    const ChildShape& backing = children[i];
    if (own[i] <= thickness || backing.polytope == nullptr) continue;
    double apart = -kInfiniteDistance;
    double beyond = 0;
    for (int face = 0; face < std::ssize(backing.polytope->normals); ++face) {
      const Vec3 normal = FaceNormal(backing, face);
      const double surface = SupportDistance(backing, normal);
      apart = std::max(apart, -SupportDistance(chip, -normal) - surface);
      beyond = std::max(beyond, SupportDistance(chip, normal) - surface);
    }
    if (apart <= kFlushShare * own[i] && beyond <= own[i]) thickness = own[i];
  }
  return thickness;
}

double ThicknessOf(std::span<const ChildShape> children) {
  std::vector<double> own;
  for (const ChildShape& child : children) own.push_back(ThicknessOf(child));
  if (children.size() > kMaxChildrenCompared) return std::ranges::min(own);
  double thickness = kInfiniteDistance;
  for (const ChildShape& child : children) thickness = std::min(thickness, BackedThicknessOf(child, children, own));
  return thickness;
}

double MaxExtentOf(const ChildShape& child) {
  double squared = 0;
  const auto include = [&](Vec3 local) { squared = std::max(squared, LengthSquared(child.At(local))); };
  if (child.polytope != nullptr) {
    std::ranges::for_each(child.polytope->corners, include);
  } else if (child.mesh != nullptr) {
    std::ranges::for_each(child.mesh->points, include);
  } else if (child.type == ChildType::kEllipsoid) {
    for (const double z : {-child.half_length, child.half_length}) include({0, 0, z});
    return std::sqrt(squared) + std::sqrt(Diagonalize(child.linear * Transposed(child.linear)).moments.z);
  } else {
    const double octagon = 1.09;  // The radius of an octagon that encloses the unit circle.
    for (const double z : {-1.0, 1.0}) {
      for (const Vec3 direction :
           {Vec3{1, 0, 0}, Vec3{0, 1, 0}, Normalized(Vec3{1, 1, 0}), Normalized(Vec3{1, -1, 0})}) {
        include(Vec3{0, 0, z} + direction * octagon);
        include(Vec3{0, 0, z} - direction * octagon);
      }
    }
  }
  return std::sqrt(squared) + child.radius;
}

// Whether a sphere, capsule or cylinder is away from the body's origin, or has an elliptical or sheared section.
bool IsOffCentre(const ChildShape& child) {
  if (child.polytope != nullptr || child.mesh != nullptr) return false;
  if (child.type == ChildType::kEllipsoid) return true;
  const double thickness = ThicknessOf(child);
  const auto& [x, y, z] = child.linear.columns;
  const double skew = std::abs(Dot(x, x) - Dot(y, y)) + std::abs(Dot(x, y)) + std::abs(Dot(x, z)) + std::abs(Dot(y, z));
  return Length(child.origin) > 1e-6 * thickness || skew > 1e-6 * Square(thickness);
}

}  // namespace

CompoundShape MakeCompoundShape(std::vector<ChildShape> children, std::optional<double> thickness) {
  TUMBLE_ASSERT(!children.empty());
  CompoundShape compound = {
      .children = std::move(children),
  };
  compound.thickness = thickness ? *thickness : ThicknessOf(compound.children);
  compound.rounding = std::ranges::min(compound.children, {}, &ChildShape::radius).radius;
  std::vector<Aabb> boxes;
  for (const ChildShape& child : compound.children) {
    const auto [low, high] = ExtentsOf(child);
    boxes.push_back(RoundOutwards(low, high));
    compound.half = Max(compound.half, Max(-low, high));
    compound.max_extent = std::max(compound.max_extent, MaxExtentOf(child));
    compound.has_solid_mesh = compound.has_solid_mesh || child.facing != 0;
    compound.has_shell = compound.has_shell || IsShell(child);
    compound.off_centre = compound.off_centre || IsOffCentre(child);
  }
  if (boxes.size() > 1) compound.tree.Update(boxes, {});
  const ChildShape& first = compound.children[0];
  compound.convex = boxes.size() == 1 && first.type != ChildType::kMesh;
  if (boxes.size() > 1 || first.surface != kNone) return compound;
  if (compound.convex)
    compound.centroid = first.At(first.polytope != nullptr ? first.polytope->distribution.centre : Vec3{});
  if (!compound.convex && first.mesh->centroid) compound.centroid = first.At(*first.mesh->centroid);
  return compound;
}

}  // namespace tumble
