#include <cmath>
#include <vector>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Impact);

TEST_P(Impact, ABallBouncesToTheSquareOfItsBounce) {
  const double height = Draw(2, 3);
  const double bounce = Draw(0.6, 0.8);
  const std::vector<double> apexes = Bake(OnGround({Ball({0, 0, height + 0.1}, 0.1).Bounce(bounce)}, 4)).Apexes(0.1);
  ASSERT_GE(apexes.size(), 2);
  EXPECT_NEAR(apexes[0] / (height * std::pow(bounce, 2)), 1, 0.01);
  EXPECT_NEAR(apexes[1] / (height * std::pow(bounce, 4)), 1, 0.01);
}

TEST_P(Impact, AnElasticGroundKeepsABallsHeightForTenBounces) {
  const double height = Draw(1.5, 2.5);
  Scene scene = OnGround({Ball({0, 0, height + 0.1}, 0.1)}, 16);
  scene.settings.ground.bounce = 1;
  const std::vector<double> apexes = Bake(scene).Apexes(0.1);
  ASSERT_GE(apexes.size(), 10);
  for (const double apex : apexes) EXPECT_NEAR(apex / height, 1, 0.01);
}

TEST_P(Impact, ABoxDroppedFlatBouncesStraightUp) {
  const double height = Draw(1, 2);
  const Bake bake(OnGround({Cube({0, 0, height + 0.5}).Bounce(0.5)}, 4));
  const auto off_line = [&](int frame) {
    return LargestDifference(bake.Frame(frame)[0], ComposeMatrix({0, 0, bake.Position(frame).z}));
  };
  EXPECT_LT(bake.Max(off_line), 1e-3);
  EXPECT_NEAR(bake.Apexes(0.5).at(0) / (height / 4), 1, 0.02);
}

// The cubes have the side `size`, and the heavy one falls 0.5 m.
Scene HeavyDrop(double size, double bounce, Vec3 aside) {
  Scene scene = OnGround({Cube({0, 0, size / 2}, size / 2).Mass(1).Bounce(bounce),
                          Cube(aside + Vec3{0, 0, 1.5 * size + 0.5}, size / 2).Mass(1000).Bounce(bounce)},
                         2);
  scene.settings.ground.bounce = bounce;
  return scene;
}

double Rebound(const Bake& bake, double size) {
  constexpr int kLanded = 10;  // The frame after 0.32 s.
  return bake.Max([&](int frame) { return bake.Position(frame, 1).z - 1.5 * size; }, kLanded);
}

TEST_P(Impact, ATonneDroppedOnAKilogramStopsAndLeavesItInPlace) {
  for (const double size : {0.2, 0.5, 1.0}) {
    const Scene scene = HeavyDrop(size, 0.1, Vec3{Draw(-0.05, 0.05), Draw(-0.05, 0.05), 0} * size);
    for (const Bake& bake : {Bake(scene), Bake(Freezing(scene))}) {
      EXPECT_LT(Rebound(bake, size), 0.01) << size;
      EXPECT_LT(bake.ErrorFrom([&](double) { return Vec3{0, 0, size / 2}; }), 0.005) << size;
      EXPECT_NEAR(bake.Position(-1, 1).z, 1.5 * size, 0.005) << size;
    }
  }
}

TEST_P(Impact, ATonneBouncesOffAKilogramAsOffTheGround) {
  const double bounce = Draw(0.4, 0.7);
  EXPECT_NEAR(Rebound(Bake(HeavyDrop(1, bounce, {})), 1) / (0.5 * bounce * bounce), 1, 0.1);
}

BodyBuilder BilliardBall(Vec3 position) { return Ball(position).Bounce(1).Friction(0); }

TEST_P(Impact, PropagatesThroughANewtonsCradle) {
  const double speed = Draw(1, 3);
  std::vector<Body> balls = {BilliardBall({-2, 0, 0}).Moving({speed, 0, 0})};
  for (int i = 0; i < 4; ++i) balls.push_back(BilliardBall({1.0 * i, 0, 0}));
  const Bake bake(InSpace(balls, 2));
  for (int ball = 0; ball < 5; ++ball) EXPECT_NEAR(bake.Velocity(-1, ball).x / speed, ball == 4 ? 1 : 0, 0.01);
}

TEST_P(Impact, AGlancingBallSendsAnotherAlongTheLineOfCentres) {
  const double sine = Draw(0.3, 0.9);
  const double speed = Draw(10, 100);
  const Bake bake(InSpace({BilliardBall({-3, -sine, 0}).Moving({speed, 0, 0}), BilliardBall({})}, 1));
  const Vec3 line = {std::sqrt(1 - sine * sine), sine, 0};
  EXPECT_LT(Length(bake.Velocity(-1, 1) / speed - line * line.x), 1e-3);
}

TEST_P(Impact, DominoesAllFallAndStayInLine) {
  const double gap = Draw(0.45, 0.6);
  std::vector<Body> row;
  row.reserve(30);
  for (int i = 0; i < 30; ++i) row.push_back(Block({i * gap, 0, 0.5}, {0.06, 0.25, 0.5}).Bounce(0));
  row[0].velocity = {1.5, 0, 0};
  row[0].angular_velocity = {0, 3, 0};
  const Bake bake(OnGround(row, 15));
  for (int i = 0; i < 30; ++i) {
    EXPECT_LT(bake.Axes(-1, i)[2].z, 0.7) << i;
    EXPECT_LT(std::abs(bake.Position(-1, i).y), 0.02) << i;
  }
}

