// Validates a scene's shapes and bodies.
#include <algorithm>
#include <cmath>
#include <map>
#include <variant>

#include "solver/geometry/flat_shape.h"
#include "solver/geometry/key_track.h"
#include "solver/geometry/solid.h"
#include "solver/math/assert.h"
#include "solver/math/principal_axes.h"
#include "solver/scene/validate.h"

namespace tumble {
namespace {

constexpr double kMinMass = 1e-30;  // kg. These two also bound a moment of inertia, in kg·m².
constexpr double kMaxMass = 1e30;
constexpr double kMaxParts = 1e7;  // In a scene. Without a limit, a few nested refs could expand to any number.
constexpr const char* kNoVolume = "cannot be used with point_masses, which have no volume; remove it";

std::string ItemPath(const char* list, std::size_t index) {
  return std::string(list) + "[" + std::to_string(index) + "]";
}

template <class BodyOrPart>
void CheckLayers(const BodyOrPart& owner, Checker& check) {
  const auto check_name = [&](const std::string& name) {
    if (name.empty()) check.FailMissing("", "give the layer a name");
  };
  check.InEach("layers", owner.layers, check_name);
  check.InEach("collides_with", owner.collides_with, check_name);
}

// Checks a scene's shapes. A named shape is checked once, however many bodies use it.
class ShapeChecker {
 public:
  ShapeChecker(const Scene& scene, Checker& check) : shapes_(scene.shapes), check_(check) {}

  // Call before CheckBodyShape().
  void CheckNamedShapes() {
    for (const auto& named : shapes_) check_.InEntry("shapes", named.first, [&] { CheckShape(named.second, 0); });
    for (const auto& named : shapes_) check_.InEntry("shapes", named.first, [&] { ExpandNamed(named.first, 0); });
  }

  void CheckBodyShape(const Shape& shape, Kind kind) {
    CheckShape(shape, 0);
    if (!check_.ok()) return;
    const Expansion expansion = Expand(shape, 0);
    if (expansion.deforms && kind == Kind::kActive) {
      check_.Fail("", R"(has a mesh with keys, but only a passive body can deform; set "kind": "passive")");
    }
    total_parts_ += expansion.parts - 1;
    if (total_parts_ <= kMaxParts) return;
    check_.Fail("", "brings the scene's compounds to " + FormatNumber(total_parts_) + " parts, but the limit is " +
                        FormatNumber(kMaxParts) + "; use fewer parts");
  }

 private:
  // Totals for a shape once all of its compounds and refs are expanded.
  struct Expansion {
    double parts = 1;
    int depth = 0;
    double min_scale = 1;  // The extremes of the product of the scales of nested parts.
    double max_scale = 1;
    bool deforms = false;  // Whether any mesh in it has keys.
  };

  void CheckDepth(int depth) {
    if (depth <= kDeepestShape) return;
    check_.Fail("", "nests compounds and refs more than " + std::to_string(kDeepestShape) + " deep; flatten them");
  }

  void CheckPoints(const char* field, const std::vector<Vector>& points) {
    if (points.empty()) check_.FailMissing(field, "give x, y and z for each point");
  }

  void CheckBounds(const Bounds& bounds) {
    for (int i = 0; i < 3; ++i) {
      if (bounds.max[i] >= bounds.min[i]) continue;
      check_.Require(false, ItemPath("bounds.max", i),
                     "at least " + ItemPath("min", i) + " (" + FormatNumber(bounds.min[i]) + ")", bounds.max[i]);
    }
  }

