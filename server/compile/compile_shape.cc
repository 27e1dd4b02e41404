#include "server/compile/compile_shape.h"

#include <array>
#include <vector>

#include "server/compile/compile_placement.h"

namespace tumble::server {
namespace {

template <class Number>
std::vector<std::array<Number, 3>> ReadTriples(const char* field, const google::protobuf::RepeatedField<Number>& list,
                                               FieldReader& read) {
  if (list.size() % 3 != 0) read.Fail(field, absl::StrCat("needs numbers in threes, but has ", list.size()));
  std::vector<std::array<Number, 3>> triples(list.size() / 3);
  for (int i = 0; i + 2 < list.size(); i += 3) triples[i / 3] = {list[i], list[i + 1], list[i + 2]};
  return triples;
}

Compound CompileCompound(const v1::Compound& message, FieldReader& read) {
  Compound compound;
  read.InEach("compound.parts", message.parts(), [&](const v1::Part& fields) {
    Part& part = compound.parts.emplace_back();
    read.In("shape", [&] { part.shape = CompileShape(fields.shape(), read); });
    part.matrix = CompilePlacement(PlacementOf(fields), read);
    if (fields.has_rolling_friction()) part.rolling_friction = fields.rolling_friction();
    ReadSubstance(fields, part);
  });
  return compound;
}

}  // namespace

Shape CompileShape(const v1::Shape& message, FieldReader& read) {
  switch (message.geometry_case()) {
    case v1::Shape::kBox:
      return Box{read.Required<Vector>("box.half", message.box().half())};
    case v1::Shape::kSphere:
      return Sphere{message.sphere().radius()};
    case v1::Shape::kBounds:
      return Bounds{read.Required<Vector>("bounds.min", message.bounds().min()),
                    read.Required<Vector>("bounds.max", message.bounds().max()),
                    message.bounds().fit() == v1::FIT_SPHERE ? Fit::kSphere : Fit::kBox};
    case v1::Shape::kCapsule:
      return Capsule{message.capsule().radius(), message.capsule().half_height()};
    case v1::Shape::kCylinder:
      return Cylinder{message.cylinder().radius(), message.cylinder().half_height()};
    case v1::Shape::kHull:
      return Hull{ReadTriples("hull.points", message.hull().points(), read)};
    case v1::Shape::kMesh:
      return Mesh{ReadTriples("mesh.points", message.mesh().points(), read),
                  ReadTriples("mesh.triangles", message.mesh().triangles(), read)};
    case v1::Shape::kPointMasses:
      return PointMasses{ReadTriples("point_masses.points", message.point_masses().points(), read),
                         {message.point_masses().masses().begin(), message.point_masses().masses().end()}};
    case v1::Shape::kCompound:
      return CompileCompound(message.compound(), read);
    case v1::Shape::kRef:
      return Ref{message.ref()};
    case v1::Shape::GEOMETRY_NOT_SET:
      break;
  }
  read.Fail("",
            "is missing or empty; give it a box, sphere, bounds, capsule, cylinder, hull, mesh, point_masses, compound "
            "or ref");
  return {};
}

std::optional<Combine> ToCombine(v1::Combine rule) {
  switch (rule) {
    case v1::COMBINE_AVERAGE:
      return Combine::kAverage;
    case v1::COMBINE_MIN:
      return Combine::kMin;
    case v1::COMBINE_MAX:
      return Combine::kMax;
    case v1::COMBINE_MULTIPLY:
      return Combine::kMultiply;
    case v1::COMBINE_GEOMETRIC_MEAN:
      return Combine::kGeometricMean;
    default:
      return std::nullopt;
  }
}

}  // namespace tumble::server
