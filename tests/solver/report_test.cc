// Each item of the report, with scenes that trigger it and scenes that must not.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

using testing::_;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

TUMBLE_SEEDED_SUITE(Reports);

BodyBuilder Stage() { return Block({0, 0, -0.1}, {2, 2, 0.1}).Passive(); }

TEST(Reports, ListMovingBodiesFastestFirst) {
  Scene scene = InSpace({Ball({0, 0, 0}).Spinning({0, 0, 2}), Ball({0, 5, 0}), Ball({0, 9, 0}).Moving({3, 0, 4})}, 1);
  scene.settings.first_frame = 1001;
  EXPECT_THAT(Bake(scene).report().moving,
              ElementsAre(FieldsAre(2, 1031, 5, 0, _, _), FieldsAre(0, 1031, 0, DoubleNear(2, 1e-9), _, _)));
  EXPECT_THAT(Bake(OnGround({Cube({0, 0, 1})}, 2)).report().moving, IsEmpty());
}

TEST(Reports, ListABodyThatStoppedLessThanTheHoldTimeAgo) {
  Scene scene = OnGround({Cube({0, 0, 0.5}).Moving({0.5 * kG * 0.49, 0, 0})}, 1);  // It slides for 0.49 s.
  scene.settings.settle.hold = 0.9;
  EXPECT_THAT(Bake(scene).report().moving, ElementsAre(FieldsAre(0, 15, DoubleNear(0, 1e-3), _, _, _)));
}

TEST(Reports, ListABoneThatIsStillMoving) {
  Scene scene = InSpace({}, 1);
  const std::vector<Key> keys = {{0, kIdentity}, {2, ComposeMatrix({4, 0, 0})}};
  scene.rigs = {{.id = "rig", .bones = {{.id = "root", .keys = keys}, {"tail", "root", ComposeMatrix({0, 0, 1})}}}};
  EXPECT_THAT(Bake(scene).report().moving, ElementsAre(FieldsAre(1, 30, DoubleNear(2, 0.1), _, _, _)));
}

TEST_P(Reports, FindOverlapAtTheStart) {
  const double depth = Draw(0.01, 0.2);
  const Scene pair = InSpace({Ball({9, 0, 0}), Ball({0, 0, 0}).Passive(), Ball({1 - depth, 0, 0})}, 1);
  EXPECT_THAT(Bake(pair).report().deepest_overlap.value(), FieldsAre(2, 1, DoubleNear(depth, 1e-9), 0));
  const Scene sunk = OnGround({Cube({0, 0, 0.5 - depth}).With(&Body::start_frozen, true)}, 1);
  EXPECT_THAT(Bake(sunk).report().deepest_overlap.value(), FieldsAre(0, std::nullopt, DoubleNear(depth, 1e-9), 0));
}

TEST(Reports, FindTheOverlapOfABodyThatKeysCrush) {
  const BodyBuilder press = Block({}, {2, 2, 0.5}).KeyAt(0, {0, 0, 1.6}).KeyAt(0.5, {0, 0, 1.3}).KeyAt(1, {0, 0, 2});
  const Bake bake(OnGround({Cube({0, 0, 0.5}), press}, 1));
  const Report::Overlap overlap = bake.report().deepest_overlap.value();
  EXPECT_EQ(overlap.frame, 15);
  const double into_ground = 0.5 - bake.Position(15).z;
  EXPECT_NEAR(overlap.depth, std::max(into_ground, 0.2 - into_ground), 1e-3);
}

TEST(Reports, FindNoOverlapOnceKeysHavePassedThroughABody) {
  const BodyBuilder wall = Block({}, {0.1, 2, 2}).KeyAt(0, {2, 0, 0}).KeyAt(1, {-4, 0, 0});
  const BodyBuilder post = Cube({}, 0.25).With(&Body::lock, Lock{{true, true, true}, {true, false, true}});
  const Report::Overlap overlap = Bake(InSpace({wall, post}, 1)).report().deepest_overlap.value();
  EXPECT_EQ(overlap.frame, 10);
  EXPECT_NEAR(overlap.depth, 0.35, 0.02);
}