  void CheckMesh(const Mesh& mesh) {
    CheckPoints("mesh.points", mesh.points);
    if (mesh.triangles.empty()) check_.FailMissing("mesh.triangles", "give three point numbers for each triangle");
    for (std::size_t i = 0; i < 3 * mesh.triangles.size() && check_.ok(); ++i) {
      const std::uint32_t point = mesh.triangles[i / 3][i % 3];
      if (point < mesh.points.size()) continue;
      check_.Fail(ItemPath("mesh.triangles", i), "is " + std::to_string(point) +
                                                     ", but the points are numbered from 0 to " +
                                                     std::to_string(mesh.points.size() - 1));
    }
    const auto has_area = [&](const auto& corners) {
      return HasArea(ToVec3(mesh.points[corners[0]]), ToVec3(mesh.points[corners[1]]), ToVec3(mesh.points[corners[2]]));
    };
    if (check_.ok() && std::ranges::none_of(mesh.triangles, has_area)) {
      check_.Fail("mesh.triangles", "every triangle has zero area; check the points and the point numbers");
    }
    check_.InEach("mesh.keys", mesh.keys, [&](const MeshKey& key) {
      if (key.points.size() != mesh.points.size()) {
        check_.FailLength("points", std::to_string(3 * mesh.points.size()) + " numbers, as the mesh's points do",
                          3 * std::ssize(mesh.points), 3 * std::ssize(key.points));
      }
      if (&key == mesh.keys.data() || key.time > (&key - 1)->time) return;
      check_.Require(false, "time", "after the key before it (" + FormatNumber((&key - 1)->time) + ")", key.time);
    });
  }

  void CheckPointMasses(const PointMasses& shape) {
    CheckPoints("point_masses.points", shape.points);
    if (shape.masses.size() == shape.points.size()) return;
    check_.FailLength("point_masses.masses", std::to_string(shape.points.size()) + " numbers, one for each point",
                      std::ssize(shape.points), std::ssize(shape.masses));
  }

  void CheckCompound(const Compound& compound, int depth) {
    if (compound.parts.empty()) check_.FailMissing("compound.parts", "give it at least one part");
    check_.InEach("compound.parts", compound.parts, [&](const Part& part) {
      check_.In("shape", [&] { CheckShape(part.shape, depth + 1); });
      CheckPlacement(part.matrix, {}, check_);
      if (part.mass && part.density) check_.FailConflict("density", "mass");
      if (part.density && std::holds_alternative<PointMasses>(part.shape)) check_.Fail("density", kNoVolume);
      CheckLayers(part, check_);
    });
  }

  void CheckRef(const Ref& ref) {
    if (ref.name.empty()) check_.FailMissing("ref", "give the name of an entry in shapes");
    if (!shapes_.contains(ref.name)) check_.Fail("ref", "there is no shape named " + Quote(ref.name) + " in shapes");
  }

  // Does not follow refs. For a box, a sphere, a capsule or a cylinder, CheckRanges() has checked everything.
  void CheckShape(const Shape& shape, int depth) {
    CheckDepth(depth);
    if (!check_.ok()) return;
    if (const auto* bounds = std::get_if<Bounds>(&shape)) CheckBounds(*bounds);
    if (const auto* hull = std::get_if<Hull>(&shape)) CheckPoints("hull.points", hull->points);
    if (const auto* mesh = std::get_if<Mesh>(&shape)) CheckMesh(*mesh);
    if (const auto* masses = std::get_if<PointMasses>(&shape)) CheckPointMasses(*masses);
    if (const auto* compound = std::get_if<Compound>(&shape)) CheckCompound(*compound, depth);
    if (const auto* ref = std::get_if<Ref>(&shape)) CheckRef(*ref);
  }

