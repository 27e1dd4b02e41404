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

// What a shape takes from the part or body that holds it.
struct Holder {
  Mat3 linear;
  Vec3 origin;
  std::optional<double> density;
  const Surface* surface;
  int surface_number = kNone;
};

struct Weight {
  MassDistribution spread;
  bool given = false;  // If not, the mass is only a volume so far.
};

Surface SurfaceOf(const Part& part, Surface surface) {
  Material& material = surface.material;
  material.friction.value = part.friction.value_or(material.friction.value);
  material.bounce.value = part.bounce.value_or(material.bounce.value);
  material.rolling_friction = part.rolling_friction.value_or(material.rolling_friction);
  if (part.friction_combine) material.friction.rule = part.friction_combine;
  if (part.bounce_combine) material.bounce.rule = part.bounce_combine;
  if (!part.layers.empty()) surface.layers = part.layers;
  if (!part.collides_with.empty()) surface.collides_with = part.collides_with;
  return surface;
}

// Gives the columns that a flat polytope lacks the least thickness, across the others.
Mat3 Thickened(Mat3 linear, int rank) {
  if (rank < 1) linear[0] = {kThinnestHalf, 0, 0};
  if (rank < 2) linear[1] = Perpendicular(Normalized(linear[0])) * kThinnestHalf;
  if (rank < 3) linear[2] = Normalized(Cross(linear[0], linear[1])) * kThinnestHalf;
  return linear;
}

// A cylinder and two half balls.
MassDistribution CapsuleSpread(Vec3 centre, Vec3 axis, double radius, double half) {
  const double tube = 2 * pi * Square(radius) * half;
  const double ends = 4 * pi / 3 * Square(radius) * radius;
  const double volume = tube + ends;
  const double across = Square(radius) * (tube / 4 + ends / 5) / volume;
  const double along =
      (tube * Square(half) / 3 + ends * (Square(half) + 0.75 * half * radius + Square(radius) / 5)) / volume;
  return {volume, centre, Diagonal(Replicate(across)) + Outer(axis, axis) * (along - across)};
}

class Assembler {
 public:
  Assembler(ShapeLibrary& library, bool active, FlatShape& flat_shape)
      : library_(library), active_(active), flat_shape_(flat_shape) {}

  template <class BodyOrPart>
  Weight AddShapeOf(const BodyOrPart& owner, Holder holder) {
    if (owner.mass || owner.density) holder.density = owner.density;
    Weight weight =
        std::visit([&](const auto& shape) { return this->Add(shape, holder); }, library_.Resolve(owner.shape));
    if (owner.mass) {
      if (weight.spread.mass > 0) weight.spread.mass = *owner.mass;
    } else if (holder.density && !weight.given) {
      weight.spread.mass *= *holder.density;
    }
    weight.given = weight.given || owner.mass || holder.density;
    return weight;
  }

 private:
  // `spread` is that of the core, with its volume for a mass.
  Weight AddCore(ChildShape child, const MassDistribution& spread, const Holder& holder) {
    child.surface = holder.surface_number;
    flat_shape_.children.push_back(child);
    MassDistribution placed = Placed(spread, child.linear, child.origin);
    placed.mass *= std::abs(Determinant(child.linear));
    return {placed};
  }

  Weight AddPolytope(const Polytope& polytope, const Mat3& linear, Vec3 centre, const Holder& holder) {
    const Vec3 origin = holder.origin + holder.linear * centre;
    return AddCore({.type = ChildType::kPolytope, .linear = linear, .origin = origin, .polytope = &polytope},
                   polytope.spread, holder);
  }

  Weight AddHull(const std::vector<Vector>& points, const Holder& holder) {
    const Polytope& hull = library_.HullOf(points);
    return AddPolytope(hull, Thickened(holder.linear * hull.linear, hull.rank), hull.origin, holder);
  }

  Weight AddRound(Vec3 centre, Vec3 axis, double radius, double half, bool exact, const Holder& holder) {
    if (!exact && flat_shape_.inexact == kNone) flat_shape_.inexact = static_cast<int>(flat_shape_.children.size());
    flat_shape_.children.push_back({.type = half > 0 ? ChildType::kCapsule : ChildType::kSphere,
                                    .surface = holder.surface_number,
                                    .linear = {{Vec3{}, Vec3{}, axis * half}},
                                    .origin = holder.origin + holder.linear * centre,
                                    .radius = radius});
    return {CapsuleSpread(flat_shape_.children.back().origin, axis, radius, half)};
  }

  Weight AddBall(const Shape& shape, const Holder& holder) {
    const Fitting fitting = FitShape(shape, holder.linear);
    return AddRound(fitting.centre, {}, fitting.collider.half.x, 0, fitting.exact, holder);
  }

  Weight Add(const Box& box, const Holder& holder) {
    return AddPolytope(UnitCube(), holder.linear * Diagonal(ToVec3(box.half)), {}, holder);
  }

