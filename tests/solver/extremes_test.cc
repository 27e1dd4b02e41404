// Ordinary things at the edges of size, speed and weight, at the default settings.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Extremes);

TEST_P(Extremes, GrainsOfTwoMillimetresLandWithoutSinkingIntoEachOther) {
  std::vector<Body> grains;
  for (int i = 0; i < 100; ++i) {
    const Vec3 place = {(i % 5 - 2) * 0.0036, (i / 5 % 5 - 2) * 0.0036, 0.2 + std::floor(i / 25.0) * 0.004};
    grains.push_back(Cube(place, 0.001, random().Rotation()));
  }
  AddBin(0.01, 0.5, grains);
  Scene scene = OnGround(grains, 1);
  scene.settings.fps = 600;  // Every substep is a frame, so that the landing is seen.
  scene.settings.substeps = 1;
  const Bake bake(scene);
  EXPECT_LT(bake.Max([&](int frame) { return bake.CubeOverlap(frame, 100, 0.001); }, 100), 5e-4);
  EXPECT_LT(bake.CubeOverlap(-1, 100, 0.001), 5e-5);
  EXPECT_TRUE(bake.report().pass_throughs.empty());
}

TEST_P(Extremes, NoRingOrDumbbellPassesThroughAMeshAtTheSpeedOfABullet) {
  const Compound dumbbell = {
      {{Sphere{0.01}, ComposeMatrix({-0.04, 0, 0})}, {Sphere{0.01}, ComposeMatrix({0.04, 0, 0})}}};
  std::vector<Body> bodies;
  for (int i = 0; i < 40; ++i) {
    const Shape shape = i % 2 == 0 ? Shape(dumbbell) : Shape(Ring(0.04, 0.008));
    bodies.push_back(Placed(shape, {i - 20.0, Draw(-5, 5), Draw(1, 2)}, random().Rotation())
                         .Moving({0, 0, -Draw(150, 300)})
                         .Spinning(random().InCube(80)));
  }
  bodies.push_back(Placed(FlatMesh(8, 200), {}).Passive());
  const Bake bake(InSpace(bodies, 0.2));
  for (int i = 0; i < 40; ++i) EXPECT_GT(bake.Position(-1, i).z, 0) << i;
}

TEST_P(Extremes, NoLeafFallsThroughAMesh) {
  std::vector<Body> bodies;
  bodies.reserve(151);
  for (int i = 0; i < 150; ++i) {
    bodies.push_back(
        Placed(FlatMesh(1, Draw(0.01, 0.03)), {0.1 * i - 7.5, Draw(-3, 3), Draw(0.5, 3)}, random().Rotation())
            .Spinning(random().InCube(12)));
  }
  bodies.push_back(Placed(FlatMesh(20, 10), {}).Passive());
  const Bake bake(WithoutGround(bodies, 2));
  for (int i = 0; i < 150; ++i) EXPECT_GT(bake.Position(-1, i).z, 0) << i;
  EXPECT_TRUE(bake.report().pass_throughs.empty());
}

TEST_P(Extremes, ASlabWithNoBounceStopsOnSixLayersOfBricks) {
  std::vector<Body> bodies = {Block({0, 0, 2.3}, {0.55, 0.55, 0.1}).Mass(Draw(4000, 6000)).Bounce(0)};
  for (int i = 0; i < 150; ++i)
    bodies.push_back(
        Cube({(i % 5 - 2) * 0.21, (i / 5 % 5 - 2) * 0.21, 0.1 + 0.2 * std::floor(i / 25.0)}, 0.1).Mass(2).Bounce(0));
  for (const int substeps : {5, 20}) {
    Scene scene = OnGround(bodies, 1);
    scene.settings.fps = 120;
    scene.settings.substeps = substeps;
    const Bake bake(scene);
    EXPECT_LT(bake.Max([&](int frame) { return bake.Position(frame).z - 1.3; }, 56), 0.001) << substeps;
    EXPECT_LT(bake.Max([&](int frame) { return 1.3 - bake.Position(frame).z; }), 0.01) << substeps;
  }
}

TEST_P(Extremes, ASlowImpactBouncesInSpace) {
  const double speed = Draw(0.001, 0.01);
  const Bake bake(InSpace({Ball({}).Bounce(1).Moving({speed, 0, 0}), Ball({1 + speed, 0, 0})}, 2));
  EXPECT_NEAR(bake.Velocity(-1, 0).x, 0, 1e-12);
  EXPECT_NEAR(bake.Velocity(-1, 1).x / speed, 1, 1e-9);
}