TUMBLE_SEEDED_SUITE(Tunnelling);

BodyBuilder ThinWall(double x) { return Block({x, 0, 0}, {0.01, 2, 2}); }

bool EverPasses(const Bake& bake, int shot, int wall) {
  return bake.Max([&](int frame) { return bake.Position(frame, shot).x - bake.Position(frame, wall).x; }) > 0;
}

TEST_P(Tunnelling, AThinWallStopsABullet) {
  const Vec3 velocity = {Draw(200, 300), 0, 0};
  for (const BodyBuilder& wall : {ThinWall(10).Passive(), ThinWall(10).Mass(100)}) {
    for (const BodyBuilder& shot : {Ball({}, 0.05), Ball({}, 0.05).Bounce(0), Cube({}, 0.05, random().Rotation())}) {
      EXPECT_FALSE(EverPasses(Bake(InSpace({BodyBuilder(shot).Moving(velocity), wall}, 0.5)), 0, 1));
    }
  }
}

TEST_P(Tunnelling, AThinWallStopsABodyThatABulletKnocksIntoIt) {
  const Body bullet = Ball({}, 0.05).Moving({Draw(200, 300), 0, 0}).Bounce(1);
  const Bake bake(InSpace({bullet, Ball({9.85, 0, 0}, 0.05), ThinWall(10).Passive()}, 0.5));
  EXPECT_FALSE(EverPasses(bake, 0, 2));
  EXPECT_FALSE(EverPasses(bake, 1, 2));
}

TEST_P(Tunnelling, AFastKeyedWallDoesNotPassThroughABall) {
  const Body wall = ThinWall(0).KeyAt(0, {}).KeyAt(0.5, {Draw(100, 150), 0, 0});
  EXPECT_FALSE(EverPasses(Bake(InSpace({wall, Ball({10, 0, 0}, 0.05)}, 1)), 0, 1));
}

// A cube of balls, `side` along each edge and 2 mm apart, that all have the same velocity.
std::vector<Body> Swarm(int side, Vec3 velocity) {
  std::vector<Body> swarm;
  swarm.reserve(side * side * side);
  for (int i = 0; i < side * side * side; ++i) {
    const int row = i / side % side;
    const int layer = i / (side * side);
    swarm.push_back(Ball(Vec3{1.0 * (i % side), 1.0 * row, 1.0 * layer} * 0.102, 0.05).Moving(velocity));
  }
  return swarm;
}

TEST_P(Tunnelling, AThinClosedBoxHoldsASwarm) {
  const Vec3 velocity = Normalized(random().InCube(1)) * 250;
  for (const Shape& shape : {Shape(Sphere{0.05}), Shape(Box{{0.05, 0.05, 0.05}})}) {
    std::vector<Body> bodies = Swarm(6, velocity);
    for (Body& body : bodies) body.shape = shape;
    for (int side = 0; side < 6; ++side) {
      Vec3 position{};
      Vec3 half = {2, 2, 2};
      position[side / 2] = side % 2 == 0 ? -2 : 2;
      half[side / 2] = 0.01;
      bodies.push_back(Block(position, half).Passive().Bounce(Draw(0, 0.9)));
    }
    const Bake bake(InSpace(bodies, 0.3));
    for (int body = 0; body < 216; ++body) EXPECT_LT(Largest(Abs(bake.Position(-1, body))), 2) << body;
  }
}

TEST_P(Tunnelling, BodiesWithALargeSharedVelocityStillCollide) {
  const Vec3 along = random().InCube(1000);
  const Vec3 closing = {Draw(1, 300), 0, 0};
  const Bake bake(
      InSpace({Ball({}, 0.05).Moving(along + closing).Bounce(1), Ball({0.5, 0, 0}, 0.05).Moving(along)}, 1));
  EXPECT_LT(Length(bake.Velocity(-1, 0) - along), 1e-4);
  EXPECT_LT(Length(bake.Velocity(-1, 1) - along - closing), 1e-4);
}

TEST_P(Tunnelling, AFastSwarmIsNotRefusedAsTooCrowded) {
  const Vec3 velocity = {Draw(200, 300), 0, 0};
  const Bake bake(InSpace(Swarm(14, velocity), 0.1));
  for (int ball = 0; ball < bake.bodies(); ++ball) EXPECT_LT(Length(bake.Velocity(-1, ball) - velocity), 1e-9);
}

TEST_P(Tunnelling, ANearMissIsNotDeflected) {
  const Vec3 velocity = {Draw(200, 300), 0, 0};
  for (const BodyBuilder& obstacle : {Cube({10, 0, 0}).Passive(), Ball({10, 0, 0}).Passive()}) {
    for (const BodyBuilder& shot : {Ball({0, 0.56, 0}, 0.05), Cube({0, 0.56, 0}, 0.05)}) {
      const Bake bake(InSpace({BodyBuilder(shot).Moving(velocity), obstacle}, 0.2));
      EXPECT_LT(Length(bake.Velocity(-1) - velocity), 1e-9);
    }
  }
}

}  // namespace
}  // namespace tumble::test