  Weight Add(const Sphere& sphere, const Holder& holder) { return AddBall(sphere, holder); }

  Weight Add(const Bounds& bounds, const Holder& holder) {
    if (bounds.fit == Fit::kSphere) return AddBall(bounds, holder);
    Vec3 half = (ToVec3(bounds.max) - ToVec3(bounds.min)) / 2;
    for (int i = 0; i < 3; ++i) half[i] = std::max(half[i], kThinnestHalf / Length(holder.linear[i]));
    return AddPolytope(UnitCube(), holder.linear * Diagonal(half), (ToVec3(bounds.max) + ToVec3(bounds.min)) / 2,
                       holder);
  }

  // Stretched, it keeps its whole length and takes its larger radius.
  Weight Add(const Capsule& capsule, const Holder& holder) {
    const Vec3 scales = ColumnLengths(holder.linear);
    const double radius = capsule.radius * std::max(scales.x, scales.y);
    const double half = std::max(0.0, capsule.half_height * scales.z + (capsule.radius * scales.z - radius));
    return AddRound({}, holder.linear[2] / scales.z, radius, half, FitShape(Sphere{1}, holder.linear).exact, holder);
  }

  Weight Add(const Cylinder& cylinder, const Holder& holder) {
    const Mat3 linear = holder.linear * Diagonal({cylinder.radius, cylinder.radius, cylinder.half_height});
    return AddCore({.type = ChildType::kCylinder, .linear = linear, .origin = holder.origin},
                   {2 * pi, {}, Diagonal({0.25, 0.25, 1.0 / 3})}, holder);
  }

  Weight Add(const Hull& hull, const Holder& holder) { return AddHull(hull.points, holder); }

  // An open mesh weighs as a sheet of the least thickness. A flat one collides as one too, to have room to sink.
  Weight Add(const Mesh& shape, const Holder& holder) {
    const TriangleMesh& mesh = library_.MeshOf(shape);
    const Mat3& linear = holder.linear;
    const Vec3 origin = holder.origin + linear * mesh.origin;
    const Weight solid =
        AddCore({.type = ChildType::kMesh, .linear = linear, .origin = origin, .mesh = &mesh}, mesh.spread, holder);
    if (mesh.closed || !active_) return solid;
    flat_shape_.unfillable = flat_shape_.unfillable || holder.density;
    SurfaceSum sum;
    for (const auto& [a, b, c] : mesh.triangles)
      sum.Add(linear * mesh.points[a], linear * mesh.points[b], linear * mesh.points[c]);
    const MassDistribution shell = sum.Shell();
    if (Diagonalize(shell.variance).moments.x < Square(10 * kThinnestHalf))
      flat_shape_.children.back().radius = kThinnestHalf;
    return {{shell.mass * 2 * kThinnestHalf, origin + shell.centre, shell.variance}};
  }

  Weight Add(const PointMasses& frame, const Holder& holder) {
    AddHull(frame.points, holder);
    MassDistribution sum;
    for (std::size_t i = 0; i < frame.points.size(); ++i)
      sum = sum + MassDistribution{frame.masses[i], ToVec3(frame.points[i])};
    return {Placed(sum, holder.linear, holder.origin), true};
  }

  // Parts share out the mass by volume, unless some have their own. The others then weigh 1 kg each, as a body would.
  Weight Add(const Compound& compound, const Holder& holder) {
    std::vector<Weight> weights;
    for (const Part& part : compound.parts) {
      const Surface surface = SurfaceOf(part, *holder.surface);
      weights.push_back(AddShapeOf(
          part,
          {holder.linear * Linear(part.matrix), holder.origin + holder.linear * Origin(part.matrix), holder.density,
           &surface, surface == *holder.surface ? holder.surface_number : library_.NumberOf(surface)}));
    }
    Weight sum = {.given = std::ranges::any_of(weights, &Weight::given)};
    for (Weight& weight : weights) {
      if (sum.given && !weight.given) weight.spread.mass = 1;
      sum.spread = sum.spread + weight.spread;
    }
    return sum;
  }

  static Weight Add(const Ref& /*resolved already*/, const Holder& /*holder*/) { return {}; }

  ShapeLibrary& library_;
  bool active_;
  FlatShape& flat_shape_;
};

}  // namespace

FlatShape Flatten(const Body& body, const Mat3& linear, ShapeLibrary& library) {
  FlatShape flat_shape;
  const Surface surface = {MaterialOf(body), body.layers, body.collides_with};
  const Weight weight = Assembler(library, body.kind == Kind::kActive, flat_shape)
                            .AddShapeOf(body, {.linear = linear, .surface = &surface});
  flat_shape.spread = weight.spread;
  if (!weight.given) flat_shape.spread.mass = 1;
  return flat_shape;
}

}  // namespace tumble