TEST_P(Extremes, BlocksThatFitToWithinRoundingFallAsOne) {
  std::vector<Body> blocks;
  for (int i = 0; i < 27; ++i) {
    const Vec3 place = Vec3{i % 3 * 1.0, i / 3 % 3 * 1.0, std::floor(i / 9.0)} * 0.3 + random().InCube(2e-8);
    blocks.push_back(Placed(Hull{BoxCorners({0.15, 0.15, 0.15})}, place).Mass(Draw(1, 9)));
  }
  for (const double damping : {0.0, 1e-9}) {  // Damping takes the solver's other path.
    Scene scene = WithoutGround(blocks, 1);
    scene.settings.linear_damping = damping;
    const Bake bake(scene);
    for (int i = 0; i < 27; ++i)
      EXPECT_LT(Length(bake.Position(-1, i) - bake.Position(0, i) + kZ * (kG / 2)), 1e-5) << i;
  }
}

TEST_P(Extremes, KeysEaseALockedBallOutOfAWedge) {
  const Quaternion tilt = Turn(kY, Draw(0.02, 0.1));
  const Body lid = Block({}, {2, 1, 0.1}).KeyAt(0, {0, 0, 1.2}, tilt).KeyAt(1, {0, 0, 0.5}, tilt).Friction(0);
  const Body ball = Ball({0, 0, 0.5}, 0.2).Friction(0).With(&Body::lock, Lock{{false, false, true}});
  const Bake bake(OnGround({ball, lid}, 3));
  EXPECT_LT(bake.Max([&](int frame) { return Length(bake.Velocity(frame)); }, 1), 3 * 0.7);
  EXPECT_LT(bake.Position(-1).x, -2.2);
}

TEST_P(Extremes, KeysDoNotFlingWhatTheyCrush) {
  std::vector<Shape> shapes = {Box{{0.2, 0.2, 0.2}}, Sphere{0.2}};
  for (int i = 0; i < 12; ++i) {
    Hull rock = Rock(Draw(0.05, 0.2), random());
    for (const Vector& corner : BoxCorners({0.01, 0.01, 0.01})) rock.points.push_back(corner);  // Around its origin.
    shapes.emplace_back(std::move(rock));
  }
  for (const Shape& shape : shapes) {
    const Body blade = Block({}, {1, 1, 0.02}).KeyAt(0, {0, 0, 1}).KeyAt(1, {0, 0, -1});
    const Bake bake(OnGround({Placed(shape, {0, 0, 0.2}), blade}, 2));
    EXPECT_LT(bake.Max([&](int frame) { return Length(bake.Velocity(frame)); }, 1), 2 * 2) << shape.index();
    EXPECT_GT(bake.Position(-1).z, 0) << shape.index();
  }
}

TEST_P(Extremes, AFastPressDoesNotFlingAHeap) {
  const double speed = Draw(10, 20);
  std::vector<Body> bodies = {Block({}, {3, 3, 0.5}).KeyAt(0, {0, 0, 1}).KeyAt(0.42 / speed, {0, 0, 0.58})};
  for (int i = 0; i < 8; ++i)
    bodies.push_back(
        Cube({i % 2 * 0.2 + Draw(0, 0.02), i / 2 % 2 * 0.2, i < 4 ? 0.08 : 0.24}, 0.08, Turn(kZ, Draw(0, 0.1))));
  const Bake bake(OnGround(bodies, 0.5));
  EXPECT_LT(bake.Max([&](int frame) { return bake.TopSpeed(frame); }, 1), 4 * speed);
}

TEST(Extremes, KeysStillCarryAndPushAHeavyLoadThroughALightBody) {
  const Body lift = Block({}, {2, 2, 0.1}).KeyAt(0, {0, 0, -0.1}).KeyAt(1, {0, 0, -0.1}).KeyAt(2, {0, 0, 0.4});
  const Bake bake(WithoutGround({Cube({0, 0, 0.5}), Cube({0, 0, 1.5}).Mass(1000), lift}, 3));
  EXPECT_NEAR(bake.Position(45, 1).z, 1.75, 0.005);
  EXPECT_NEAR(bake.Position(-1, 1).z, 2, 0.005);
}

}  // namespace
}  // namespace tumble::test
