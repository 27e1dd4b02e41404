#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

constexpr Lock kHingeAboutY = {{true, true, true}, {true, false, true}};

TUMBLE_SEEDED_SUITE(Locks);

// The thin bodies are like sprites: their axis of least penetration is the one that is locked.
TEST_P(Locks, KeepAPileInItsPlaneAtAnyDepth) {
  for (const double depth : {0.5, 1e-4}) {
    std::vector<Body> bodies;
    for (int i = 0; i < 12; ++i) {
      const Vec3 at = {Draw(-0.7, 0.7), depth * Draw(-0.7, 0.7), 1 + 1.5 * i};
      bodies.push_back(
          Block(at, {0.5, depth, 0.5}).Moving({0, 3, 0}).Spinning({1, 1, 1}).With(&Body::lock, kInXzPlane));
    }
    const Bake bake(OnGround(bodies, 8));
    for (int a = 0; a < bake.bodies(); ++a) {
      EXPECT_LT(bake.Max([&](int frame) { return std::abs(bake.Position(frame, a).y - bake.Position(0, a).y); }),
                1e-12);
      EXPECT_LT(Length(bake.Axes(-1, a)[1] - Vec3{0, 1, 0}), 1e-12);
    }
    EXPECT_LT(bake.CubeOverlap(-1, bake.bodies(), 0.5), 2e-3) << depth;
    EXPECT_TRUE(bake.rest().settled) << depth;
    EXPECT_THAT(bake.warnings(), testing::IsEmpty());
  }
}

TEST_P(Locks, BodiesInAdjacentPlanesDoNotCollide) {
  const Body still = Cube({0, 0, 0.5}).With(&Body::lock, kInXzPlane);
  const double speed = Draw(2, 4);
  const Bake bake(
      OnGround({Cube({-2, 1 - 1e-9, 0.5}).Moving({speed, 0, 0}).Friction(0).With(&Body::lock, kInXzPlane), still}, 2));
  EXPECT_NEAR(bake.Position(-1).x, 2 * speed - 2, 1e-9);
  EXPECT_LT(std::abs(bake.Position(-1, 1).x), 1e-6);
}

TEST_P(Locks, OverlappedSpritesSeparateWithinTheirPlane) {
  const auto sprite = [](double x) { return Block({x, 0, 0}, {0.5, 1e-4, 0.5}).With(&Body::lock, kInXzPlane); };
  const Bake bake(InSpace({sprite(0), sprite(Draw(0.5, 0.8))}, 1));
  EXPECT_LT(Length(bake.Position(-1, 1) - bake.Position(-1, 0) - Vec3{1, 0, 0}), 1e-6);
}

// A ball on a rail along X is struck at an angle by a free one.
TEST_P(Locks, AnImpactOnARailConservesEnergyAndTheMomentumAlongIt) {
  const double angle = Draw(20, 70) * kDegree;
  const Vec3 normal = {std::cos(angle), std::sin(angle), 0};
  const Body bead = Ball({}).Mass(2).Friction(0).With(&Body::lock, {{false, true, true}});
  const Bake bake(InSpace({bead, Ball(normal * -2).Moving(normal * 3).Bounce(1)}, 1));
  const double impulse = 2 * 3 / (1 + Square(normal.x) / 2);
  EXPECT_LT(Length(bake.Velocity(-1, 0) - Vec3{impulse * normal.x / 2, 0, 0}), 1e-6);
  EXPECT_LT(Length(bake.Velocity(-1, 1) - normal * (3 - impulse)), 1e-6);
}

// The ramp falls away along both X and Y, and the ball may only go along X.
TEST_P(Locks, ABallSlidesDownARampWithinItsPlane) {
  const Quaternion tilt = Turn({Draw(0.5, 1), 1, 0}, 0.4);
  const Vec3 normal = Linear(ComposeMatrix({}, tilt))[2];
  const Body ramp = Block(normal * -1, {30, 30, 0.5}, tilt).Passive().Friction(0);
  const Bake bake(WithoutGround({Ball({}).With(&Body::lock, {{false, true, false}}), ramp}, 2));
  EXPECT_NEAR(bake.Acceleration() / (kG * normal.x * normal.z / (1 - Square(normal.y))), 1, 1e-3);
  EXPECT_EQ(bake.Position(-1).y, 0);
}

TEST_P(Locks, ASlantedBodyOnAnAxleHasItsMomentAboutThatAxle) {
  const Body box = Block({}, {0.1, 0.3, 0.9}, random().Rotation()).Mass(3).With(&Body::lock, kHingeAboutY);
  const Vec3 axle = TransposeTimes(Linear(box.matrix), Vec3{0, 1, 0});
  const double moment = Dot(Scale(axle, axle), {0.9, 0.82, 0.1});
  Scene scene = WithoutGround({box}, 2);
  scene.forces = {{.torque = Vector{5, 0.5, 5}}};
  const Bake bake(scene);
  EXPECT_NEAR(bake.Angle(-1, {0, 1, 0}), 0.5 / moment * 2, 1e-9);
  EXPECT_LT(Length(bake.Axes(-1) * axle - Vec3{0, 1, 0}), 1e-12);
  EXPECT_EQ(bake.Drift(), 0);
}

