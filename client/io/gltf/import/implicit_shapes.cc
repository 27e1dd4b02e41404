// Converts the shapes of KHR_implicit_shapes.
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <numbers>

#include "client/io/gltf/import/shapes.h"
#include "tumble/text.h"

namespace tumble::client {
namespace {

constexpr double kInfinitePlaneSize = 2e4;  // Metres: the width that stands in for an infinite plane.
constexpr double kSolidDepth = 1e3;         // Metres: the thickness of the solid behind an infinite one-sided plane.
constexpr int kTaperedSides = 32;

// Returns the point on the unit circle in the XY plane at an angle of `half_turns` times pi.
Vec3 OnCircle(double half_turns) {
  return ToMatrix(FromRotationVector({0, 0, std::numbers::pi * (half_turns > 1 ? half_turns - 2 : half_turns)}))[0];
}

void AddRing(double radius, double height, Doubles& points) {
  for (int side = 0; side < (radius > kShortestLength ? kTaperedSides : 1); ++side) {
    const Vec3 point = OnCircle(2.0 * side / kTaperedSides) * radius;
    for (const double x : {point.x, height, point.y}) points.Add(x);
  }
}

// Adds the hull points for one end of a tapered shape: a whole sphere for a capsule, or a ring for a cylinder.
void AddEnd(double radius, double height, bool capsule, Doubles& points) {
  if (!capsule) return AddRing(radius, height, points);
  for (int ring = 0; ring <= kTaperedSides / 2; ++ring) {
    const Vec3 latitude = OnCircle(2.0 * ring / kTaperedSides) * radius;
    AddRing(latitude.y, height + latitude.x, points);
  }
}

v1::Part RoundShape(const Json& sizes, bool capsule, double up) {
  const double half_height = sizes.value("height", 0.5) / 2;
  const double top = sizes.value("radiusTop", 0.25);
  const double bottom = sizes.value("radiusBottom", 0.25);
  v1::Part part;
  v1::Shape& shape = *part.mutable_shape();
  if (top != bottom) {
    AddEnd(top, up * half_height, capsule, *shape.mutable_hull()->mutable_points());
    AddEnd(bottom, -up * half_height, capsule, *shape.mutable_hull()->mutable_points());
    return part;
  }
  const auto set = [&](auto& round) {
    round.set_radius(top);
    round.set_half_height(half_height);
  };
  capsule ? set(*shape.mutable_capsule()) : set(*shape.mutable_cylinder());
  Assign(part.mutable_matrix(), MatrixOf({ZAlong(1)}));
  return part;
}

// What is infinite stays so under any of the node's `scales`.
v1::Part PlaneShape(const Json& sizes, Vec3 scales, double up) {
  const Vec3 half = Vec3{sizes.value("sizeX", kInfinitePlaneSize / scales.x), 0,
                         sizes.value("sizeZ", kInfinitePlaneSize / scales.z)} /
                    2;
  const bool solid = !sizes.contains("sizeX") && !sizes.contains("sizeZ") && !sizes.value("doubleSided", false);
  v1::Part part;
  v1::Bounds& bounds = *part.mutable_shape()->mutable_bounds();
  const double back = solid ? -up * kSolidDepth / scales.y : 0;
  Assign(bounds.mutable_min(), ListOf(Vec3{-half.x, std::min(back, 0.0), -half.z}));
  Assign(bounds.mutable_max(), ListOf(Vec3{half.x, std::max(back, 0.0), half.z}));
  return part;
}

}  // namespace

absl::StatusOr<v1::Part> ImplicitShape(const GltfSceneGraph& graph, int node, int index) {
  const Json& shape = Extension(graph.document().json, kShapesExtension)["shapes"][index];
  const std::string type = shape["type"];
  const Json& sizes = Member(shape, type.c_str());
  // A shape takes the absolute value of its node's scale. Only its top can differ from its mirror image.
  const double up = graph.IsUpsideDown(node) ? -1 : 1;
  if (type == "capsule" || type == "cylinder") return RoundShape(sizes, type == "capsule", up);
  if (type == "plane") return PlaneShape(sizes, ColumnLengths(graph.Placement(node).linear), up);
  v1::Part part;
  if (type == "sphere") {
    part.mutable_shape()->mutable_sphere()->set_radius(sizes.value("radius", 0.5));
  } else if (type == "box") {
    const Vec3 half = Vec3At(sizes.value("size", Vector{1, 1, 1})) / 2;
    if (Smallest(half) > 0) {
      Assign(part.mutable_shape()->mutable_box()->mutable_half(), ListOf(half));
    } else {  // The extension forbids a size of 0, but exporters write one for a flat floor.
      Assign(part.mutable_shape()->mutable_bounds()->mutable_min(), ListOf(-half));
      Assign(part.mutable_shape()->mutable_bounds()->mutable_max(), ListOf(half));
    }
  } else {
    return absl::InvalidArgumentError(absl::StrCat("extensions.", kShapesExtension, ".shapes[", index, "].type: ",
                                                   Quote(type), " is not a plane, sphere, box, capsule or cylinder"));
  }
  return part;
}

}  // namespace tumble::client
