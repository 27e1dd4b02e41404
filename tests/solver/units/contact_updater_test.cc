#include "solver/dynamics/contact/contact_updater.h"

#include "tests/solver/units/test_world.h"

namespace tumble::test {
namespace {

TEST(ContactUpdater, BuildsAContactBeforeTwoBodiesMeetAtAnySpeed) {
  for (const double speed : {2.0, 50.0, 700.0}) {
    TestWorld t(InSpace({Ball({0, 0, 0}).Moving({speed, 0, 0}), Ball({4, 0, 0})}, 1));
    EXPECT_EQ(t.contacts.size(), 0);
    double gap = 3;
    while (t.contacts.size() == 0 && gap > 0) {
      gap = t.PositionOf(1).x - t.PositionOf(0).x - 1;
      t.Integrate();
    }
    EXPECT_GT(gap, 0) << speed;
    EXPECT_LT(gap, 2 * tuning::kMaxMargin + 2 * speed * kSubstep) << speed;
    EXPECT_EQ(t.bodies.activity[0].is_fast != 0, speed * kSubstep > tuning::kFastBodySpeed);
  }
}

TEST(ContactUpdater, NeverUpdatesABodyAtRest) {
  TestWorld t(InSpace({Cube({0, 0, 0})}, 1));
  EXPECT_EQ(t.bodies.activity[0].travel_limit, tuning::kMinMargin);
  t.bodies.activity[0].travel_limit = 1e-6;  // An update would restore the margin.
  t.Integrate(100);
  EXPECT_EQ(t.bodies.activity[0].travel_limit, 1e-6);
}

TEST(ContactUpdater, UpdatesASlowBodyOnTheLastTickBeforeItsMarginRunsOut) {
  constexpr double kTravel = tuning::kMinMargin / 17.5;  // In each substep.
  TestWorld t(InSpace({Cube({0, 0, 0}).Moving({kTravel / kSubstep, 0, 0})}, 1));
  t.Integrate(15);
  EXPECT_EQ(t.bodies.activity[0].travel_at_update, 0);
  t.Integrate();
  EXPECT_NEAR(t.bodies.activity[0].travel_at_update, 15 * kTravel, 1e-12);
}

// Whether an update rebuilds the contact of a cube that has slid `distance` along the ground.
bool RebuildsAfterSliding(double distance, int substep) {
  TestWorld t(OnGround({Cube({0, 0, 0.5})}, 1));
  t.context.steps = substep;
  t.PositionOf(0).x += distance;
  t.updater.Request(0);
  t.UpdateContacts();
  EXPECT_EQ(t.contacts.size(), 1);
  return t.pairs.pair(0).offset.x == distance;
}

TEST(ContactUpdater, ReusesAContactWhoseBodiesHaveBarelyMoved) {
  EXPECT_FALSE(RebuildsAfterSliding(tuning::kMinMargin / 2, 1));
  EXPECT_TRUE(RebuildsAfterSliding(2 * tuning::kReuseDrift, 1));
}

TEST(ContactUpdater, RebuildsAContactThatHasCreptAtTheStartOfAFrame) {
  EXPECT_FALSE(RebuildsAfterSliding(tuning::kCreepTolerance / 2, 0));
  EXPECT_TRUE(RebuildsAfterSliding(2 * tuning::kCreepTolerance, 0));
}

TEST(ContactUpdater, EndsAContactWhenItsBodiesSeparate) {
  TestWorld t(InSpace({Ball({0, 0, 0}), Ball({1, 0, 0}).Moving({1, 0, 0})}, 1));
  EXPECT_EQ(t.contacts.size(), 1);
  t.Integrate(60);
  EXPECT_EQ(t.contacts.size(), 0);
  EXPECT_EQ(t.world.journal.ended_contacts.size(), 1U);
}

TEST(ContactUpdater, BuildsNoContactBetweenJoinedBodiesUnlessTheJointAllowsIt) {
  for (const bool collide : {false, true}) {
    const TestWorld t(Joined(InSpace(RowOfBalls(2, 1), 1), {{.a = "b0", .b = "b1", .collide = collide}}));
    EXPECT_EQ(t.contacts.size(), collide ? 1 : 0);
  }
}

TEST(ContactUpdater, ANearMissDoesNotWakeABodyThatStartedFrozen) {
  for (const double clearance : {0.003, -0.003}) {
    const Body sleeper = Ball({0, 0, 0}).With(&Body::start_frozen, true);
    TestWorld t(InSpace({sleeper, Ball({-0.5, 1 + clearance, 0}).Moving({1, 0, 0})}, 1));
    t.Integrate(600);
    EXPECT_EQ(t.bodies.IsAwake(0), clearance < 0);
  }
}

}  // namespace
}  // namespace tumble::test
