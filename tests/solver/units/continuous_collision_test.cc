#include "solver/dynamics/body/continuous_collision.h"

#include "tests/solver/units/test_world.h"

namespace tumble::test {
namespace {

// Where ClampMotion() leaves a ball of diameter 0.2 that moved from `start` to `end`. `wall` is the only other body.
Vec3 ClampedEnd(const Body& wall, Vec3 start, Vec3 end) {
  TestWorld t(InSpace({Ball(start, 0.1), wall}, 1));
  t.PositionOf(0) = end;
  ClampMotion(kSubstep, t.bodies, t.pairs, t.joints, t.Awake());
  return t.PositionOf(0);
}

// Its near face is at x = 0.
BodyBuilder ThinWall() { return Block({0.01, 0, 0}, {0.01, 1, 1}); }

TEST(ClampMotion, StopsAFastBodyAQuarterOfItsThicknessFromAPassiveOne) {
  const Vec3 end = ClampedEnd(ThinWall().Passive(), {-1, 0, 0}, {1, 0.4, 0});
  EXPECT_NEAR(end.x, -0.05, 1e-12);
  EXPECT_NEAR(end.y, 0.19, 1e-12);  // It stays on its path.
}

TEST(ClampMotion, LeavesABodyThatMissesOrMovesAway) {
  EXPECT_EQ(ClampedEnd(ThinWall().Passive(), {-1, 1.06, 0}, {1, 1.06, 0}).x, 1);
  EXPECT_EQ(ClampedEnd(ThinWall().Passive(), {-0.03, 0, 0}, {-1, 0, 0}).x, -1);
}

TEST(ClampMotion, LeavesASlowBodyAndActiveObstaclesToTheContacts) {
  EXPECT_EQ(ClampedEnd(ThinWall().Passive(), {-0.03, 0, 0}, {0.01, 0, 0}).x, 0.01);
  EXPECT_EQ(ClampedEnd(ThinWall(), {-1, 0, 0}, {1, 0, 0}).x, 1);
}

}  // namespace
}  // namespace tumble::test
