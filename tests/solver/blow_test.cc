// What impacts and blasts do to glued pieces.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/support/joints.h"
#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

using testing::IsEmpty;

TUMBLE_SEEDED_SUITE(Blows);

// A ball that flies level along Y, and a wall of 4 by 3 m that is glued to the ground.
Scene WallAndBall(Preset material, const Fracture& fracture, double mass, double speed, double seconds) {
  const Body ball = Ball({0, -0.6, 1.7}, 0.4).Mass(mass).Moving({0, speed, 0}).With(&Body::gravity_scale, 0);
  Scene scene = OnGround(
      {ball, Block({0, 0, 1.5}, {2, 0.1, 1.5}).With(&Body::material, material).With(&Body::fracture, fracture)},
      seconds);
  scene.glue = {{.bodies = {"b1"}, .material = material, .ground = true}};
  return scene;
}

double CrackedArea(const Bake& bake) {
  double area = 0;
  for (const Break& event : bake.breaks()) area += event.area;
  return area;
}

TEST_P(Blows, AWallStopsAndLetsThroughTheSameBallsForAnyPiecesAndSubsteps) {
  for (const auto& [pieces, substeps] : {std::pair(100, 20), std::pair(100, 80), std::pair(600, 20)}) {
    const auto bake = [&](double mass, double speed) {
      Scene scene = WallAndBall(Preset::kConcrete, {pieces, GetParam()}, mass, speed, 0.2);
      scene.settings.substeps = substeps;
      return Bake(scene);
    };
    EXPECT_THAT(bake(0.4, 25).breaks(), IsEmpty());
    EXPECT_LT(bake(100, 6).Velocity(-1).y, 0.1);
    const Bake holed = bake(1000, 20);
    EXPECT_NEAR(holed.Velocity(-1).y, 12.5, 4) << pieces << " " << substeps;
    EXPECT_LT(holed.Max([&](int frame) { return holed.TopSpeed(frame); }, 1), 40);
  }
}

TEST_P(Blows, TheDamageIsLocalAndCostsEnergy) {
  Scene scene = WallAndBall(Preset::kConcrete, {400, GetParam()}, 200, 10, 0.1);
  for (const double toughness : {600.0, 3e4}) {
    scene.glue[0].toughness = toughness;
    const Bake bake(scene);
    EXPECT_FALSE(bake.breaks().empty());
    EXPECT_LT(CrackedArea(bake) * toughness, 1e4);
    const auto is_near = [](const Break& event) { return Length(ToVec3(event.position) - Vec3{0, 0, 1.7}) < 1; };
    EXPECT_GT(std::ranges::count_if(bake.breaks(), is_near), 0.7 * std::ssize(bake.breaks()));
  }
}

// The wall weighs 4.6 t, so the ball's momentum is enough to tip it over.
TEST_P(Blows, ASlowHeavyBallTopplesBrickwork) {
  const Bake bake(WallAndBall(Preset::kBrick, {.pieces = 150}, Draw(1000, 1500), 4, 2.5));
  int fallen = 0;
  for (int brick = 1; brick < bake.bodies(); ++brick) fallen += bake.Position(-1, brick).y > 0.3 ? 1 : 0;
  EXPECT_GT(fallen, bake.bodies() / 5);
  EXPECT_THAT(bake.report().energy_gains, IsEmpty());
}

TEST_P(Blows, CracksRunThroughGlassAndTheStrikerPaysForThem) {
  const Body pane = Block({}, {0.5, 0.002, 0.5})
                        .With(&Body::material, Preset::kGlass)
                        .With(&Body::fracture, Fracture{100, GetParam()});
  std::vector<Body> bodies = {Ball({0, -0.1, 0}, 0.04).Mass(1).Moving({0, 10, 0}), pane};
  for (const double x : {-0.6, 0.6}) bodies.push_back(Block({x, 0, 0}, {0.1, 0.1, 0.5}).Passive());
  Scene scene = InSpace(bodies, 0.1);
  scene.glue = {{.bodies = {"b[123]"}, .material = Preset::kGlass}};
  const Bake bake(scene);
  EXPECT_GT(bake.Position(-1).y, 0.3);
  EXPECT_GT(Length(ToVec3(
                std::ranges::max(bake.breaks(), {}, [](const Break& event) { return Length(ToVec3(event.position)); })
                    .position)),
            0.3);
  EXPECT_LT(bake.report().kinetic_energy[1], 50);
}

TEST_P(Blows, ABlastBreaksAWallHoweverShortItIs) {
  for (const double seconds : {1e-3, 0.03}) {
    Scene scene = WallAndBall(Preset::kConcrete, {150, GetParam()}, 1, 0, 0.2);
    scene.fields = {{.radial = Radial{{0, -0.5, 1}, 20 / seconds, 1.5}, .start = 0.051, .duration = seconds}};
    EXPECT_GT(CrackedArea(Bake(scene)), 1) << seconds;
    scene.fields[0].radial->strength = 0.1 / seconds;
    EXPECT_THAT(Bake(scene).breaks(), IsEmpty()) << seconds;
  }
}

TEST_P(Blows, RubbleUnderAHeavySlabIsCrushedAndNotShotOut) {
  const auto cut = [](BodyBuilder body, const Fracture& fracture) {
    return body.With(&Body::material, Preset::kConcrete).With(&Body::fracture, fracture);
  };
  Scene scene = OnGround({cut(Block({0, 0, 1.5}, {1.5, 1.5, 0.6}, {0.1, 0.15, 0, 1}), {150, 3 + GetParam()}),
                          cut(Block({0, 0, 9}, {5, 5, 1}, {0.02, 0.03, 0, 1}), {.pieces = 60, .strength = 1e9})},
                         1.6);
  scene.weaken = {{.bodies = {"b0"}}};
  const Bake bake(scene);
  EXPECT_LT(bake.Max([&](int frame) { return bake.TopSpeed(frame); }, 1), 45);
}

TEST(Blows, AWallThatMayBendCatchesWhatWouldGoThrough) {
  Scene scene = WallAndBall(Preset::kConcrete, {.pieces = 100}, 1000, 8, 0.5);
  scene.glue[0].bend = 0.3;
  const Bake bake(scene);
  EXPECT_LT(bake.Position(-1).y, 0.3);
  EXPECT_LT(bake.Max([&](int frame) { return bake.TopSpeed(frame); }, 1), 16);
}

TEST_P(Blows, ABlockThatShattersKeepsItsMomentum) {
  const Body block =
      Cube({}).Mass(2400).With(&Body::fracture, Fracture{.pieces = 60, .seed = GetParam(), .strength = 1e6});
  const Scene scene = InSpace({Ball({-1, 0.1, 0}, 0.2).Mass(300).Moving({30, 0, 0}), block}, 0.3);
  const Bake bake(scene);
  EXPECT_GT(bake.breaks().size(), 20);
  const Scene pieces = *Expand(scene);
  Vec3 momentum{};
  for (int index = 0; const Body& body : pieces.bodies) momentum += bake.Velocity(-1, index++) * *body.mass;
  EXPECT_LT(Length(momentum - Vec3{9000, 0, 0}), 20);
}

}  // namespace
}  // namespace tumble::test