TEST(Reports, FindNoOverlapWhereNothingCollides) {
  const BodyBuilder ghost = Ball({0.2, 0, 0}).With(&Body::layers, {"ghosts"}).With(&Body::collides_with, {"ghosts"});
  const BodyBuilder solid = Ball({0, 0, 0}).With(&Body::layers, {"set"}).With(&Body::collides_with, {"set"});
  EXPECT_FALSE(Bake(InSpace({ghost, solid, Ball({1.3, 0, 0})}, 1)).report().deepest_overlap);
  EXPECT_LT(Bake(OnGround({Cube({0, 0, 2})}, 2)).report().deepest_overlap.value().depth, 1e-3);
}

std::vector<Body> FallingCubes(Random& random) {
  std::vector<Body> bodies;
  bodies.reserve(40);
  for (int i = 0; i < 40; ++i) {
    bodies.push_back(Cube(Vec3{0, 0, 0.5 + 0.4 * i} + Scale(random.InCube(0.3), {1, 1, 0}), 0.1, random.Rotation()));
  }
  return bodies;
}

TEST_P(Reports, GiveTheOverlapThatTheMatricesShow) {
  const Bake bake(OnGround(FallingCubes(random()), 3));
  const Report::Overlap overlap = bake.report().deepest_overlap.value();
  const double shown = bake.Max([&](int frame) { return bake.CubeOverlap(frame, 40, 0.1); });
  EXPECT_NEAR(overlap.depth, shown, 0.01 * 0.2);
  EXPECT_THAT(bake.report().energy_gains, IsEmpty());
}

TEST(Reports, ListFallenBodiesAndWhenTheyFell) {
  const Scene scene = WithoutGround({Stage(), Cube({0, 0, 0.5}), Ball({5, 0, 4}), Ball({-5, 0, 1})}, 2);
  const auto frame_below = [](double top) { return static_cast<int>(std::ceil(30 * std::sqrt(2 * (top + 0.2) / kG))); };
  EXPECT_THAT(Bake(scene).report().fallen, ElementsAre(FieldsAre(3, frame_below(1.5)), FieldsAre(2, frame_below(4.5))));

  Scene sideways = WithoutGround({Ball({0, 0, 0})}, 2);
  sideways.settings.gravity = Vector{kG, 0, 0};
  EXPECT_THAT(Bake(sideways).report().fallen, ElementsAre(FieldsAre(0, frame_below(0.8))));
}

TEST(Reports, ListNoFallWhileSomethingCanSupportTheBody) {
  const auto fallen = [](const Scene& scene) { return Bake(scene).report().fallen; };
  EXPECT_THAT(fallen(OnGround({Ball({0, 0, 9})}, 2)), IsEmpty());
  EXPECT_THAT(fallen(InSpace({Ball({0, 0, 0}).Moving({0, 0, -9})}, 2)), IsEmpty());
  const BodyBuilder lift = Stage().KeyAt(0, {0, 0, -0.1}).KeyAt(2, {0, 0, -4});
  EXPECT_THAT(fallen(WithoutGround({lift, Cube({0, 0, 0.5})}, 2)), IsEmpty());

  Scene blown_back = WithoutGround({Ball({0, 0, 0})}, 3);
  blown_back.forces = {{.acceleration = Vector{0, 0, 40}, .start = 1}};
  EXPECT_THAT(fallen(blown_back), IsEmpty());

  Joint rope = {.type = JointType::kDistance, .a = "b0", .anchor = Vector{}, .limits = Range{0, 5}};
  EXPECT_THAT(fallen(Joined(WithoutGround({Ball({0, 0, -1})}, 2), {rope})), IsEmpty());
  rope.break_force = 5;
  const Bake snapped(Joined(WithoutGround({Ball({0, 0, -1})}, 2), {rope}));
  EXPECT_THAT(snapped.report().fallen, ElementsAre(FieldsAre(0, snapped.breaks().at(0).frame)));
}