TEST_P(Locks, AHingedBarRestsAgainstItsStop) {
  const Body bar = Block({}, {1, 0.1, 0.05}).With(&Body::lock, kHingeAboutY);
  Scene scene = WithoutGround({bar, Ball({0.8, 0, -0.3}, 0.1).Passive()}, 3);
  scene.forces = {{.torque = Vector{0, Draw(1, 3), 0}}};
  const Bake bake(scene);
  EXPECT_NEAR(bake.Angle(-1, {0, 1, 0}), std::atan2(0.3, 0.8) - std::asin(0.15 / std::hypot(0.3, 0.8)), 1e-3);
  EXPECT_LT(Length(bake.Spin(-1)), 1e-6);
}

TEST_P(Locks, OneLockedRotationConservesEnergyAndTheOtherAngularMomenta) {
  BodyBuilder box = Block({}, {0.1, 0.3, 0.6}, random().Rotation()).Mass(3).Spinning({2, 1, 7});
  Scene scene = InSpace({box.With(&Body::lock, {{}, {false, false, true}})}, 5);
  scene.settings.fps = 600;
  scene.settings.substeps = 1;
  const Bake bake(scene);
  const auto momentum = [&](int frame) {
    const Vec3 spin = (bake.Spin(frame) + bake.Spin(frame + 1)) / 2;
    return bake.Axes(frame) * Scale(TransposeTimes(bake.Axes(frame), spin), {0.45, 0.37, 0.1});
  };
  const auto energy = [&](int frame) { return Dot(momentum(frame), bake.Spin(frame) + bake.Spin(frame + 1)); };
  EXPECT_LT(bake.Max([&](int frame) { return std::abs(bake.Spin(frame).z); }, 1), 1e-10);
  EXPECT_NEAR(momentum(-2).x, momentum(1).x, 1e-4);
  EXPECT_NEAR(momentum(-2).y, momentum(1).y, 1e-4);
  EXPECT_NEAR(energy(-2) / energy(1), 1, 1e-4);
}

TEST_P(Locks, ALightBodyWithEveryLockCarriesAHeavyOne) {
  const Lock all = {{true, true, true}, {true, true, true}};
  const Bake bake(OnGround({Cube({0, 0, 0.4}).With(&Body::lock, all), Cube({Draw(0, 0.3), 0, 2}).Mass(1e6)}, 2));
  EXPECT_EQ(bake.Frame(-1)[0], bake.Frame(0)[0]);
  EXPECT_NEAR(bake.Position(-1, 1).z, 1.4, 1e-3);
}

TEST_P(Locks, APuckSunkIntoItsTableIsNotThrownOffTheEdge) {
  const Body puck = Cube({0.5, 0, 0.1 - Draw(0.002, 0.01)}, 0.1)
                        .Moving({0.3, 0, 0})
                        .With(&Body::lock, {{false, false, true}, {true, true, false}});
  const Bake bake(WithoutGround({puck, Block({0, 0, -0.05}, {1, 1, 0.05}).Passive()}, 3));
  EXPECT_NEAR(bake.Position(-1).x, 1.4, 0.03);
}

TEST_P(Locks, AHingedBarTurnsOutOfAnOverlap) {
  const Body bar =
      Block({0, 0, 0.5}, {1, 0.2, 0.05}, Turn({0, 1, 0}, Draw(0.55, 0.65))).With(&Body::lock, kHingeAboutY);
  const Bake bake(OnGround({bar}, 1));
  EXPECT_LT((Abs(bake.Axes(10)) * Vec3{1, 0.2, 0.05}).z, 0.501);
  EXPECT_LT(Length(bake.Spin(-1)), 0.2);
}

TEST_P(Locks, OnlyAMagneticFieldAcrossThePlaneBendsThePath) {
  const double rate = Draw(1, 3);
  Scene scene = InSpace({Ball({}).Moving({3, 0, 0}).With(&Body::charge, 1).With(&Body::lock, kInXzPlane)}, 3);
  scene.fields = {{.magnetic = Vector{7, rate, 9}}};
  const auto circle = [&](double t) { return Vec3{std::sin(rate * t), 0, 1 - std::cos(rate * t)} * (3 / rate); };
  EXPECT_LT(Bake(scene).ErrorFrom(circle), 1e-11);
}

}  // namespace
}  // namespace tumble::test
