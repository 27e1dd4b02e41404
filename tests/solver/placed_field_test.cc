// Turbulence, vortices and drag; fields that are keyed, carried, limited or act by area; and keyed gravity.
#include <gmock/gmock.h>

#include <numbers>

#include "solver/geometry/placement.h"
#include "tests/support/bake.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

Bake InField(std::vector<Body> bodies, const tumble::Field& field, double seconds) {
  Scene scene = InSpace(std::move(bodies), seconds);
  scene.fields = {field};
  scene.settings.record.velocities = true;
  return Bake(scene);
}

Vec3 LastVelocity(const Bake& bake, int body = 0) { return ToVec3(bake.VelocitiesAt(bake.frames() - 1)[body].linear); }

TEST(Turbulence, HasItsStrengthNoDriftAndEddiesOfItsSize) {
  Random random(1);
  std::vector<Body> balls;
  for (int i = 0; i < 1000; ++i) {
    const Vec3 position = random.InCube(500);
    balls.insert(balls.end(), {Ball(position, 0.001), Ball(position + Vec3{0.05, 0, 0}, 0.001)});
  }
  const Bake bake = InField(balls, {.turbulence = Turbulence{.strength = 3, .size = 2}}, 1.0 / 30);
  Vec3 mean{};
  double squares = 0;
  double differences = 0;
  for (int i = 0; i < 2000; i += 2) {
    mean += LastVelocity(bake, i) * 0.03;
    squares += LengthSquared(LastVelocity(bake, i) * 30) / 1000;
    differences += LengthSquared((LastVelocity(bake, i) - LastVelocity(bake, i + 1)) * 30) / 1000;
  }
  EXPECT_NEAR(std::sqrt(squares), 3, 0.15);
  EXPECT_LT(Length(mean), 0.3);
  EXPECT_LT(std::sqrt(differences), 0.3);
}

TEST(Vortex, PushesAroundInwardsAndUp) {
  const Bake bake = InField({Ball({105, 0, 7})},
                            {.vortex = Vortex{.strength = 3, .inward = 2, .lift = 1}, .position = {5, 0, 0}}, 0.1);
  EXPECT_LT(Length(LastVelocity(bake) - Vec3{-0.2, 0.3, 0.1}), 1e-4);
}

TEST(Drag, SlowsByItsThreeLawsAndOnlyWithinItsRadius) {
  const std::vector<Body> balls = {Ball({0, 0, 0}).Moving({4, 0, 0}).Spinning({0, 0, 5}),
                                   Ball({0, 99, 0}).Moving({4, 0, 0})};
  const Bake linear =
      InField(balls, {.drag = Drag{.linear = 1, .angular = 2}, .radius = 9, .falloff = Falloff::kConstant}, 1);
  EXPECT_NEAR(LastVelocity(linear).x, 4 * std::exp(-1), 1e-9);
  EXPECT_NEAR(linear.VelocitiesAt(30)[0].angular[2], 5 * std::exp(-2), 1e-9);
  EXPECT_EQ(LastVelocity(linear, 1).x, 4);
  EXPECT_NEAR(LastVelocity(InField(balls, {.drag = Drag{.quadratic = 0.5}}, 1)).x, 4.0 / 3, 2e-3);
}

TEST(FieldByArea, PushesEachShapeByWhatItShowsOverItsMass) {
  const Vec3 half = {0.02, 0.5, 0.1};
  const std::vector<std::pair<Body, double>> cases = {{Block({}, half), 0.2},
                                                      {Block({}, half, Turn(kZ, std::numbers::pi / 2)), 0.008},
                                                      {Block({}, half).Mass(4), 0.05},
                                                      {Ball({}, 0.3), 0.09 * std::numbers::pi},
                                                      {Placed(Hull{BoxCorners(half)}, {}), 0.2},
                                                      {Placed(BoxMesh(half), {}), 0.2},
                                                      {Placed(Cylinder{0.1, 0.5}, {}), 0.2},
                                                      {Placed(Capsule{0.1, 0.5}, {}), 0.2 + 0.01 * std::numbers::pi}};
  for (const auto& [body, area] : cases) {
    const Bake bake = InField({body}, {.radial = Radial{.center = {-1e6, 0, 0}, .pressure = 50}}, 0.1);
    EXPECT_NEAR(LastVelocity(bake).x / (50 * 0.1 * area), 1, 0.06) << area;
  }
}

TEST(FieldByArea, PushesGluedPiecesAsItWouldTheWhole) {
  const Body cut = Cube({}).Mass(100).With(&Body::fracture, Fracture{.pieces = 30, .strength = 1e9});
  const Bake bake = InField({cut}, {.radial = Radial{.center = {-1e6, 0, 0}, .pressure = 50}}, 0.2);
  EXPECT_NEAR(LastVelocity(bake).x, 0.1, 0.015);
}

TEST(PlacedField, PointsAlongTheAxesOfAMirroredCarrier) {
  Body fan = Cube({}).Passive();
  fan.matrix = ComposeMatrix({9, 0, 0}, kUpright, {1, -2, 1});
  const Bake bake = InField({Ball({}).With(&Body::charge, 1), fan}, {.electric = Vector{1, 2, 3}, .body = "b1"}, 1);
  EXPECT_LT(Length(LastVelocity(bake) - Vec3{1, -2, 3}), 1e-9);
}

TEST(FieldByArea, StillAirGivesATerminalVelocity) {
  Scene scene = WithoutGround({Block({}, {0.5, 0.5, 0.01}).Mass(2)}, 4);
  scene.fields = {{.wind = Wind{.air_density = 1.2}}};
  EXPECT_NEAR(Bake(scene).Velocity(120).z, -std::sqrt(2 * 2 * kG / 1.2), 1e-3);
}