TEST(Reports, ListAFallThatAJointAllows) {
  const auto falls = [](JointType type, const Vector& axis) {
    // The second ball swings down from the first, on a rod.
    const Joint rod = {.type = JointType::kDistance, .a = "b1", .b = "b0"};
    const std::optional<Range> limits = type == JointType::kCone ? std::optional(Range{0, 1}) : std::nullopt;
    const Joint joint = {.type = type, .a = "b0", .axis = axis, .limits = limits};
    return Bake(Joined(WithoutGround({Ball({0, 0, 0}), Ball({0, 5, 0})}, 1.2), {joint, rod})).report().fallen.size();
  };
  EXPECT_EQ(falls(JointType::kCone, {0, 0, 1}), 2);
  EXPECT_EQ(falls(JointType::kSlider, {1, 0, 1}), 2);
  EXPECT_EQ(falls(JointType::kSlider, {1, 0, 0}), 0);
}

TEST_P(Reports, FindTheEnergyThatLiftsABodyOutOfTheGround) {
  const double depth = Draw(0.1, 0.4);
  const double mass = Draw(1, 50);
  // A far larger loss elsewhere does not hide it.
  const BodyBuilder sledge = Cube({0, 9, 0.5}).Mass(1e4).Moving({9, 0, 0});
  const Report report = Bake(OnGround({sledge, Cube({0, 0, 0.5 - depth}).Mass(mass)}, 2)).report();
  EXPECT_THAT(report.energy_gains, ElementsAre(FieldsAre(1, 2, DoubleNear(mass * kG * depth, mass * kG * 0.04))));
}

TEST(Reports, FindTheEnergyOfAJointThatStartsOutOfPlace) {
  Joint joint = {.type = JointType::kBall, .a = "b0", .frame_a = JointFrame{}, .frame_b = JointFrame{{0, 0, 3}}};
  const Report report = Bake(Joined(OnGround({Cube({0, 0, 2})}, 3), {joint})).report();
  EXPECT_THAT(report.energy_gains, ElementsAre(FieldsAre(0, _, DoubleNear(kG, 0.1 * kG))));
  joint.frame_b->position = {0, 0, 2};
  EXPECT_THAT(Bake(Joined(OnGround({Cube({0, 0, 2})}, 3), {joint})).report().energy_gains, IsEmpty());
}

TEST_P(Reports, FindNoGainWhenTheEnergyHasASource) {
  const BodyBuilder cube = Cube({0, 0, 0.5});
  const BodyBuilder brick = Block({0, 0, 3}, {0.1, 0.2, 0.4}, random().Rotation());
  const Joint hinge = {.type = JointType::kHinge, .a = "b0", .anchor = Vector{1, 0, 3}, .axis = Vector{0, 1, 0}};
  std::vector<Scene> scenes = {
      OnGround({Ball({0, 0, Draw(1, 9)}).Bounce(1)}, 4),
      OnGround({BodyBuilder(brick).Bounce(0.9).Spinning(random().InCube(9))}, 4),
      InSpace({BodyBuilder(brick).Spinning(random().InCube(20))}, 4),
      InSpace({Ball({0, 0, 0}, 0.05).Moving({Draw(50, 300), 0, 0}).Bounce(1), Cube({4, 0.2, 0})}, 1),
      OnGround({cube, Cube({0, 0, 2}).Mass(1000)}, 2),
      OnGround(Tower(10, 0.5, random()), 2),
      OnGround({cube, Ball({}).KeyAt(0, {-2, 0, 0.5}).KeyAt(0.3, {0, 0, 0.5})}, 2),
      OnGround({Ball({}).KeyAt(0, {0, 0, 1}).KeyAt(0.5, {0, 0, 4}).ReleasedAt(0.5)}, 2),
      Joined(OnGround({brick}, 4), {hinge}),
  };
  scenes.emplace_back(scenes.back()).joints[0].motor = Motor{Draw(1, 9)};
  scenes.emplace_back(Joined(OnGround({brick}, 2), {hinge})).joints[0].spring = Spring{.stiffness = 50, .rest = 2};
  scenes.emplace_back(OnGround({cube, Cube({0, 0, 1.5})}, 2)).impulses = {{"b0", 0.5, Vector{0, 0, 9}}};
  scenes.emplace_back(OnGround({cube, Cube({1, 0, 0.5})}, 2)).forces = {{.body = "b0", .force = Vector{30, 0, 0}}};
  scenes.emplace_back(InSpace({brick}, 2)).forces = {{.torque = ToVector(random().InCube(1)), .start = 0.51}};
  scenes.emplace_back(OnGround({cube, brick}, 2)).fields = {{.wind = Wind{{9, 0, 20}}}};
  scenes.emplace_back(OnGround({cube, brick}, 2)).fields = {
      {.radial = Radial{{0, 0, 0}, 500}, .start = 1, .duration = 0.02}};
  for (std::size_t i = 0; i < scenes.size(); ++i) EXPECT_THAT(Bake(scenes[i]).report().energy_gains, IsEmpty()) << i;
}

