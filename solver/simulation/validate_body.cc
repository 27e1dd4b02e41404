#include <algorithm>
#include <cmath>
#include <string>
#include <variant>

#include "solver/geometry/key_track.h"
#include "solver/geometry/solid.h"
#include "solver/math/principal_axes.h"
#include "solver/simulation/clock.h"
#include "solver/simulation/validate.h"

namespace tumble {
namespace {

constexpr std::size_t kLongestId = 1024;  // Bytes.
constexpr double kLightest = 1e-30;
constexpr double kHeaviest = 1e30;

void CheckShape(const Shape& shape, Checker& check) {
  const auto check_size = [&](std::string_view field, double size) {
    check.Positive(field, size, kShortestLength, kLongestLength);
  };
  if (const auto* box = std::get_if<Box>(&shape)) {
    Checker::ForEachOutside("shape.box.half", box->half, kShortestLength, kLongestLength, check_size);
  } else if (const auto* sphere = std::get_if<Sphere>(&shape)) {
    check_size("shape.sphere.radius", sphere->radius);
  } else {
    const auto& bounds = std::get<Bounds>(shape);
    check.AllWithin("shape.bounds.min", bounds.min, kLongestLength);
    check.AllWithin("shape.bounds.max", bounds.max, kLongestLength);
    for (int i = 0; i < 3; ++i) {
      if (bounds.max[i] >= bounds.min[i]) continue;
      const std::string index = "[" + std::to_string(i) + "]";
      check.Require(false, "shape.bounds.max" + index,
                    "at least min" + index + " (" + FormatNumber(bounds.min[i]) + ")", bounds.max[i]);
    }
  }
}

void CheckMatrix(const Matrix& matrix, Checker& check) {
  check.AllWithin("matrix", matrix, kLongestLength);
  if (std::abs(matrix[3]) + std::abs(matrix[7]) + std::abs(matrix[11]) + std::abs(matrix[15] - 1) > 1e-6) {
    check.Fail("matrix",
               "is projective: elements 3, 7, 11 and 15 must be 0, 0, 0 and 1. "
               "Matrices are column-major, with the translation in 12, 13 and 14");
  }
  const Mat3 linear = Linear(matrix);
  const Vec3 lengths = ColumnLengths(linear);
  for (int column = 0; column < 3; ++column) {
    if (lengths[column] >= kShortestLength) continue;
    check.Fail("matrix", "column " + std::to_string(column) + " has zero length; give that axis a scale other than 0");
  }
  if (std::abs(Determinant(linear)) < 1e-9 * lengths.x * lengths.y * lengths.z) {
    check.Fail("matrix", "is flat: its first three columns lie in one plane; give it three independent axes");
  }
}

void CheckKeys(const std::vector<Key>& keys, Checker& check) {
  const Key* previous = nullptr;
  check.InEach("keys", keys, [&](const Key& key) {
    check.Time("time", key.time);
    CheckMatrix(key.matrix, check);
    if (previous != nullptr && key.time <= previous->time) {
      check.Require(false, "time", "after the key before it (" + FormatNumber(previous->time) + ")", key.time);
    }
    if (previous != nullptr &&
        SignOf(Determinant(Linear(key.matrix))) != SignOf(Determinant(Linear(previous->matrix)))) {
      check.Fail("matrix", "is the mirror image of the key before it; mirror all of a body's keys or none");
    }
    previous = &key;
  });
}

void CheckInertia(const Tensor& inertia, Checker& check) {
  const Mat3 tensor = ToMat3(inertia);
  if (!std::ranges::all_of(inertia, [](double x) { return std::abs(x) <= kHeaviest; })) {
    return check.Fail("inertia", "must be finite numbers of at most " + FormatNumber(kHeaviest));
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

// The shape and the placements must be valid.
void CheckMass(const Settings& settings, const Body& body, Checker& check) {
  if (body.mass && body.density) check.Fail("density", "is given along with mass; use one or the other");
  check.AllWithin("center_of_mass", body.center_of_mass, kLongestLength);
  if (body.kind == Kind::kPassive) {
    check.NotNegative("mass", body.mass.value_or(0));
    check.NotNegative("density", body.density.value_or(0));
    check.AllWithin("inertia", body.inertia);
    return;
  }
  check.Positive("mass", body.mass.value_or(1), kLightest, kHeaviest);
  if (body.inertia) CheckInertia(*body.inertia, check);
  if (!body.density) return;
  check.Positive("density", *body.density, 0, std::numeric_limits<double>::max());
  if (!check.ok()) return;
  const Matrix placement = body.keys.empty() ? body.matrix : KeyTrack(body.keys).At(FreeTime(settings, body));
  if (const double mass = MakeSolid(body, placement).mass; mass < kLightest || mass > kHeaviest) {
    check.Fail("density", "gives a mass of " + FormatNumber(mass) + " kg, which must be from " +
                              FormatNumber(kLightest) + " to " + FormatNumber(kHeaviest));
  }
}

// How the body first comes to move.
void CheckStart(const Body& body, Checker& check) {
  check.AllWithin("velocity", body.velocity);
  check.AllWithin("angular_velocity", body.angular_velocity);
  check.Time("release_time", body.release_time);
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
  if (body.release_time) check.Fail("start_frozen", "is given along with release_time; use one or the other");
}

void CheckLayers(std::string_view field, const std::vector<std::string>& names, Checker& check) {
  check.InEach(field, names, [&](const std::string& name) {
    if (name.empty()) check.Fail("", "is empty; give the layer a name");
  });
}

}  // namespace

void CheckBody(const Settings& settings, const Body& body, Checker& check) {
  if (body.id.empty()) check.Fail("id", "is missing or empty; give each body an id of its own");
  if (body.id.size() > kLongestId) {
    check.Fail("id", "is longer than " + std::to_string(kLongestId) + " bytes; shorten it");
  }
  CheckShape(body.shape, check);
  CheckMatrix(body.matrix, check);
  CheckKeys(body.keys, check);
  CheckStart(body, check);
  CheckMass(settings, body, check);
  CheckMaterial(body.friction, body.bounce, body.rolling_friction, check);
  CheckLayers("layers", body.layers, check);
  CheckLayers("collides_with", body.collides_with, check);
  check.Within("gravity_scale", body.gravity_scale, -kStrongest, kStrongest);
  check.Within("charge", body.charge, -kStrongest, kStrongest);
  CheckDampingAndLimits(body, check);
  CheckFreeze(body.freeze, 0, check);
}

}  // namespace tumble
