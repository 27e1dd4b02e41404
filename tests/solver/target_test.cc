// Targets, returns to keys and replays.
#include <gmock/gmock.h>

#include "solver/geometry/placement.h"
#include "tests/support/bake.h"
#include "tests/support/joints.h"
#include "tests/support/scenes.h"

namespace tumble::test {
namespace {

TEST(Target, IsMetInFlightWithTheLeastPush) {
  Scene scene = WithoutGround({Cube({0, 0, 0}, 0.2).Moving({5, 0, 10}).Spinning({1, 2, 3})}, 2);
  const Bake free(scene);
  const Vec3 mark = free.Position(-1) + Vec3{0.6, 0.8, 0};
  scene.targets = {{.body = "b0", .start = 0.5, .time = 2, .position = ToVector(mark)}};
  const Bake bake(scene);
  EXPECT_TRUE(bake.Frame(15) == free.Frame(15));
  EXPECT_LT(Length(bake.Position(-1) - mark), 1e-9);
  ASSERT_EQ(bake.report().marks.size(), 1U);
  EXPECT_EQ(bake.report().marks[0].frame, 60);
  EXPECT_NEAR(bake.report().marks[0].push, 3 / Square(1.5), 0.01);
  EXPECT_THAT(bake.report().energy_gains, testing::IsEmpty());
}

TEST(Target, BringsATumblingDampedBodysOriginAndRotationToEachMark) {
  Body plank = Block({0, 0, 5}, {0.5, 0.2, 0.05}).Spinning({7, 3, 9}).With(&Body::linear_damping, 2);
  plank.center_of_mass = Vector{0.2, 0, 0};
  Scene scene = OnGround({plank}, 3);
  const Quaternion rotation = Turn({1, 2, 3}, 2);
  scene.targets = {{.body = "b0", .time = 3, .position = {0, 4, 6}},
                   {.body = "b0", .time = 1.5, .position = {3, 0, 4}, .rotation = rotation}};
  const Bake bake(scene);
  EXPECT_LT(LargestDifference(bake.Frame(45)[0], ComposeMatrix({3, 0, 4}, rotation)), 1e-3);
  EXPECT_LT(Length(bake.Position(90) - Vec3{0, 4, 6}), 1e-3);
  ASSERT_EQ(bake.report().marks.size(), 2U);
  EXPECT_LT(bake.report().marks[0].angle, 1e-3);
}

TEST(Target, OnTheGroundLetsABodyLandAndSlideToRestOnIt) {
  for (const double height : {0.1, 1.5}) {
    Scene scene =
        Freezing(OnGround({Block({0, 0, height}, {0.3, 0.3, 0.1}).Moving({height > 1 ? 4.0 : 0.0, 0, 0})}, 4));
    scene.targets = {{.body = "b0", .time = 3, .position = {3, 1, 0.1}}};
    const Bake bake(scene);
    EXPECT_LT(bake.report().marks.at(0).miss, 1e-3) << height;
    EXPECT_LT(bake.Max([&](int frame) { return bake.Position(frame).z; }, 25), 0.11) << height;
    EXPECT_LT(Length(bake.Position(-1) - Vec3{3, 1, 0.1}), 0.01) << height;
  }
}

TEST(Target, TurnsOrMovesABodyAgainstFrictionAndLoadWithoutFlingingIt) {
  Scene scene = OnGround(
      {Cube({0, 0, 0.2}, 0.2), Block({0, 9, 0.1}, {0.4, 0.4, 0.1}), Block({0, 9, 0.3}, {0.4, 0.4, 0.1}).Mass(5)}, 4);
  scene.targets = {{.body = "b0", .time = 2, .position = {0, 0, 0.2}, .rotation = Turn(kZ, 1.5)},
                   {.body = "b1", .time = 2, .position = {2, 9, 0.1}}};
  const Bake bake(scene);
  EXPECT_LT(bake.report().marks.at(0).angle, 0.01);
  EXPECT_LT(bake.Max([&](int frame) { return Length(bake.Spin(frame)); }, 1), 2);
  EXPECT_LT(Length(bake.Position(-1, 1) - Vec3{2, 9, 0.1}), 0.05);
}

TEST(Target, AtAnotherHeightNeverMakesABodyHoverOrSoar) {
  for (const double height : {0.0, 0.25, 1.5}) {
    Scene scene = OnGround({Block({0, 0, 0.2}, {0.4, 0.4, 0.2})}, 4);
    scene.targets = {{.body = "b0", .time = 4, .position = {2, 0, height}}};
    const Bake bake(scene);
    EXPECT_NEAR(bake.Position(85).z, 0.2, 1e-3) << height;
    EXPECT_LT(bake.Max([&](int frame) { return bake.Position(frame).z; }), std::max(height, 0.2) + 0.01) << height;
    EXPECT_NEAR(bake.report().marks.at(0).miss, std::max(0.2 - height, 0.0), 1e-3) << height;
  }
}

TEST(Target, BringsAFlyingChainAndAPendulumToTheirMarks) {
  std::vector<Body> bodies = {Cube({0, 9, 2}, 0.1)};
  std::vector<Joint> joints = {JointAt(JointType::kBall, 0, kWorld, {0, 9, 3})};
  for (int i = 1; i <= 5; ++i) {
    bodies.push_back(Cube({0.5 * i, 0, 3}, 0.2).Moving({2, 0, 5}));
    if (i > 1) joints.push_back(JointAt(JointType::kBall, i - 1, i, {0.5 * i - 0.25, 0, 3}));
  }
  Scene scene = Joined(OnGround(bodies, 1), joints);
  scene.targets = {{.body = "b0", .time = 1, .position = {0.6, 9, 2.2}},
                   {.body = "b1", .time = 1, .position = {3, 2, 3}}};
  const Bake bake(scene);
  for (const int mark : {0, 1}) EXPECT_LT(bake.report().marks.at(mark).miss, 0.005) << mark;
}

TEST(Target, BehindAWallIsMissedAndSaysByHowMuch) {
  Scene scene = OnGround({Cube({0, 0, 0.1}, 0.1), Block({1, 0, 5}, {0.01, 5, 5}).Passive()}, 2);
  scene.targets = {{.body = "b0", .time = 1.5, .position = {3, 0, 0.1}}};
  const Bake bake(scene);
  EXPECT_LT(bake.Max([&](int frame) { return bake.Position(frame).x; }), 0.9);
  EXPECT_NEAR(bake.report().marks.at(0).miss, 2.11, 0.01);
  EXPECT_NEAR(bake.report().marks.at(0).push, 100, 1e-9);
}

TEST(Target, SteersAGluedBodyWhole) {
  Scene scene = OnGround(
      {Cube({0, 0, 3}).With(&Body::material, Preset::kConcrete).With(&Body::fracture, Fracture{.pieces = 9})}, 1);
  scene.targets = {{.body = "b0", .time = 1, .position = {2, 0, 2}}};
  const Bake bake(scene);
  EXPECT_THAT(bake.breaks(), testing::IsEmpty());
  EXPECT_LT(Length(bake.Position(-1) - bake.Position(0) - Vec3{2, 0, -1}), 1e-6);
  scene.targets[0].body = "b0/77";
  EXPECT_THAT(Expand(scene).status().message(), testing::HasSubstr("no piece has the id"));
}

TEST(Target, RefusesTimesThatClash) {
  Scene scene = OnGround({Cube({0, 0, 3})}, 3);
  scene.targets = {{.body = "b0", .time = 2}, {.body = "b0", .start = 1, .time = 3}};
  EXPECT_THAT(Validate(scene).message(), testing::HasSubstr("previous target"));
  scene.targets = {{.body = "b0", .start = 2, .time = 1}};
  EXPECT_THAT(Validate(scene).message(), testing::HasSubstr("after its start"));
}

TEST(Animated, ABodyReturnsToItsKeysAndLeavesThemAnyNumberOfTimes) {
  Body ball = Ball({0, 0, 50}).KeyAt(0, {0, 0, 50}).KeyAt(4, {8, 0, 50}).ReleasedAt(0.5);
  ball.animated = {{1, 0.5}, {2, 0.5}, {3}};
  const Bake bake(OnGround({ball}, 4));
  EXPECT_LT(bake.ErrorFrom([](double t) {
    const double falling = t >= 3 - 1e-9 ? 0 : std::max(t - std::floor(t + 1e-9) - 0.5, 0.0);
    return Vec3{2 * t, 0, 50 - kG * falling * falling / 2};
  }),
            1e-9);
  EXPECT_THAT(bake.report().energy_gains, testing::IsEmpty());
}

TEST(Animated, ABodyLeavesItsStackAndItsWeldsWithoutThrowingAnything) {
  Body lowest = Cube({0, 0, 0.5}).KeyAt(0.5, {0, 0, 0.5}).KeyAt(0.9, {5, 0, 0.5}).ReleasedAt(0);
  lowest.animated = {{1.5}};
  const Bake bake(Joined(Freezing(OnGround({lowest, Cube({0, 0, 1.5}), Cube({0, 0, 2.5})}, 3)),
                         {WeldAt(0, 1, {0, 0, 1}, 1e4), WeldAt(1, 2, {0, 0, 2}, 1e4)}));
  EXPECT_EQ(bake.Position(-1).x, 5);
  EXPECT_LT(Length(bake.Position(-1, 2) - Vec3{0, 0, 1.5}), 0.01);
}

Replay ReplayOf(const Bake& take, int body, const std::string& id) {
  Replay replay = {id};
  for (int frame = 0; frame < take.frames(); ++frame)
    replay.keys.push_back({take.Time(frame), take.Frame(frame)[body]});
  return replay;
}

TEST(Replay, LetsGoWithTheVelocityOfTheTake) {
  Scene scene = WithoutGround({Cube({0, 0, 0}).Moving({3, 0, 9}).Spinning({0, 4, 0})}, 2);
  const Bake take(scene);
  scene.replays = {ReplayOf(take, 0, "b0")};
  scene.replays[0].until = 1;
  const Bake bake(scene);
  EXPECT_TRUE(bake.Frame(29) == take.Frame(29));
  EXPECT_LT(LargestDifference(bake.Frame(-1)[0], take.Frame(-1)[0]), 1e-6);
}

Scene SmashedWall(double seconds) {
  Scene scene = OnGround({Block({0, 0, 0.6}, {0.7, 0.1, 0.6})
                              .With(&Body::material, Preset::kConcrete)
                              .With(&Body::fracture, Fracture{.pieces = 30}),
                          Ball({0, -1, 0.8}, 0.2)
                              .Mass(300)
                              .Moving({0, 12, 0})
                              .With(&Body::linear_damping, 2)
                              .With(&Body::angular_damping, 2)},
                         seconds);
  scene.glue = {{.bodies = {"b0"}, .material = Preset::kConcrete, .ground = true}};
  return scene;
}

TEST(Replay, ChangesOnlyThePieceThatIsLetGo) {
  Scene scene = SmashedWall(1);
  const Bake take(scene);
  const std::vector<std::string> ids = OutputIds(scene);
  int hero = 0;
  for (int body = 0; body < take.bodies(); ++body) {
    scene.replays.push_back(ReplayOf(take, body, ids[body]));
    if (body + 1 < take.bodies() && take.Position(8, body).y > take.Position(8, hero).y) hero = body;
  }
  scene.replays[hero].until = take.Time(8);
  const Vec3 mark = take.Position(14, hero) + Vec3{-1, 0, 0.5};
  scene.targets = {{.body = ids[hero], .start = take.Time(8), .time = take.Time(14), .position = ToVector(mark)}};
  const Bake bake(scene);
  EXPECT_LT(Length(bake.Position(14, hero) - mark), 1e-3);
  EXPECT_GT(bake.breaks().size(), take.breaks().size() / 2) << "the bonds of pieces that came apart";
  EXPECT_THAT(bake.warnings(), testing::IsEmpty());
  EXPECT_FALSE(bake.rest().settled);
  for (int body = 0; body < take.bodies(); ++body)
    EXPECT_EQ(bake.Frame(-1)[body] == take.Frame(-1)[body], body != hero);
}

TEST(Replay, RubbleThatIsLetGoStaysWhereItLies) {
  Scene scene = Freezing(SmashedWall(16));
  const Bake take(scene);
  ASSERT_TRUE(take.rest().settled);
  for (int body = 0; const std::string& id : OutputIds(scene))
    scene.replays.emplace_back(ReplayOf(take, body++, id)).until = 11;
  const Bake bake(scene);
  for (int body = 0; body < take.bodies(); ++body)
    EXPECT_LT(Length(bake.Position(-1, body) - take.Position(-1, body)), 0.005) << body;
  EXPECT_TRUE(bake.rest().settled);
}

}  // namespace
}  // namespace tumble::test