  // Follows refs, and checks the limits on nesting. The shape must have passed CheckShape().
  Expansion Expand(const Shape& shape, int depth) {
    CheckDepth(depth);
    Expansion total;
    if (!check_.ok()) return total;
    if (const auto* ref = std::get_if<Ref>(&shape)) {
      total = ExpandNamed(ref->name, depth + 1);
      ++total.depth;
    } else if (const auto* compound = std::get_if<Compound>(&shape)) {
      total.parts = 0;
      for (const Part& part : compound->parts) {
        const Expansion inner = Expand(part.shape, depth + 1);
        const Vec3 scales = ColumnLengths(Linear(part.matrix));
        total = {total.parts + inner.parts, std::max(total.depth, inner.depth + 1),
                 std::min(total.min_scale, inner.min_scale * Smallest(scales)),
                 std::max(total.max_scale, inner.max_scale * Largest(scales)), total.deforms || inner.deforms};
      }
    } else if (const auto* mesh = std::get_if<Mesh>(&shape)) {
      total.deforms = !mesh->keys.empty();
    }
    CheckDepth(total.depth);
    if (total.min_scale < kShortestLength || total.max_scale > kLongestLength) {
      check_.Fail("", "has nested parts whose scales multiply to under 1e-12 or over 1e12; check their scales");
    }
    return total;
  }

  Expansion ExpandNamed(const std::string& name, int depth) {
    const auto [entry, is_new] = expansions_.try_emplace(name);
    if (is_new) entry->second = Expand(shapes_.at(name), depth);
    if (!entry->second) check_.Fail("", "the shape " + Quote(name) + " contains itself; remove a ref");
    return entry->second.value_or(Expansion());
  }

