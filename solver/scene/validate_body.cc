#include <algorithm>
#include <cmath>
#include <string>
#include <variant>

#include "solver/geometry/flat_shape.h"
#include "solver/geometry/key_track.h"
#include "solver/geometry/solid.h"
#include "solver/math/principal_axes.h"
#include "solver/scene/clock.h"
#include "solver/scene/validate.h"

namespace tumble {
namespace {

void CheckInertia(const Tensor& inertia, Checker& check) {
  const Mat3 tensor = ToMat3(inertia);
  if (!std::ranges::all_of(inertia, [](double x) { return std::abs(x) <= kHeaviest; })) {
    return check.Fail("inertia", "must be numbers of at most " + FormatNumber(kHeaviest));
  }
  const double rounding = 1e-6 * Largest(Abs(Vec3{tensor[0].x, tensor[1].y, tensor[2].z}));
  if (Largest(Abs(Vec3{tensor[0].y - tensor[1].x, tensor[0].z - tensor[2].x, tensor[1].z - tensor[2].y})) > rounding) {
    check.Fail("inertia", "is not symmetric; a tensor equals its transpose");
  }
  if (const double least = Diagonalize(tensor).moments.x; least < kLightest) {
    check.Fail("inertia", "has a moment of " + FormatNumber(least) + ", and each must be at least " +
                              FormatNumber(kLightest) + "; to stop a rotation, use lock");
  }
}

// What an active body's shape makes of its masses and densities.
void CheckWeight(const Settings& settings, const Body& body, ShapeLibrary& library, Checker& check) {
  const Shape& shape = library.Resolve(body.shape);
  const bool has_points = std::holds_alternative<PointMasses>(shape);
  if (!body.density && !has_points && !std::holds_alternative<Compound>(shape)) return;
  if (body.density && has_points) check.Fail("density", kNothingToFill);

  const Matrix placement = body.keys.empty() ? body.matrix : KeyTrack(body.keys).At(FreeTime(settings, body));
  const char* field = body.density ? "density" : "shape";
  double mass = 0;
  if (IsBoxOrSphere(shape)) {
    mass = MakeSolid(body, placement, library).mass;
  } else {
    const FlatShape flat_shape = Flatten(body, Linear(placement), library);
    mass = flat_shape.spread.mass;
    if (flat_shape.unfillable) {
      check.Fail(field,
                 "a density cannot fill a mesh that has holes, or triangles wound against their neighbours; "
                 "close the mesh, or give it a mass");
    }
  }
  if (mass >= kLightest && mass <= kHeaviest) return;
  check.Fail(field, "gives a mass of " + FormatNumber(mass) + " kg, which must be from " + FormatNumber(kLightest) +
                        " to " + FormatNumber(kHeaviest));
}

// The shape and the placements must be valid.
void CheckMass(const Settings& settings, const Body& body, ShapeLibrary& library, Checker& check) {
  if (body.mass && body.density) check.FailConflict("density", "mass");
  if (body.kind == Kind::kPassive) {
    check.Require(body.mass.value_or(0) >= 0, "mass", "0 or more", body.mass.value_or(0));
    check.Require(body.density.value_or(0) >= 0, "density", "0 or more", body.density.value_or(0));
    return;
  }
  check.Within("mass", body.mass.value_or(1), kLightest, kHeaviest);
  if (body.inertia) CheckInertia(*body.inertia, check);
  if (body.density) check.Require(*body.density > 0, "density", "above 0", *body.density);
  if (check.ok()) CheckWeight(settings, body, library, check);
}

// How the body first comes to move.
void CheckStart(const Body& body, Checker& check) {
  const auto refuse_velocity = [&](std::string_view problem) {
    if (body.velocity != Vector{}) check.Fail("velocity", problem);
    if (body.angular_velocity != Vector{}) check.Fail("angular_velocity", problem);
  };
  if (body.kind == Kind::kPassive) {
    refuse_velocity("a passive body moves only by its keys; give it keys, or make it active");
    if (body.release_time) check.Fail("release_time", "a passive body is never released; make it active");
    return;
  }
  if (!body.keys.empty() && !body.release_time) {
    check.Fail("keys",
               R"(an active body follows keys only until its release_time; give it one, or set "kind": "passive")");
  }
  if (!body.start_frozen) return;
  refuse_velocity("a body that starts frozen has none; use an impulse, or a release_time in place of start_frozen");
  if (body.release_time) check.FailConflict("start_frozen", "release_time");
}

}  // namespace

void CheckBody(const Settings& settings, const Body& body, ShapeLibrary& library, Checker& check) {
  CheckMatrix(body.matrix, check);
  CheckKeys(body.keys, check);
  CheckStart(body, check);
  CheckMass(settings, body, library, check);
  CheckLayers(body, check);
}

}  // namespace tumble
