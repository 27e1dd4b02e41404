#include "proto/convert/convert_scene.h"

#include <gmock/gmock.h>

#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "tests/proto/convert_support.h"
#include "tests/support/bake.h"

namespace tumble {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::StartsWith;

struct BadCase {
  std::string fields;
  std::string path;
  std::string advice;
};

TEST(ConvertScene, NamesTheFieldTheBodyAndWhatToChange) {
  const std::string identity = "[1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1]";
  const std::vector<BadCase> cases = {
      {"mass: 0", "mass", "above 0"},
      {"mass: -1", "mass", "above 0"},
      {"mass: nan", "mass", "finite"},
      {"mass: 1e-300", "mass", "from 1e-30"},
      {"friction: -0.1", "friction", "0 or more"},
      {"bounce: 1.5", "bounce", "from 0 to 1"},
      {"position: [0, inf, 0]", "position[1]", "finite"},
      {"position: [0, 0]", "position", "needs 3 numbers, but has 2"},
      {"rotation: [0, 0, 1]", "rotation", "needs 4 numbers"},
      {"rotation: [0, 0, 0, 0]", "rotation", "zero length"},
      {"scale: [1, 0, 1]", "scale[1]", "must not be 0"},
      {"velocity: [nan, 0, 0]", "velocity[0]", "finite"},
      {"angular_velocity: [0, 0, -inf]", "angular_velocity[2]", "finite"},
      {"matrix: [1, 0, 0]", "matrix", "needs 16 numbers"},
      {"matrix: [1,0,0,0, 0,1,0,0, 0,0,1,0, nan,0,0,1]", "matrix[12]", "finite"},
      {"matrix: [1,0,0,0, 0,0,0,0, 0,0,1,0, 0,0,0,1]", "matrix", "column 1 has zero length"},
      {"matrix: [1,0,0,0, 2,0,0,0, 0,0,1,0, 0,0,0,1]", "matrix", "one plane"},
      {"matrix: [1,0,0,5, 0,1,0,0, 0,0,1,0, 0,0,0,1]", "matrix", "looks transposed"},
      {"matrix: [1,0,0,5, 0,1,0,0, 0,0,1,0, 2,0,0,1]", "matrix", "projective"},
      {"position: [0, 0, 1] matrix: " + identity, "matrix", "one or the other"},
      {"birth: 1", "release_time", "missing"},
      {"shape {}", "shape", "missing"},
      {"shape { sphere {} }", "shape.sphere.radius", "above 0"},
      {"shape { box { half: [1, -1, 1] } }", "shape.box.half[1]", "above 0"},
      {"shape { box {} }", "shape.box.half", "needs 3 numbers"},
      {"shape { bounds { min: [0, 2, 0] max: [1, 1, 1] } }", "shape.bounds.max[1]", "at least min[1]"},
      {"shape { capsule { radius: 1 half_height: -1 } }", "shape.capsule.half_height", "0 or more"},
      {"shape { cylinder { radius: 1 } }", "shape.cylinder.half_height", "above 0"},
      {"shape { hull {} }", "shape.hull.points", "missing"},
      {"shape { hull { points: [0, 0, 0, 1] } }", "shape.hull.points", "in threes, but has 4"},
      {"shape { hull { points: [0, 0, 0, 1, nan, 0] } }", "shape.hull.points[4]", "finite"},
      {"shape { mesh { points: [0,0,0, 1,0,0, 0,1,0] triangles: [0, 1, 3] } }", "shape.mesh.triangles[2]",
       "from 0 to 2"},
      {"shape { mesh { points: [0,0,0, 1,0,0, 2,0,0] triangles: [0, 1, 2] } }", "shape.mesh.triangles", "zero area"},
      {"shape { mesh { points: [0,0,0, 1,0,0, 0,1,0] triangles: [0, 1, 2] } } density: 1", "density", "has holes"},
      {"shape { point_masses { points: [0, 0, 0] } }", "shape.point_masses.masses", "needs 1 numbers"},
      {"shape { point_masses { points: [0, 0, 0] masses: -1 } }", "shape.point_masses.masses[0]", "0 or more"},
      {"shape { point_masses { points: [0, 0, 0] masses: 0 } }", "shape", "a mass of 0"},
      {"shape { point_masses { points: [0, 0, 0] masses: 1 } } density: 1", "density", "no volume"},
      {"shape { compound {} }", "shape.compound.parts", "at least one"},
      {"shape { compound { parts {} } }", "shape.compound.parts[0].shape", "missing"},
      {"shape { compound { parts { shape { sphere { radius: 1 } } bounce: 2 } } }", "shape.compound.parts[0].bounce",
       "from 0 to 1"},
      {"shape { ref: 'rock' }", "shape.ref", R"(no shape named "rock")"},
      {"freeze { speed: -1 }", "freeze.speed", "0 or more"},
      {"kind: 7", "kind", "unknown value 7"},
      {"keys { time: 0 }", "keys", "release_time"},
      {"release_time: 1 keys { time: 2 } keys { time: 1 }", "keys[1].time", "after the key before it (2)"},
      {"release_time: nan", "release_time", "finite"},
      {"release_time: 1 kind: KIND_PASSIVE", "release_time", "make it active"},
      {"release_time: 1 start_frozen: true", "start_frozen", "one or the other"},
      {"start_frozen: true velocity: [1, 0, 0]", "velocity", "starts frozen"},
      {"mass: 1 density: 1", "density", "one or the other"},
      {"density: 0", "density", "above 0"},
      {"density: 1e30", "density", "gives a mass of 4.18879e+30 kg"},
      {"center_of_mass: [0, 0]", "center_of_mass", "needs 3 numbers"},
      {"center_of_mass: [0, nan, 0]", "center_of_mass[1]", "finite"},
      {"inertia: [1, 1]", "inertia", "3 moments or a tensor of 9"},
      {"inertia: [1, 0, 1]", "inertia", "use lock"},
      {"inertia: [1, inf, 1]", "inertia[4]", "finite"},
      {"inertia: [1,2,0, 2,1,0, 0,0,1]", "inertia", "a moment of -1"},
      {"inertia: [1,0.5,0, 0,1,0, 0,0,1]", "inertia", "not symmetric"},
      {"gravity_scale: inf", "gravity_scale", "finite"},
      {"charge: nan", "charge", "finite"},
      {"linear_damping: -1", "linear_damping", "0 or more"},
      {"angular_damping: 1e13", "angular_damping", "from 0 to 1e+12"},
      {"max_speed: -1", "max_speed", "0 or more"},
      {"max_spin: nan", "max_spin", "finite"},
      {"lock { position: [true] }", "lock.position", "needs 3 of true or false, but has 1"},
      {"rolling_friction: -1", "rolling_friction", "0 or more"},
      {"bounce_combine: 9", "bounce_combine", "unknown value 9"},
      {"collides_with: ['set', '']", "collides_with[1]", "empty"},
      {"kind: KIND_PASSIVE velocity: [1, 0, 0]", "velocity", "keys"},
      {"kind: KIND_PASSIVE keys { time: 1 } keys { time: 1 }", "keys[1].time", "after the key before"},
      {"kind: KIND_PASSIVE keys { position: [1] }", "keys[0].position", "needs 3 numbers"},
      {"kind: KIND_PASSIVE scale: [-1, 1, 1] keys {} keys { time: 1 matrix: " + identity + " }", "keys[1].matrix",
       "mirror"},
  };
  for (const BadCase& bad : cases) {
    EXPECT_THAT(ErrorOf(WithCrate(bad.fields)),
                AllOf(StartsWith("bodies[1]." + bad.path + R"( (body "crate"): )"), HasSubstr(bad.advice)));
  }
}

TEST(ConvertScene, NamesABadSetting) {
  const std::vector<BadCase> cases = {
      {"fps: 0", "fps", "above 0"},
      {"from_time: 4", "to", "at or after settings.from (4)"},
      {"to_time: nan", "to", "finite"},
      {"to_time: 1e9", "to", "limit"},
      {"first_frame: 2147483647", "first_frame", "32 bits"},
      {"substeps: 0", "substeps", "from 1"},
      {"gravity: [0, -9.8]", "gravity", "needs 3 numbers"},
      {"gravity: [0, 0, inf]", "gravity[2]", "finite"},
      {"ground { bounce: 2 }", "ground.bounce", "from 0 to 1"},
      {"freeze { frames: 0 }", "freeze.frames", "1 or more"},
      {"settle { hold: -1 }", "settle.hold", "0 or more"},
      {"ground { rolling_friction: -1 }", "ground.rolling_friction", "0 or more"},
      {"linear_damping: -1", "linear_damping", "0 or more"},
      {"max_spin: -1", "max_spin", "0 or more"},
  };
  for (const BadCase& bad : cases) {
    EXPECT_THAT(ErrorOf(Parse("settings { " + bad.fields + " }")),
                AllOf(StartsWith("settings." + bad.path + ": "), HasSubstr(bad.advice)));
  }
}

TEST(ConvertScene, NamesABadForceImpulseOrField) {
  const std::string crate = R"( (body "crate"))";
  const std::vector<BadCase> cases = {
      {"forces { body: 'crat' force: [1, 0, 0] }", "forces[0].body", R"(no body has the id "crat")"},
      {"forces { body: '' force: [1, 0, 0] }", "forces[0].body", "empty"},
      {"forces { body: 'wall' force: [1, 0, 0] }", R"(forces[0].body (body "wall"))", "passive"},
      {"forces { force: [1, 0, 0] } forces {}", "forces[1]", "needs one of force, acceleration and torque"},
      {"forces { force: [1, 0, 0] torque: [1, 0, 0] }", "forces[0]", "more than one"},
      {"forces { body: 'crate' torque: [1, 0] }", "forces[0].torque" + crate, "needs 3 numbers"},
      {"forces { acceleration: [0, 0, nan] }", "forces[0].acceleration[2]", "finite"},
      {"forces { body: 'crate' force: [1, 0, 0] duration: -1 }", "forces[0].duration" + crate, "0 or more"},
      {"forces { torque: [1, 0, 0] point: [1, 0, 0] }", "forces[0].point", "remove it"},
      {"impulses { impulse: [1, 0, 0] }", "impulses[0].body", "missing"},
      {"impulses { body: 'crat' impulse: [1, 0, 0] }", "impulses[0].body", "no body has the id"},
      {"impulses { body: 'crate' }", "impulses[0]" + crate, "needs one of impulse and angular_impulse"},
      {"impulses { body: 'crate' impulse: [1, 0, 0] time: inf }", "impulses[0].time" + crate, "finite"},
      {"fields {}", "fields[0]", "needs one of electric, magnetic, wind, radial, turbulence, vortex, drag and uniform"},
      {"fields { electric: [1, 0, 0] magnetic: [1, 0, 0] }", "fields[0]", "an entry of its own"},
      {"fields { magnetic: [1, 0, 0] duration: -1 }", "fields[0].duration", "0 or more"},
      {"fields { uniform: [1, 0, 0] ramps {} }", "fields[0].ramps[0].at", "missing"},
      {"fields { uniform: [1, 0, 0] ramps { at: [2, 1] factors: [1, 1] } }", "fields[0].ramps[0].at", "in order"},
      {"fields { uniform: [1, 0, 0] ramps { at: [1, 2] factors: 1 } }", "fields[0].ramps[0].factors", "each of the 2"},
      {"fields { drag {} ramps { at: 1 factors: -1 } }", "fields[0].ramps[0].factors", "0 or more"},
      {"fields { electric: [1, 0, 0] by_charge: true }", "fields[0].by_charge", "already acts by charge"},
      {"fields { uniform: [1, 0, 0] pushes_carrier: true }", "fields[0].body", "missing"},
      {"fields { wind {} }", "fields[0].wind.velocity", "needs 3 numbers"},
      {"fields { wind { velocity: [1, 0, 0] drag: -1 } }", "fields[0].wind.drag", "0 or more"},
      {"fields { radial {} }", "fields[0].radial.strength", "missing"},
      {"fields { radial { strength: 1 radius: 0 } }", "fields[0].radial.radius", "above 0"},
      {"fields { radial { strength: 1 falloff: FALLOFF_INVERSE_SQUARE } }", "fields[0].radial.radius", "missing"},
  };
  for (const BadCase& bad : cases) {
    v1::Scene scene = WithCrate("");
    scene.MergeFrom(Parse("bodies { id: 'wall' kind: KIND_PASSIVE shape { sphere { radius: 1 } } } " + bad.fields));
    EXPECT_THAT(ErrorOf(scene), AllOf(StartsWith(bad.path + ": "), HasSubstr(bad.advice)));
  }
}

TEST(ConvertScene, RefusesEmptyRepeatedAndOverlongIds) {
  v1::Scene scene = WithCrate("");
  for (const auto& [id, advice] : {std::pair<std::string, std::string>("", "empty"),
                                   {"first", "also the id of bodies[0]"},
                                   {std::string(100'000, 'x'), "longer than"}}) {
    scene.mutable_bodies(1)->set_id(id);
    EXPECT_THAT(ErrorOf(scene),
                AllOf(StartsWith("bodies[1].id"), HasSubstr(advice), testing::SizeIs(testing::Lt(300))));
  }
}

TEST(ConvertScene, RefusesAnUnknownFieldOnTheWire) {
  v1::Scene scene = WithCrate("");
  ASSERT_TRUE(scene.mutable_bodies(1)->mutable_shape()->mutable_sphere()->MergeFromString("\x78\x01"));
  EXPECT_THAT(ErrorOf(scene), StartsWith(R"(bodies[1].shape.sphere (body "crate"): unknown field number 15)"));
}

TEST(ConvertScene, HonoursAPinnedRevision) {
  EXPECT_TRUE(ConvertScene(Parse("solver_revision: " + std::to_string(SolverRevision()))).ok());
  EXPECT_EQ(ConvertScene(Parse("solver_revision: 9999")).status().code(), absl::StatusCode::kFailedPrecondition);
}

TEST(ConvertScene, DistinguishesAbsentFromZero) {
  const Scene scene = *ConvertScene(WithCrate("friction: 0 bounce: 0"));
  EXPECT_EQ(scene.bodies[0].friction, 0.5);
  EXPECT_EQ(scene.bodies[0].bounce, 0.1);
  EXPECT_EQ(scene.bodies[1].friction, 0);
  EXPECT_EQ(scene.bodies[1].bounce, 0);
  EXPECT_EQ(scene.settings.to_time, 3);
  EXPECT_EQ(ConvertScene(Parse("settings { to_time: 0 }"))->settings.to_time, 0);
}

TEST(ConvertScene, CarriesEachMotionFieldOfABodyAndTheWorld) {
  v1::Scene message = WithCrate(R"(
      density: 2 center_of_mass: [1, 2, 3] inertia: [4, 5, 6] gravity_scale: 0 charge: 7 release_time: 0
      linear_damping: 8 angular_damping: 9 max_speed: 0 max_spin: 10 rolling_friction: 11
      lock { position: [false, true, false] rotation: [true, false, false] } layers: 'a' collides_with: ['b', 'c'])");
  message.MergeFrom(Parse(
      "settings { linear_damping: 1 angular_damping: 2 max_speed: 3 max_spin: 4 ground { rolling_friction: 5 } }"));
  const Scene scene = *ConvertScene(message);
  const Body& body = scene.bodies[1];
  const Settings& world = scene.settings;
  EXPECT_THAT(std::tie(body.mass, body.density, body.center_of_mass, body.inertia),
              FieldsAre(std::nullopt, 2, Vector{1, 2, 3}, Tensor{4, 0, 0, 0, 5, 0, 0, 0, 6}));
  EXPECT_THAT(std::tie(body.gravity_scale, body.charge, body.release_time, body.rolling_friction),
              FieldsAre(0, 7, 0, 11));
  EXPECT_THAT(std::tie(body.linear_damping, body.angular_damping, body.max_speed, body.max_spin),
              FieldsAre(8, 9, 0, 10));
  EXPECT_THAT(body.lock, FieldsAre(ElementsAre(false, true, false), ElementsAre(true, false, false)));
  EXPECT_THAT(std::tie(body.layers, body.collides_with), FieldsAre(ElementsAre("a"), ElementsAre("b", "c")));
  EXPECT_THAT(std::tie(world.linear_damping, world.angular_damping, world.max_speed, world.max_spin),
              FieldsAre(1, 2, 3, 4));
  EXPECT_EQ(world.ground.rolling_friction, 5);
}

TEST(ConvertScene, CarriesEachCombineRule) {
  for (const auto& [name, rule] : {std::pair<std::string, Combine>("AVERAGE", Combine::kAverage),
                                   {"MIN", Combine::kMin},
                                   {"MAX", Combine::kMax},
                                   {"MULTIPLY", Combine::kMultiply},
                                   {"GEOMETRIC_MEAN", Combine::kGeometricMean}}) {
    const Body rough = ConvertScene(WithCrate("friction_combine: COMBINE_" + name))->bodies[1];
    EXPECT_THAT(std::tie(rough.friction_combine, rough.bounce_combine), FieldsAre(rule, std::nullopt));
    EXPECT_EQ(ConvertScene(WithCrate("bounce_combine: COMBINE_" + name))->bodies[1].bounce_combine, rule);
  }
}

TEST(ConvertScene, CarriesForcesImpulsesAndFields) {
  v1::Scene message = WithCrate("");
  message.MergeFrom(Parse(R"(
      forces { body: 'crate' force: [1, 0, 0] point: [2, 0, 0] start: 0 duration: 0 }
      forces { acceleration: [3, 0, 0] } forces { torque: [4, 0, 0] }
      impulses { body: 'crate' time: 5 impulse: [1, 0, 0] point: [2, 0, 0] }
      impulses { body: 'first' angular_impulse: [3, 0, 0] }
      fields { electric: [1, 0, 0] start: 6 duration: 7 } fields { magnetic: [2, 0, 0] }
      fields { wind { velocity: [3, 0, 0] } } fields { wind { velocity: [3, 0, 0] drag: 0 } }
      fields { radial { center: [4, 0, 0] strength: -8 radius: 9 falloff: FALLOFF_INVERSE_SQUARE } }
      fields { radial { strength: 0 falloff: FALLOFF_CONSTANT } } fields { radial { strength: 1 } })"));
  const Scene scene = *ConvertScene(message);
  const auto x = [](double value) { return Vector{value, 0, 0}; };
  constexpr std::nullopt_t kAbsent = std::nullopt;
  EXPECT_THAT(scene.forces[0], FieldsAre("crate", x(1), kAbsent, kAbsent, x(2), 0, 0));
  EXPECT_THAT(scene.forces[1], FieldsAre(kAbsent, kAbsent, x(3), kAbsent, kAbsent, kAbsent, kAbsent));
  EXPECT_EQ(scene.forces[2].torque, x(4));
  EXPECT_THAT(scene.impulses[0], FieldsAre("crate", 5, x(1), kAbsent, x(2)));
  EXPECT_THAT(scene.impulses[1], FieldsAre("first", kAbsent, kAbsent, x(3), kAbsent));
  const std::vector<Field>& fields = scene.fields;
  EXPECT_THAT(std::tie(fields[0].electric, fields[0].start, fields[0].duration, fields[1].magnetic),
              FieldsAre(x(1), 6, 7, x(2)));
  EXPECT_THAT(fields[2].wind.value(), FieldsAre(x(3), 1, kAbsent));
  EXPECT_EQ(fields[3].wind.value().drag, 0);
  EXPECT_THAT(fields[4].radial.value(), FieldsAre(x(4), -8, 9, Falloff::kInverseSquare, kAbsent));
  EXPECT_THAT(fields[5].radial.value(), FieldsAre(x(0), 0, kAbsent, Falloff::kConstant, kAbsent));
  EXPECT_EQ(fields[6].radial.value().falloff, Falloff::kLinear);
}

TEST(ConvertScene, ATargetsRotationAppliesAfterItsBodysMirrors) {
  for (const char* scale : {"1, -2, 1", "1, 1, -1", "-1, -1, 1", "-1, 1, 1", "1, -1, -1"}) {
    v1::Scene message = WithCrate(std::string("rotation: [1, 2, 3, 4] scale: [") + scale + "]");
    message.MergeFrom(Parse("targets { body: 'crate' time: 1 position: [0, 0, 0] rotation: [1, 2, 3, 4] }"));
    const Scene scene = ConvertScene(message).value();
    const Matrix& own = scene.bodies[1].matrix;
    EXPECT_THAT(WithRotation(own, scene.targets[0].rotation.value()),
                testing::Pointwise(testing::DoubleNear(1e-12), own))
        << scale;
  }
}

TEST(ConvertScene, AKeyTakesWhatItOmitsFromTheBody) {
  for (const char* placement : {"position: [1, 2, 3] rotation: [0, 0, 1, 0] scale: [-2, 3, 4]",
                                "matrix: [2,0,0,0, 0,-3,0,0, 0,0,4,0, 1,2,3,1]"}) {
    const std::string keys = " kind: KIND_PASSIVE keys { position: [7, 8, 9] } keys { time: 1 rotation: [1, 0, 0, 0] }";
    const Body body = ConvertScene(WithCrate(placement + keys))->bodies[1];
    EXPECT_EQ(test::LargestDifference(body.keys[0].matrix, ComposeMatrix({7, 8, 9}, {0, 0, 1, 0}, {-2, 3, 4})), 0);
    EXPECT_EQ(test::LargestDifference(body.keys[1].matrix, ComposeMatrix({1, 2, 3}, {1, 0, 0, 0}, {-2, 3, 4})), 0);
  }
}

}  // namespace
}  // namespace tumble
