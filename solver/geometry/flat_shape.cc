#include "solver/geometry/flat_shape.h"

#include <algorithm>
#include <numbers>
#include <utility>
#include <variant>

#include "solver/geometry/placement.h"
#include "solver/math/principal_axes.h"

namespace tumble {
namespace {

using std::numbers::pi;

// What a shape inherits from the part or body that contains it.
struct Parent {
  Mat3 linear;
  Vec3 origin;
  std::optional<double> density;
  const Surface* surface;
  int surface_index = kNone;
};

struct ShapeMass {
  MassDistribution distribution;
  bool given = false;     // Whether a mass or density was given. If not, `distribution.mass` is a volume.
  std::size_t first = 0;  // Its range of the children.
  std::size_t end = 0;
};

Surface SurfaceOf(const Part& part, Surface surface) {
  Material& material = surface.material;
  material.friction.value = part.friction.value_or(material.friction.value);
  material.static_friction.value =
      part.static_friction.value_or(part.friction.value_or(material.static_friction.value));
  material.bounce.value = part.bounce.value_or(material.bounce.value);
  material.rolling_friction = part.rolling_friction.value_or(material.rolling_friction);
  if (part.friction_combine) material.friction.rule = material.static_friction.rule = part.friction_combine;
  if (part.bounce_combine) material.bounce.rule = part.bounce_combine;
  if (!part.layers.empty()) surface.layers = part.layers;
  if (!part.collides_with.empty()) surface.collides_with = part.collides_with;
  return surface;
}

// The distribution of a cylinder and two hemispheres. Its mass is the volume.
MassDistribution CapsuleDistribution(Vec3 centre, Vec3 axis, double radius, double half) {
  const double tube = 2 * pi * Square(radius) * half;
  const double ends = 4 * pi / 3 * Square(radius) * radius;
  const double volume = tube + ends;
  const double across = Square(radius) * (tube / 4 + ends / 5) / volume;
  const double along =
      (tube * Square(half) / 3 + ends * (Square(half) + 0.75 * half * radius + Square(radius) / 5)) / volume;
  return {volume, centre, Diagonal(Replicate(across)) + Outer(axis, axis) * (along - across)};
}

// Walks a shape and its parts. Each Add() appends child shapes to the FlatShape, and returns their mass.
class Flattener {
 public:
  Flattener(ShapeLibrary& library, bool active, FlatShape& result)
      : library_(library), active_(active), result_(result) {}

  template <class BodyOrPart>
  ShapeMass AddShapeOf(const BodyOrPart& owner, Parent parent) {
    if (owner.mass || owner.density) parent.density = owner.density;
    const std::size_t first = result_.children.size();
    ShapeMass added =
        std::visit([&](const auto& shape) { return this->Add(shape, parent); }, library_.Resolve(owner.shape));
    added.first = first;
    added.end = result_.children.size();
    result_.masses.resize(added.end, added.distribution.mass);
    if (owner.mass) {
      if (added.distribution.mass > 0) SetMass(*owner.mass, added);
    } else if (parent.density && !added.given) {
      SetMass(added.distribution.mass * *parent.density, added);
    }
    added.given = added.given || owner.mass || parent.density;
    return added;
  }

  void SetMass(double mass, ShapeMass& shape) {
    const double old = std::exchange(shape.distribution.mass, mass);
    for (std::size_t i = shape.first; i < shape.end && old > 0; ++i) result_.masses[i] *= mass / old;
  }

 private:
  // `distribution` describes the untransformed core, with its volume as the mass.
  ShapeMass AddCore(ChildShape child, const MassDistribution& distribution, const Parent& parent) {
    child.surface = parent.surface_index;
    result_.children.push_back(child);
    MassDistribution placed = Placed(distribution, child.linear, child.origin);
    placed.mass *= std::abs(Determinant(child.linear));
    return {placed};
  }

  ShapeMass AddPolytope(const Polytope& polytope, const Mat3& linear, Vec3 centre, const Parent& parent) {
    const Vec3 origin = parent.origin + parent.linear * centre;
    return AddCore({.type = ChildType::kPolytope, .linear = linear, .origin = origin, .polytope = &polytope},
                   polytope.distribution, parent);
  }

  ShapeMass AddHull(const std::vector<Vector>& points, const Parent& parent) {
    const Polytope& hull = library_.HullOf(points);
    return AddPolytope(hull, Thickened(parent.linear * hull.linear, hull.rank), hull.origin, parent);
  }

  ShapeMass AddSphereOrCapsule(Vec3 centre, double radius, double half, const Parent& parent) {
    const ChildShape local = {.type = half > 0 ? ChildType::kCapsule : ChildType::kSphere,
                              .surface = parent.surface_index,
                              .linear = {{Vec3{}, Vec3{}, Vec3{0, 0, half}}},
                              .origin = centre,
                              .radius = radius};
    result_.children.push_back(Stretched(local, parent.linear));
    result_.children.back().origin += parent.origin;
    MassDistribution placed =
        Placed(CapsuleDistribution(centre, {0, 0, 1}, radius, half), parent.linear, parent.origin);
    placed.mass *= std::abs(Determinant(parent.linear));
    return {placed};
  }

  // A sphere is fitted to bounds after scaling, and so is round under any placement.
  ShapeMass AddSphere(const Bounds& bounds, const Parent& parent) {
    const Fitting fitting = FitShape(bounds, parent.linear);
    Parent round = parent;
    round.linear = kUnitMatrix;
    return AddSphereOrCapsule(parent.linear * fitting.centre, fitting.collider.half.x, 0, round);
  }

