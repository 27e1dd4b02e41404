#include "solver/scene/validate_shapes.h"

#include <algorithm>
#include <string>
#include <variant>

#include "solver/geometry/placement.h"
#include "solver/scene/validate.h"

namespace tumble {
namespace {

constexpr double kMaxChildren = 1e7;  // In a scene. A few refs can stand for any number.

std::string Element(const char* field, std::size_t index) {
  return std::string(field) + "[" + std::to_string(index) + "]";
}

void CheckPoints(const char* field, const std::vector<Vector>& points, Checker& check) {
  if (points.empty()) check.FailMissing(field, "give x, y and z for each point");
}

// The other shapes have only ranges.
void Check(const auto& /*shape*/, Checker& /*check*/) {}

void Check(const Bounds& bounds, Checker& check) {
  for (int i = 0; i < 3; ++i) {
    if (bounds.max[i] >= bounds.min[i]) continue;
    check.Require(false, Element("bounds.max", i),
                  "at least " + Element("min", i) + " (" + FormatNumber(bounds.min[i]) + ")", bounds.max[i]);
  }
}

void Check(const Hull& hull, Checker& check) { CheckPoints("hull.points", hull.points, check); }

void Check(const Mesh& mesh, Checker& check) {
  CheckPoints("mesh.points", mesh.points, check);
  if (mesh.triangles.empty()) check.FailMissing("mesh.triangles", "give three point numbers for each triangle");
  for (std::size_t i = 0; i < 3 * mesh.triangles.size() && check.ok(); ++i) {
    const std::uint32_t point = mesh.triangles[i / 3][i % 3];
    if (point < mesh.points.size()) continue;
    check.Fail(Element("mesh.triangles", i), "is " + std::to_string(point) +
                                                 ", but the points are numbered from 0 to " +
                                                 std::to_string(mesh.points.size() - 1));
  }
  const auto has_area = [&](const auto& corners) {
    return HasArea(ToVec3(mesh.points[corners[0]]), ToVec3(mesh.points[corners[1]]), ToVec3(mesh.points[corners[2]]));
  };
  if (check.ok() && std::ranges::none_of(mesh.triangles, has_area)) {
    check.Fail("mesh.triangles", "none has any area: the corners of each lie on one line; check their numbers");
  }
}

void Check(const PointMasses& frame, Checker& check) {
  CheckPoints("point_masses.points", frame.points, check);
  if (frame.masses.size() != frame.points.size()) {
    check.FailLength("point_masses.masses", std::to_string(frame.points.size()) + " numbers, one for each point",
                     std::ssize(frame.points), std::ssize(frame.masses));
  }
}

void Check(const Compound& compound, Checker& check) {
  if (compound.parts.empty()) check.FailMissing("compound.parts", "give it at least one part");
}

void Check(const Ref& ref, Checker& check) {
  if (ref.name.empty()) check.FailMissing("ref", "give the name of a shape in shapes");
}

std::string TooDeep() {
  return "has compounds and refs more than " + std::to_string(kDeepestShape) + " deep; flatten them";
}

}  // namespace

void ShapeChecker::CheckNamed() {
  const auto for_each = [&](const auto& visit) {
    for (const auto& named : scene_.shapes) check_.InEntry("shapes", named.first, [&] { visit(named); });
  };
  for_each([&](const auto& named) { CheckFields(named.second, 0); });
  for_each([&](const auto& named) { MeasureNamed(named.first, 0); });
}

void ShapeChecker::CheckBodyShape(const Shape& shape) {
  CheckFields(shape, 0);
  if (!check_.ok()) return;
  children_ += Measure(shape, 0).children - 1;
  if (children_ <= kMaxChildren) return;
  check_.Fail("", "brings the scene's compounds to " + FormatNumber(children_) + " parts, and the limit is " +
                      FormatNumber(kMaxChildren));
}

void ShapeChecker::CheckFields(const Shape& shape, int depth) {
  if (depth > kDeepestShape) return check_.Fail("", TooDeep());
  std::visit([&](const auto& kind) { Check(kind, check_); }, shape);
  if (const auto* ref = std::get_if<Ref>(&shape); ref != nullptr && !scene_.shapes.contains(ref->name)) {
    check_.Fail("ref", "shapes has none named " + Quote(ref->name));
  }
  if (const auto* compound = std::get_if<Compound>(&shape)) {
    check_.InEach("compound.parts", compound->parts, [&](const Part& part) { CheckPart(part, depth); });
  }
}

void ShapeChecker::CheckPart(const Part& part, int depth) {
  check_.In("shape", [&] { CheckFields(part.shape, depth + 1); });
  CheckMatrix(part.matrix, check_);
  if (part.mass && part.density) check_.FailConflict("density", "mass");
  if (part.density && std::holds_alternative<PointMasses>(part.shape)) check_.Fail("density", kNothingToFill);
  CheckLayers(part, check_);
}

ShapeChecker::Bulk ShapeChecker::Measure(const Shape& shape, int depth) {
  if (depth > kDeepestShape) check_.Fail("", TooDeep());
  Bulk bulk;
  if (!check_.ok()) return bulk;
  if (const auto* ref = std::get_if<Ref>(&shape)) {
    bulk = MeasureNamed(ref->name, depth + 1);
    ++bulk.depth;
  } else if (const auto* compound = std::get_if<Compound>(&shape)) {
    bulk.children = 0;
    for (const Part& part : compound->parts) {
      const Bulk inner = Measure(part.shape, depth + 1);
      const Vec3 scales = ColumnLengths(Linear(part.matrix));
      bulk = {bulk.children + inner.children, std::max(bulk.depth, inner.depth + 1),
              std::min(bulk.min_scale, inner.min_scale * Smallest(scales)),
              std::max(bulk.max_scale, inner.max_scale * Largest(scales))};
    }
  }
  if (bulk.depth > kDeepestShape) check_.Fail("", TooDeep());
  if (bulk.min_scale < kShortestLength || bulk.max_scale > kLongestLength) {
    check_.Fail("", "has parts within parts whose scales multiply to under 1e-12 or over 1e12");
  }
  return bulk;
}

ShapeChecker::Bulk ShapeChecker::MeasureNamed(const std::string& name, int depth) {
  const auto [entry, is_new] = named_.try_emplace(name);
  if (is_new) entry->second = Measure(scene_.shapes.at(name), depth);
  if (!entry->second) check_.Fail("", "the shape " + Quote(name) + " contains itself; remove a ref");
  return entry->second.value_or(Bulk());
}

}  // namespace tumble
