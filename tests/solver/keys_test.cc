#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Keys);

TEST_P(Keys, PushABoxAlong) {
  const double reach = Draw(3, 5);
  const Body pusher = Cube({}).KeyAt(0, {0, 0, 0.5}).KeyAt(4, {reach, 0, 0.5}).Bounce(0);
  const Bake bake(OnGround({pusher, Block({1, 0, 0.25}, {0.5, 0.5, 0.25}).Bounce(0)}, 4));
  EXPECT_LT(bake.Max([&](int frame) { return std::abs(bake.Position(frame).x - bake.Time(frame) * reach / 4); }),
            1e-12);
  EXPECT_LT(bake.Max([&](int frame) { return std::abs(bake.Position(frame, 1).x - bake.Position(frame).x - 1); }, 15),
            2e-3);
}

TEST_P(Keys, TurnByTheShortestArcStayMirroredAndHoldOutsideTheirRange) {
  const Vec3 axis = random().InCube(1);
  const double angle = Draw(2, 3);
  const auto placement = [&](double share) {
    return ComposeMatrix({share, 2, 3}, Turn(axis, -angle * share), {-1, 2, 0.5});
  };
  Body body = Cube({}).Passive();
  body.keys = {{11, placement(0)}, {12, ComposeMatrix({1, 2, 3}, Turn(axis, 360 * kDegree - angle), {-1, 2, 0.5})}};
  Scene scene = InSpace({body}, 13);
  scene.settings.from_time = 10;
  const Bake bake(scene);
  const auto error = [&](int frame) {
    return LargestDifference(bake.Frame(frame)[0], placement(std::clamp(bake.Time(frame) - 1, 0.0, 1.0)));
  };
  EXPECT_LT(bake.Max(error), 1e-13);
  EXPECT_THAT(bake.warnings(), testing::IsEmpty());
}

TEST_P(Keys, ATurntableCarriesItsLoadRound) {
  const double angle = Draw(1, 2);
  const Body table = Block({}, {3, 3, 0.1}).KeyAt(0, {0, 0, 1}).KeyAt(4, {0, 0, 1}, Turn({0, 0, 1}, angle));
  const Bake bake(OnGround({Cube({1, 0, 1.3}, 0.2).Moving({0, angle / 4, 0}).Spinning({0, 0, angle / 4}), table}, 4));
  EXPECT_LT(Length(bake.Position(-1) - Vec3{std::cos(angle), std::sin(angle), 1.3}), 5e-3);
}

TEST_P(Keys, ALoadDoesNotCreepOutwardsOnATurntable) {
  BodyBuilder table = Block({}, {1, 1, 0.05});
  for (int second = 0; second <= 30; ++second) table.KeyAt(second, {0, 0, 1}, Turn({0, 0, 1}, second * 90 * kDegree));
  const Bake bake(OnGround({Cube({Draw(0.4, 0.6), 0, 1.1}, 0.05), table}, 30));
  const auto radius = [&](int frame) { return std::hypot(bake.Position(frame).x, bake.Position(frame).y); };
  EXPECT_NEAR(radius(-1), radius(60), 5e-4);
}

TEST_P(Keys, ABatGivesABallTwiceItsSpeed) {
  const double speed = Draw(2, 20);
  const Body bat = Cube({}).KeyAt(0, {}).KeyAt(1, {speed, 0, 0});
  EXPECT_NEAR(Bake(InSpace({Ball({1.5, 0, 0}).Bounce(1), bat}, 1)).Velocity(-1).x, 2 * speed, 1e-6);
}

TEST(ScaledKeys, AreFollowed) {
  Body body = Cube({}).Passive();
  body.keys = {{0, kIdentity}, {2, ComposeMatrix({}, kUpright, {3, 1, 1})}};
  const Bake bake(InSpace({body}, 1));
  EXPECT_NEAR(bake.Axes(-1)[0].x, 2, 1e-12);
  EXPECT_THAT(bake.warnings(), testing::IsEmpty());
}

}  // namespace
}  // namespace tumble::test