TEST(Reports, DoNotCountTheReboundOfJointsAsAGain) {
  const auto row = [](JointType type, bool both_ends) {
    std::vector<Body> links;
    std::vector<Joint> joints;
    links.reserve(14);
    for (int i = 0; i < 14; ++i) links.push_back(Block({0.25 + 0.5 * i, 0, 9}, {0.24, 0.1, 0.1}).Mass(8));
    for (int i = 0; i < (both_ends ? 15 : 14); ++i) {
      joints.push_back({.type = type, .a = "b" + std::to_string(std::min(i, 13)), .anchor = Vector{0.5 * i, 0, 9}});
      if (i > 0 && i < 14) joints.back().b = "b" + std::to_string(i - 1);
    }
    return Joined(OnGround(links, 2), joints);
  };
  const Bake bridge(row(JointType::kBall, true));
  const double max_gain = bridge.Max([&](int frame) {
    double energy = bridge.report().kinetic_energy[frame];
    for (int body = 0; body < bridge.bodies(); ++body) energy += 8 * kG * (bridge.Position(frame, body).z - 9);
    return energy;
  });
  double reported = 0;
  for (const Report::EnergyGain& gain : bridge.report().energy_gains) reported += gain.energy;
  EXPECT_LE(reported, max_gain);

  std::vector<Scene> scenes = {row(JointType::kFixed, false)};
  scenes.emplace_back(row(JointType::kFixed, false))
      .bodies.push_back(  // It bends the beam, holds it, and then drops away.
          Ball({})
              .KeyAt(0, {6, 0, 7})
              .KeyAt(0.5, {6, 0, 9})
              .KeyAt(1, {6, 0, 9})
              .KeyAt(1.01, {6, 0, 2})
              .With(&Body::id, "k"));
  for (const Scene& scene : scenes) EXPECT_THAT(Bake(scene).report().energy_gains, IsEmpty());
}

TEST(Reports, FindAGainThatAWeakWindCannotExplain) {
  Scene scene = OnGround({Cube({0, 0, 0.2})}, 2);
  scene.fields = {{.wind = Wind{{1, 0, 0}, 0.1}}};
  EXPECT_THAT(Bake(scene).report().energy_gains, ElementsAre(FieldsAre(0, _, DoubleNear(0.3 * kG, 0.4))));
}

TEST(Reports, GiveTheKineticEnergyOfEachFrame) {
  const Bake bake(WithoutGround({Block({}, {1, 2, 3}, Turn(kY, 1)).Mass(6).Spinning({0, 2, 0}),
                                 Stage().KeyAt(0, {50, 0, 0}).KeyAt(1, {60, 0, 0})},
                                1));
  const std::vector<double>& energy = bake.report().kinetic_energy;
  ASSERT_EQ(energy.size(), 31);
  for (const int frame : {0, 1, 30}) EXPECT_NEAR(energy[frame], 20 * 4 / 2.0 + 3 * std::pow(kG * frame / 30, 2), 1e-6);
}