TEST(PlacedField, FollowsItsKeys) {
  const std::vector<FieldKey> keys = {{.time = 0, .rotation = Turn(kZ, std::numbers::pi / 2), .factor = 0},
                                      {.time = 1, .rotation = Turn(kZ, std::numbers::pi / 2), .factor = 2}};
  const Bake bake = InField({Ball({}).With(&Body::charge, 1)}, {.electric = Vector{3, 0, 0}, .keys = keys}, 2);
  EXPECT_LT(Length(LastVelocity(bake) - Vec3{0, 9, 0}), 1e-9);
}

TEST(PlacedField, IsCarriedPastAFrozenBodyAndSparesItsCarrier) {
  Scene scene =
      InSpace({Ball({-10, 0, 0}, 0.1).Moving({10, 0, 0}), Ball({0, 1, 0}, 0.1).With(&Body::start_frozen, true)}, 2);
  scene.fields = {{.radial = Radial{.strength = 5, .radius = 2}, .position = {0, 0.2, 0}, .body = "b0"}};
  const Bake bake(scene);
  EXPECT_EQ(bake.Position(20, 1).y, 1);
  EXPECT_GT(bake.Velocity(60, 1).y, 0.3);
  EXPECT_LT(Length(bake.Position(60) - Vec3{10, 0, 0}), 1e-9);
}

TEST(PlacedField, ActsOnlyOnItsLayers) {
  const tumble::Field wind = {.wind = Wind{.velocity = {1, 0, 0}}, .layers = {"paper"}};
  const Body stone = Ball({0, 5, 0}).With(&Body::layers, {"stone"});
  const Bake bake = InField({Ball({}).With(&Body::layers, {"dust", "paper"}), stone}, wind, 1);
  EXPECT_GT(LastVelocity(bake).x, 0.6);
  EXPECT_EQ(LastVelocity(bake, 1).x, 0);
  EXPECT_THAT(InField({stone}, wind, 1).warnings(),
              testing::Contains(testing::HasSubstr("no body is on any of its layers")));
}

TEST(UniformField, MovesAllMassesAlikeUnlessItActsByCharge) {
  const std::vector<Body> balls = {Ball({}).Mass(4).With(&Body::charge, -2), Ball({0, 9, 0})};
  const Bake alike = InField(balls, {.uniform = Vector{3, 0, 0}}, 1);
  const Bake by_charge = InField(balls, {.uniform = Vector{3, 0, 0}, .by_charge = true}, 1);
  for (const int body : {0, 1}) {
    EXPECT_NEAR(LastVelocity(alike, body).x, 3, 1e-12);
    EXPECT_NEAR(LastVelocity(by_charge, body).x, body == 0 ? 1.5 : 0, 1e-12);
  }
}

TEST(Ramps, MeasureAlongTheFieldsAxesAndMultiply) {
  const auto factor_of = [](std::vector<Ramp> ramps) {
    // The field's Z axis is the world's X, so the ball is 4 m below the field's origin and 3 m from its axis.
    const tumble::Field field = {.keys = {{.position = Vector{5, 0, 0}, .rotation = Turn(kY, std::numbers::pi / 2)}},
                                 .uniform = Vector{0, 1e-6, 0},
                                 .ramps = std::move(ramps)};
    return LastVelocity(InField({Ball({1, 0, 3})}, field, 1)).y * 1e6;
  };
  const auto itself = [](RampMeasure measure) { return Ramp{measure, {-10, 10}, {-10, 10}}; };
  EXPECT_NEAR(factor_of({itself(RampMeasure::kDistance)}), 5, 1e-5);
  EXPECT_NEAR(factor_of({itself(RampMeasure::kRadius)}), 3, 1e-5);
  EXPECT_NEAR(factor_of({itself(RampMeasure::kHeight)}), -4, 1e-5);
  EXPECT_NEAR(factor_of({itself(RampMeasure::kAngle)}), std::atan2(3, -4), 1e-5);
  EXPECT_NEAR(factor_of({{.at = {6, 7}, .factors = {2, 9}}, {.at = {1, 4, 4}, .factors = {9, 9, 3}}}), 6, 1e-5);
}

TEST(Vortex, HasTheMagneticFieldOfAWire) {
  const Body ball = Ball({1e6, 0, 0}).Moving({0, 0, 2}).With(&Body::charge, 1);
  const Bake bake = InField({ball}, {.vortex = Vortex{.magnetic = std::numbers::pi / 2}}, 1);
  EXPECT_LT(Length(LastVelocity(bake) - Vec3{-2, 0, 0}), 1e-6);
}

TEST(PlacedField, PushesItsCarrierOnRequest) {
  const Body rocket = Cube({}, 0.5, Turn(kZ, std::numbers::pi / 2));
  const Bake bake = InField({rocket}, {.body = "b0", .uniform = Vector{2, 0, 0}, .pushes_carrier = true}, 1);
  EXPECT_LT(Length(LastVelocity(bake) - Vec3{0, 2, 0}), 1e-9);
}

TEST(KeyedGravity, WakesAndLiftsWhatHasFrozen) {
  Scene scene = Freezing(OnGround({Cube({0, 0, 0.5}), Ball({5, 0, 99}).With(&Body::gravity_scale, 0.5)}, 4));
  scene.settings.gravity_keys = {{2, {0, 0, -kG}}, {3, {0, 0, kG}}};
  scene.settings.record.velocities = true;
  const Bake bake(scene);
  EXPECT_NEAR(LastVelocity(bake).z, 1.25 * kG, 0.1);
  EXPECT_NEAR(LastVelocity(bake, 1).z, -kG / 2, 1e-9);
  EXPECT_THAT(bake.report().energy_gains, testing::IsEmpty());
}

}  // namespace
}  // namespace tumble::test