  const decltype(Scene::shapes)& shapes_;
  Checker& check_;
  // By name. An entry is empty while its shape is being expanded, so meeting an empty one means a cycle of refs.
  std::map<std::string_view, std::optional<Expansion>> expansions_;
  double total_parts_ = 0;  // Not counting the first part of each body.
};

void CheckInertia(const Tensor& inertia, Checker& check) {
  const Mat3 tensor = ToMat3(inertia);
  if (!std::ranges::all_of(inertia, [](double x) { return std::abs(x) <= kMaxMass; })) {
    return check.Fail("inertia", "has a number that is too large; each must be at most " + FormatNumber(kMaxMass));
  }
  const double tolerance = 1e-6 * Largest(Abs(Vec3{tensor[0].x, tensor[1].y, tensor[2].z}));
  if (Largest(Abs(Vec3{tensor[0].y - tensor[1].x, tensor[0].z - tensor[2].x, tensor[1].z - tensor[2].y})) > tolerance) {
    check.Fail("inertia", "is not symmetric; each row of the tensor must equal the matching column");
  }
  if (const double smallest = Diagonalize(tensor).moments.x; smallest < kMinMass) {
    check.Fail("inertia", "has a moment of " + FormatNumber(smallest) + ", but each must be at least " +
                              FormatNumber(kMinMass) + "; to stop the body from rotating, use lock");
  }
}

// Checks an active body's mass where it is computed from densities, point masses or parts.
void CheckComputedMass(const Settings& settings, const Body& body, ShapeLibrary& library, Checker& check) {
  TUMBLE_ASSERT(check.ok());  // Building an invalid shape is not safe.
  const Shape& shape = library.Resolve(body.shape);
  const bool has_points = std::holds_alternative<PointMasses>(shape);
  if (!body.density && !has_points && !std::holds_alternative<Compound>(shape)) return;
  if (body.density && has_points) check.Fail("density", kNoVolume);

  const Matrix placement = PlacementAt(body, ActivationTime(settings, body));
  const char* field = body.density ? "density" : "shape";
  double mass = 0;
  if (IsBoxOrSphere(shape)) {
    mass = MakeSolid(body, placement, library).mass;
  } else {
    const FlatShape flat_shape = Flatten(body, Linear(placement), library);
    mass = flat_shape.distribution.mass;
    if (flat_shape.density_on_open_mesh) {
      check.Fail(
          field,
          "a density needs a closed mesh, but this one has holes or flipped triangles; repair it or give a mass");
    }
  }
  if (mass >= kMinMass && mass <= kMaxMass) return;
  check.Fail(field, "gives a mass of " + FormatNumber(mass) + " kg, but a mass must be from " + FormatNumber(kMinMass) +
                        " to " + FormatNumber(kMaxMass));
}

// The ranges of `mass` and `density` depend on the body's kind, so CheckRanges() does not know them.
void CheckMass(const Settings& settings, const Body& body, ShapeLibrary& library, Checker& check) {
  if (body.mass && body.density) check.FailConflict("density", "mass");
  if (body.kind == Kind::kPassive) {
    check.Require(body.mass.value_or(0) >= 0, "mass", "0 or more", body.mass.value_or(0));
    check.Require(body.density.value_or(0) >= 0, "density", "0 or more", body.density.value_or(0));
    return;
  }
  check.Within("mass", body.mass.value_or(1), kMinMass, kMaxMass);
  if (body.inertia) CheckInertia(*body.inertia, check);
  if (body.density) check.Require(*body.density > 0, "density", "above 0", *body.density);
  if (check.ok()) CheckComputedMass(settings, body, library, check);
}

void CheckAnimated(const Body& body, Checker& check) {
  if (body.animated.empty() || !check.ok()) return;
  if (body.kind == Kind::kPassive)
    return check.Fail("animated", "a passive body always follows its keys; make it active");
  if (body.keys.empty())
    return check.FailMissing("keys", "give the placements that the body follows while it is animated");
  if (body.start_frozen) check.FailConflict("start_frozen", "animated");
  if (KeyTrack(body.keys).Deforms())
    check.Fail("keys", "change the scale, which a body that returns to its keys must keep; give them all one scale");
  std::optional<double> free_from = body.release_time;
  check.InEach("animated", body.animated, [&](const Period& period) {
    const bool is_first = &period == body.animated.data();
    if (!is_first && !free_from) check.Fail("", "follows a period that lasts for ever; give that one a duration");
    if (free_from) {
      const std::string earlier = is_first ? "release_time" : "the end of the period before it";
      check.Require(period.start > *free_from, "start", "after " + earlier + " (" + FormatNumber(*free_from) + ")",
                    period.start);
    }
    free_from = period.duration ? std::optional(period.start + *period.duration) : std::nullopt;
  });
}

// Checks that the body's kind, velocities, keys, release_time and start_frozen do not contradict each other.
void CheckInitialMotion(const Body& body, Checker& check) {
  const auto refuse_velocity = [&](std::string_view problem) {
    if (body.velocity != Vector{}) check.Fail("velocity", problem);
    if (body.angular_velocity != Vector{}) check.Fail("angular_velocity", problem);
  };
  if (body.birth && !body.release_time) check.FailMissing("release_time", "give it too, usually the same as birth");
  if (body.birth && !body.animated.empty()) check.FailConflict("birth", "animated");
  if (body.kind == Kind::kPassive) {
    refuse_velocity("a passive body moves only by its keys; give it keys, or make it active");
    if (body.release_time) check.Fail("release_time", "a passive body cannot be released; make it active");
    return;
  }
  if (!body.keys.empty() && !body.release_time && body.animated.empty()) {
    check.Fail("keys", R"(an active body with keys needs a release_time; add one, or set "kind": "passive")");
  }
  if (!body.start_frozen) return;
  refuse_velocity("a body that starts frozen cannot have a velocity; use an impulse, or a release_time instead");
  if (body.release_time) check.FailConflict("start_frozen", "release_time");
}

}  // namespace

IndexById CheckBodies(const Scene& scene, Checker& check) {
  ShapeChecker shapes(scene, check);
  shapes.CheckNamedShapes();
  ShapeLibrary library(scene);
  IndexById bodies;
  bodies.reserve(scene.bodies.size());
  check.InEach("bodies", scene.bodies, [&](const Body& body) {
    check.About(body.id);
    CheckId(body.id, "bodies", "body", bodies, check);
    check.In("shape", [&] { shapes.CheckBodyShape(body.shape, body.kind); });
    CheckPlacement(body.matrix, body.keys, check);
    CheckInitialMotion(body, check);
    CheckAnimated(body, check);
    CheckMass(scene.settings, body, library, check);
    CheckLayers(body, check);
  });
  return bodies;
}

}  // namespace tumble
