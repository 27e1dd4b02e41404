// Samples and retiming read the same simulation at other times.
#include <gmock/gmock.h>

#include "solver/geometry/placement.h"
#include "tests/support/bake.h"
#include "tests/support/random_shots.h"

namespace tumble::test {
namespace {

Scene ShotOfKind(int kind) {
  Scene scene = {.settings = {.to_time = 1, .freeze = {.frames = 3}, .record = {.impacts = true}}};
  Random random(kind);
  AddRandomShot(kind, "shot", {}, random, scene);
  return scene;
}

TEST(Samples, LeaveTheFramesTheImpactsAndTheReportAsTheyAre) {
  for (int kind = 0; kind < kShotKinds; ++kind) {
    Scene scene = ShotOfKind(kind);
    const Bake plain(scene);
    scene.settings.samples = 7;
    const Bake fine(scene);
    ASSERT_EQ(fine.frames(), 30 * 7 + 1);
    for (int frame = 0; frame <= 30; ++frame)
      ASSERT_TRUE(fine.Frame(7 * frame) == plain.Frame(frame)) << kind << " " << frame;
    EXPECT_TRUE(std::ranges::equal(fine.impacts(), plain.impacts(), {}, &ImpactEvent::time, &ImpactEvent::time))
        << kind;
    EXPECT_TRUE(std::ranges::equal(fine.breaks(), plain.breaks(), {}, &Break::frame, &Break::frame)) << kind;
    EXPECT_EQ(NumbersOf(fine.report()), NumbersOf(plain.report())) << kind;
  }
}

TEST(Samples, InsideASubstepFollowFreeFlightAtAnySpin) {
  constexpr double kSpin = 5000;  // More than a whole turn in each substep.
  Scene scene = WithoutGround(
      {Ball({0, 0, 0}).Moving({3, 0, 4}).Spinning({0, 0, 120}), Ball({9, 0, 0}).Spinning({0, 0, kSpin})}, 0.1);
  scene.settings.samples = 130;
  scene.settings.record.velocities = true;
  const Bake bake(scene);
  for (int sample = 0; sample < bake.frames(); ++sample) {
    const double t = SampleTime(scene.settings, sample);
    ASSERT_LT(Length(bake.Position(sample) - Vec3{3 * t, 0, 4 * t - kG * t * t / 2}), 1e-12);
    ASSERT_NEAR(bake.VelocitiesAt(sample)[0].linear[2], 4 - kG * t, 1e-12);
    ASSERT_LT(Length(bake.Axes(sample)[0] - Vec3{std::cos(120 * t), std::sin(120 * t), 0}), 1e-3);
    ASSERT_GT(bake.Spin(std::max(sample, 1), 1).z, 0);
  }
}

TEST(Samples, NeverMoveABodyTowardsWhatIsAboutToHitIt) {
  for (const double start : {1.0, 1.01, 1.02, 1.03, 1.04}) {
    Scene scene = InSpace({Ball({0, 0, 0}, 0.2), Ball({-start, 0, 0}, 0.2).Moving({30, 0, 0})}, 1.0 / 30);
    scene.settings.samples = 300;
    const Bake bake(scene);
    EXPECT_LT(bake.Max([&](int sample) { return bake.Position(sample - 1).x - bake.Position(sample).x; }, 1), 1e-9)
        << start;
  }
}

TEST(Samples, LeaveAFrozenBodyExactlyStill) {
  Scene scene = Freezing(OnGround({Cube({0, 0, 0.5}), Ball({5, 0, 50})}, 2));
  scene.settings.samples = 3;
  const Bake bake(scene);
  for (int sample = 150; sample < bake.frames(); ++sample) ASSERT_EQ(bake.Frame(sample)[0], bake.Frame(-1)[0]);
}

TEST(Retime, SlowsHoldsAndSkipsThroughTheSameBake) {
  for (const int kind : {5, 7, 11}) {
    Scene scene = ShotOfKind(kind);
    const Bake plain(scene);
    scene.settings.first_frame = 100;
    scene.settings.retime = {{100, 0.1}, {103, 0.2}, {127, 0.4}, {130, 0.4}, {136, 1}};
    const Bake retimed(scene);
    ASSERT_EQ(retimed.frames(), 37);
    for (const auto& [shown, frame] : {std::pair(0, 3), {2, 5}, {7, 7}, {27, 12}, {29, 12}, {31, 15}, {36, 30}})
      EXPECT_TRUE(retimed.Frame(shown) == plain.Frame(frame)) << kind << " " << shown;
    EXPECT_EQ(retimed.report().kinetic_energy.size(), 37U);
    EXPECT_EQ(retimed.report().kinetic_energy[31], plain.report().kinetic_energy[15]);
    ASSERT_EQ(retimed.breaks().size(), plain.breaks().size());
    for (const Break& event : retimed.breaks()) {
      EXPECT_GE(SampleTime(scene.settings, event.frame - 100), event.time);
      EXPECT_TRUE(event.frame == 100 || SampleTime(scene.settings, event.frame - 101) < event.time);
    }
  }
}

TEST(Retime, RefusesWhatCannotBeShown) {
  const auto error_of = [](std::vector<Retime> retime, int samples = 1) {
    return Validate({.settings = {.samples = samples, .retime = std::move(retime)}}).message();
  };
  EXPECT_THAT(error_of({{5, 1}, {9, 0.5}}), testing::HasSubstr("cannot run backwards"));
  EXPECT_THAT(error_of({{5, 1}, {5, 2}}), testing::HasSubstr("retime[1].frame"));
  EXPECT_THAT(error_of({{-1, 1}}), testing::HasSubstr("first_frame"));
  EXPECT_THAT(error_of({{1, 1e9}}), testing::HasSubstr("the limit is"));
  EXPECT_THAT(error_of({{100'000, 1}}, 1000), testing::HasSubstr("samples, but the limit is"));
}

TEST(Seed, GivesAnotherTakeFromTheSameStartWithoutAddingEnergy) {
  Scene scene = OnGround({Ball({0, 0, 1}, 0.1).Bounce(1), Cube({5, 0, 0.5}), Ball({9, 0, 99})}, 3);
  const Bake plain(scene);
  scene.settings.seed = 1;
  const Bake first(scene);
  scene.settings.seed = 2;
  const Bake second(scene);
  EXPECT_TRUE(first.Frame(10) == plain.Frame(10)) << "nothing has landed yet";
  EXPECT_GT(Length(first.Position(-1) - second.Position(-1)), 0.02);
  for (const int body : {1, 2}) EXPECT_EQ(first.Frame(-1)[body], plain.Frame(-1)[body]);
  for (const Bake* bake : {&first, &second})
    EXPECT_LT(bake->Max([&](int frame) { return bake->Position(frame).z; }), 1.001);
}

}  // namespace
}  // namespace tumble::test