  ShapeMass Add(const Box& box, const Parent& parent) {
    return AddPolytope(UnitCube(), parent.linear * Diagonal(ToVec3(box.half)), {}, parent);
  }

  ShapeMass Add(const Sphere& sphere, const Parent& parent) { return AddSphereOrCapsule({}, sphere.radius, 0, parent); }

  ShapeMass Add(const Bounds& bounds, const Parent& parent) {
    if (bounds.fit == Fit::kSphere) return AddSphere(bounds, parent);
    Vec3 half = (ToVec3(bounds.max) - ToVec3(bounds.min)) / 2;
    for (int i = 0; i < 3; ++i) half[i] = std::max(half[i], kMinHalfThickness / Length(parent.linear[i]));
    return AddPolytope(UnitCube(), parent.linear * Diagonal(half), (ToVec3(bounds.max) + ToVec3(bounds.min)) / 2,
                       parent);
  }

  ShapeMass Add(const Capsule& capsule, const Parent& parent) {
    return AddSphereOrCapsule({}, capsule.radius, capsule.half_height, parent);
  }

  ShapeMass Add(const Cylinder& cylinder, const Parent& parent) {
    const Mat3 linear = parent.linear * Diagonal({cylinder.radius, cylinder.radius, cylinder.half_height});
    return AddCore({.type = ChildType::kCylinder, .linear = linear, .origin = parent.origin},
                   {2 * pi, {}, Diagonal({0.25, 0.25, 1.0 / 3})}, parent);
  }

  ShapeMass Add(const Hull& hull, const Parent& parent) { return AddHull(hull.points, parent); }

  // An open mesh has the mass of a shell of the minimum thickness. If it is flat, it is also inflated to that
  // thickness, so that it can penetrate a little without passing through.
  ShapeMass Add(const Mesh& shape, const Parent& parent) {
    if (!shape.keys.empty()) result_.mesh_tracks.emplace_back(result_.children.size(), &library_.TrackOf(shape));
    const TriangleMesh& mesh = shape.keys.empty() ? library_.MeshOf(shape) : result_.mesh_tracks.back().second->mesh();
    const Mat3& linear = parent.linear;
    const Vec3 origin = parent.origin + linear * mesh.origin;
    const auto facing = static_cast<std::int8_t>(mesh.solid ? SignOf(Determinant(linear)) : 0);
    const ShapeMass solid =
        AddCore({.type = ChildType::kMesh, .facing = facing, .linear = linear, .origin = origin, .mesh = &mesh},
                mesh.distribution, parent);
    if (mesh.closed || !active_) return solid;
    result_.density_on_open_mesh = result_.density_on_open_mesh || parent.density;
    SurfaceSum sum;
    for (const auto& [a, b, c] : mesh.triangles)
      sum.Add(linear * mesh.points[a], linear * mesh.points[b], linear * mesh.points[c]);
    const MassDistribution shell = sum.shell.ToDistribution();
    if (Diagonalize(shell.covariance).moments.x < Square(10 * kMinHalfThickness))
      result_.children.back().radius = kMinHalfThickness;
    return {{shell.mass * 2 * kMinHalfThickness, origin + shell.centre, shell.covariance}};
  }

  ShapeMass Add(const PointMasses& shape, const Parent& parent) {
    AddHull(shape.points, parent);
    TUMBLE_ASSERT(shape.masses.size() == shape.points.size());
    MassDistribution sum;
    for (std::size_t i = 0; i < shape.points.size(); ++i)
      sum = sum + MassDistribution{shape.masses[i], ToVec3(shape.points[i])};
    return {Placed(sum, parent.linear, parent.origin), true};
  }

  // The parts share the mass by volume. If any has its own mass or density, each of the rest weighs 1 kg instead.
  ShapeMass Add(const Compound& compound, const Parent& parent) {
    std::vector<ShapeMass> parts;
    for (const Part& part : compound.parts) {
      const Surface surface = SurfaceOf(part, *parent.surface);
      parts.push_back(AddShapeOf(
          part,
          {parent.linear * Linear(part.matrix), parent.origin + parent.linear * Origin(part.matrix), parent.density,
           &surface, surface == *parent.surface ? parent.surface_index : library_.IndexOf(surface)}));
    }
    ShapeMass sum = {.given = std::ranges::any_of(parts, &ShapeMass::given)};
    for (ShapeMass& part : parts) {
      if (sum.given && !part.given) SetMass(1, part);
      sum.distribution = sum.distribution + part.distribution;
    }
    return sum;
  }

  static ShapeMass Add(const Ref& /*resolved already*/, const Parent& /*parent*/) { return {}; }

  ShapeLibrary& library_;
  bool active_;
  FlatShape& result_;
};

}  // namespace

Mat3 Thickened(Mat3 linear, int rank) {
  if (rank < 1) linear[0] = {kMinHalfThickness, 0, 0};
  if (rank < 2) linear[1] = Perpendicular(Normalized(linear[0])) * kMinHalfThickness;
  if (rank < 3) linear[2] = Normalized(Cross(linear[0], linear[1])) * kMinHalfThickness;
  return linear;
}

FlatShape Flatten(const Body& body, const Mat3& linear, ShapeLibrary& library) {
  FlatShape result;
  const Surface surface = {MaterialOf(body), body.layers, body.collides_with};
  Flattener flattener(library, body.kind == Kind::kActive, result);
  ShapeMass added = flattener.AddShapeOf(body, {.linear = linear, .surface = &surface});
  if (!added.given) flattener.SetMass(1, added);
  result.distribution = added.distribution;
  return result;
}

}  // namespace tumble