TEST(Reports, KeepThePeaksOfALongBakesEnergy) {
  Scene scene = InSpace({Ball({0, 0, 0})}, 70);
  scene.settings.fps = 1000;
  scene.settings.substeps = 1;
  scene.impulses = {{"b0", 1.0005, Vector{2, 0, 0}}, {"b0", 1.0015, Vector{-2, 0, 0}}};
  const Report report = Bake(scene).report();
  EXPECT_EQ(report.frames_per_energy, 4);
  std::vector<double> expected(70'000 / 4 + 1);
  expected[1001 / 4] = 2;
  EXPECT_EQ(report.kinetic_energy, expected);
}

TEST(UntilSettled, EndsOnceSettledWithTheSameFrames) {
  Scene scene = OnGround({Cube({0, 0, 2})}, 5);
  const Bake whole(scene);
  scene.settings.until_settled = true;
  const Bake cut(scene);
  EXPECT_EQ(cut.rest().settled_frame, whole.rest().settled_frame);
  EXPECT_NEAR(cut.frames() - 1, whole.rest().settled_frame.value() + scene.settings.freeze.frames + 2, 2);
  EXPECT_EQ(cut.Frame(-1), whole.Frame(cut.frames() - 1));

  scene.bodies.push_back(BodyBuilder(Ball({5, 0, 0.5}).Moving({1, 0, 0})).With(&Body::id, "rolls on"));
  EXPECT_EQ(Bake(scene).frames(), whole.frames());
}

TEST(UntilSettled, WaitsForTheLastScriptedEvent) {
  Scene quiet = OnGround({Cube({0, 0, 0.5})}, 5);
  quiet.settings.until_settled = true;
  const auto ends_at = [](const Scene& scene) { return (Bake(scene).frames() - 1) / 30.0; };
  EXPECT_LT(ends_at(quiet), 0.6);

  std::vector<Scene> scenes(5, quiet);
  scenes[0].impulses = {{"b0", 2, Vector{0, 0, 1}}};
  scenes[1].forces = {{.force = Vector{1, 0, 0}, .start = 1, .duration = 1}};
  scenes[2].bodies[0].release_time = 2;
  scenes[3].bodies.push_back(Ball({}).KeyAt(1, {9, 0, 1}).KeyAt(2, {9, 1, 1}).KeyAt(4, {9, 1, 1}).With(&Body::id, "k"));
  scenes[4].rigs = {{.id = "rig", .bones = {{.id = "root", .keys = {{1, kIdentity}, {2, ComposeMatrix({1, 0, 0})}}}}}};
  for (const Scene& scene : scenes) EXPECT_NEAR(ends_at(scene), 2.65, 0.2);

  quiet.impulses = {{"b0", 6, Vector{0, 0, 1}}};
  EXPECT_LT(ends_at(quiet), 0.6) << "it comes after the end";
}

TEST(UntilSettled, DoesNotMistakeASlowStartForRest) {
  const Joint motor = {.type = JointType::kHinge, .a = "b0", .axis = Vector{0, 0, 1}, .motor = Motor{3, 0.002}};
  const Joint rope = {.type = JointType::kDistance, .a = "b0", .anchor = Vector{0, 0, 6}};
  std::vector<Scene> scenes = {Joined(InSpace({Cube({})}, 4), {motor}),
                               Joined(OnGround({Ball({0.1, 0, 1})}, 4), {rope})};
  scenes.emplace_back(InSpace({Cube({})}, 4)).forces = {{.acceleration = Vector{0.01, 0, 0}}};
  scenes.emplace_back(OnGround({Ball({0, 0, 0.5})}, 4)).fields = {{.wind = Wind{{2, 0, 0}, 0.1}}};
  for (Scene& scene : scenes) {
    scene.settings.until_settled = true;
    EXPECT_EQ(Bake(scene).frames(), 121);
  }
  Scene pillar = OnGround({Block({0, 0, 3.01}, {0.25, 0.25, 3}, Turn(kY, 0.086))}, 10);  // Just past its tipping point.
  pillar.settings.until_settled = true;
  EXPECT_NEAR(Bake(pillar).Position(-1).z, 0.25, 1e-3);
}

}  // namespace
}  // namespace tumble::test
