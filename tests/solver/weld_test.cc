// Welded bodies move as one, and their welds bear the loads that statics gives.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "solver/geometry/placement.h"
#include "tests/support/joints.h"
#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

TUMBLE_SEEDED_SUITE(Welds);

// Cubes of 1 kg and 10 cm in a row along X from the origin, each welded to the one before. Joint i is at x = 0.1 i.
Scene Boom(int count, bool anchored, double seconds) {
  std::vector<Body> cubes;
  std::vector<Joint> welds;
  for (int i = 0; i < count; ++i) {
    cubes.push_back(Cube({0.1 * i + 0.05, 0, 0}, 0.05));
    if (i > 0 || anchored) welds.push_back(WeldAt(i, i - 1, {0.1 * i, 0, 0}));
  }
  return Joined(WithoutGround(cubes, seconds), welds);
}

// Whether a joint breaks at 0.98 of `load`, and none does at 1.02.
void ExpectLoad(Scene scene, int joint, std::optional<double> Joint::* strength, double load) {
  scene.joints[joint].*strength = 1.02 * load;
  EXPECT_THAT(Bake(scene).breaks(), IsEmpty());
  scene.joints[joint].*strength = 0.98 * load;
  EXPECT_THAT(Bake(scene).breaks(), ElementsAre(Field(&Break::joint, joint)));
}

TEST(Welds, ABoomStaysStraightFromTheWorldOrFromAKeyedBody) {
  Scene scene = Boom(40, true, 2);
  EXPECT_EQ(Bake(scene).Drift(), 0);
  scene.bodies.push_back(Cube({}, 0.01).KeyAt(0, {}).KeyAt(1, {}, Turn(kZ, 1)).With(&Body::id, "post"));
  scene.joints[0].b = "post";
  EXPECT_LT(Length(Bake(scene).Position(-1, 39) - Vec3{std::cos(1), std::sin(1), 0} * 3.95), 1e-5);
}

TEST_P(Welds, AClusterMovesAsTheCompoundOfItsMembersDoes) {
  const Vec3 spin = random().InCube(4);
  Compound compound;
  std::vector<Body> members;
  std::vector<Joint> welds;
  Vec3 centre{};
  for (int i = 0; i < 4; ++i) {
    members.push_back(Block(random().InCube(1), {0.1, 0.2, 0.3}, random().Rotation()).Mass(2));
    compound.parts.push_back({members[i].shape, members[i].matrix, 2});
    centre += Origin(members[i].matrix) / 4;
    if (i > 0) welds.push_back(WeldAt(i, i - 1, {}));
  }
  for (Body& member : members) {
    member.angular_velocity = ToVector(spin);
    member.velocity = ToVector(Cross(spin, Origin(member.matrix) - centre));
  }
  const Bake welded(Joined(WithoutGround(members, 3), welds));
  const Bake whole(WithoutGround({Placed(compound, {}, kUpright).Spinning(spin)}, 3));
  for (int i = 0; i < 4; ++i)
    EXPECT_LT(Length(welded.Position(-1, i) - whole.PointAt(-1, Origin(members[i].matrix))), 1e-6);
}

TEST(Welds, MembersKeepTheirOwnMaterialsLayersAndLoads) {
  Scene sledge = Joined(OnGround({Block({0, 0, 0.1}, {0.5, 0.5, 0.1}).Friction(0.1).Moving({3, 0, 0}),
                                  Block({0, 0, 0.3}, {0.5, 0.5, 0.1}).Friction(1).Moving({3, 0, 0})},
                                 4),
                        {WeldAt(1, 0, {})});
  EXPECT_NEAR(Bake(sledge).Position(-1).x / (9 / (0.2 * kG)), 1, 5e-3);

  Scene scene =
      Joined(InSpace({Cube({}), Cube({2, 0, 0}).With(&Body::layers, {"ghost"}).With(&Body::collides_with, {"ghost"}),
                      Ball({2, 2, 0}, 0.1).Moving({0, -4, 0}).With(&Body::layers, {"ball"})},
                     1),
             {WeldAt(1, 0, {})});
  EXPECT_NEAR(Bake(scene).Position(-1, 2).y, -2, 1e-9);

  scene.forces = {{.body = "b1", .force = Vector{0, 0, 1e-3}}};
  const Bake pushed(scene);
  EXPECT_NEAR((pushed.Position(-1, 0).z + pushed.Position(-1, 1).z) / 2, 1e-3 / 4, 1e-9);
  EXPECT_NEAR(pushed.Angle(-1, kY), -1e-3 / 2 / (2 + 2 / 6.0), 1e-8);
}

TEST(Welds, AJointKeepsOnlyItsOwnMemberFromColliding) {
  const Scene scene =
      WithoutGround({Cube({0, 0, 3}, 0.2), Cube({0, 0, 2}), Cube({}), Cube({3, 0, 0}).KeyAt(0, {3, 0, 0})}, 2);
  const Joint slider = JointAt(JointType::kSlider, 0, 1, {0, 0, 3}, kZ);
  EXPECT_NEAR(Bake(Joined(scene, {slider, WeldAt(1, 2, {}), WeldAt(2, 3, {})})).Position(-1).z, 0.7, 1e-3);
}

TEST_P(Welds, ACantileverAndASpanBearTheirMoments) {
  const int cut = static_cast<int>(Draw(3, 17));
  ExpectLoad(Boom(20, true, 0.1), cut, &Joint::break_force, (20 - cut) * kG);
  ExpectLoad(Boom(20, true, 0.1), cut, &Joint::break_torque, kG * Square(20 - cut) * 0.05);

  Scene span = Boom(40, true, 0.1);  // Welded at both ends, where the moment is w L² / 12.
  span.joints.push_back(WeldAt(39, kWorld, {4, 0, 0}));
  ExpectLoad(Joined(span, span.joints), 0, &Joint::break_torque, 40 * kG * 4 / 12);
}

TEST_P(Welds, AFreeClusterBearsItsSupportsItsLoadAndItsSpin) {
  Scene beam = Boom(20, false, 0.3);
  for (const double x : {0.05, 1.95}) beam.bodies.push_back(Ball({x, 0, -0.1}, 0.05).Passive().Friction(0));
  const double load = Draw(5, 50);
  beam.bodies.push_back(Cube({0.95, 0, 0.09}, 0.04).Mass(load));
  beam = Joined(WithoutGround(beam.bodies, 0.3), beam.joints);
  ExpectLoad(beam, 9, &Joint::break_torque, kG * (10 * 0.95 - 10 * 0.5 + load * 0.9 / 1.9 * 0.95));

  const double spin = Draw(5, 10);
  Scene rotor = Boom(20, false, 0.1);
  for (Body& cube : rotor.bodies) {
    cube.angular_velocity = {0, 0, spin};
    cube.velocity = {0, spin * (Origin(cube.matrix).x - 1), 0};
  }
  ExpectLoad(rotor, 9, &Joint::break_force, 10 * Square(spin) * 0.5);
}

TEST(Welds, TheGroundCarriesAWallAlongItsWholeLength) {
  Scene anchored = GluedWall(20, 4, 4000, 0.5);
  Scene loose = anchored;
  std::erase_if(loose.joints, [](const Joint& weld) { return !weld.b; });
  for (Joint& weld : anchored.joints) weld.break_force = weld.b ? 4000 : 100;  // A brick weighs 294 N.
  for (const Scene& scene : {loose, anchored}) {
    const Bake bake(scene);
    EXPECT_THAT(bake.breaks(), IsEmpty());
    EXPECT_LT(bake.Drift(), 1e-6);
  }
}

TEST_P(Welds, AHangingColumnHoldsUntilItsWeakestWeldIsOverloaded) {
  const int count = static_cast<int>(Draw(15, 25));
  std::vector<Body> blocks;
  std::vector<Joint> welds;
  for (int i = 0; i < count; ++i) {
    blocks.push_back(Cube({0, 0, -0.5 * i - 0.25}, 0.25).Mass(50));
    welds.push_back(WeldAt(i, i - 1, {0, 0, -0.5 * i}, 1.01 * 50 * kG * (count - i)));
  }
  Scene scene = Joined(WithoutGround(blocks, 1), welds);
  ExpectLoad(scene, 7, &Joint::break_force, 50 * kG * (count - 7));
  scene.joints[7].break_force = 1;
  for (Body& block : scene.bodies) block.start_frozen = true;
  EXPECT_EQ(Bake(scene).Drift(), 0);
}

TEST_P(Welds, PiecesKeepTheMomentumOfTheBlowThatSplitsThem) {
  Scene scene = Boom(10, false, 0.5);
  for (Joint& weld : scene.joints) weld.break_force = weld.break_torque = 300;
  scene.bodies.push_back(Ball({Draw(0.3, 0.7), -1, 0}, 0.05).Mass(3).Moving({0, 20, 0}));
  scene = Joined(InSpace(scene.bodies, 0.5), scene.joints);
  const Bake bake(scene);
  EXPECT_FALSE(bake.breaks().empty());
  Vec3 momentum = bake.Velocity(-1, 10) * 3;
  for (int cube = 0; cube < 10; ++cube) momentum += bake.Velocity(-1, cube);
  EXPECT_LT(Length(momentum - Vec3{0, 60, 0}), 0.1);  // A piece that spins is measured along a chord.
  EXPECT_LT(bake.report().kinetic_energy.back(), 600);
  EXPECT_THAT(bake.report().energy_gains, IsEmpty());
}

// Half its strength times its yield distance is 2.5 J. The ball has a little less or over twice as much.
TEST(Welds, TheBlowThatBreaksAWeldDoesNotDependOnTheSubsteps) {
  for (const int substeps : {5, 20, 80}) {
    for (const double joules : {1.0, 6.0}) {
      const double speed = std::sqrt(2 * joules / 100);
      Scene scene = Joined(InSpace({Cube({}), Ball({-1.05, 0, 0}).Mass(100).Moving({speed, 0, 0})}, 1),
                           {WeldAt(0, kWorld, {}, 1000)});
      scene.settings.substeps = substeps;
      EXPECT_EQ(Bake(scene).breaks().size(), joules > 2.5 ? 1 : 0) << substeps;
    }
  }
}

TEST_P(Welds, AKeyedRamBreaksThroughAnAnchoredWall) {
  const double seconds = Draw(0.1, 1);
  Scene scene = GluedWall(12, 8, 3e4, seconds + 0.2);
  scene.bodies.push_back(Ball({}, 0.25).KeyAt(0, {2.4, -1, 0.9}).KeyAt(seconds, {2.4, 1, 0.9}).With(&Body::id, "ram"));
  const Bake bake(scene);
  EXPECT_GT(bake.breaks().size(), 10);
  EXPECT_GT(Length(bake.Position(-1, 4 * 12 + 6) - bake.Position(0, 4 * 12 + 6)), 0.2);
}

TEST(Welds, AKeyedBodyThatPassesThroughAnAnchoredOneIsReported) {
  const Body ram = Cube({}, 0.2).KeyAt(0, {-2, 0, 0}).KeyAt(1, {2, 0, 0});
  const Bake bake(Joined(InSpace({Cube({}), ram}, 1), {{.a = "b0"}}));
  ASSERT_TRUE(bake.report().deepest_overlap.has_value());
  EXPECT_NEAR(bake.report().deepest_overlap->depth, 0.7, 1e-6);
  EXPECT_EQ(bake.report().deepest_overlap->frame, 15);
}

TEST(Welds, ARopeThatSnapsTautTearsOffWhatHangsBelow) {
  for (const double strength : {200.0, 2e5}) {
    const Joint rope = {.type = JointType::kDistance, .a = "b0", .anchor = Vector{0, 0, 1}, .limits = Range{0, 3}};
    const Scene scene = WithoutGround({Cube({}).Mass(10), Cube({0, 0, -1}).Mass(10)}, 1);
    EXPECT_EQ(Bake(Joined(scene, {rope, WeldAt(1, 0, {0, 0, -0.5}, strength)})).breaks().size(),
              strength < 1e3 ? 1 : 0);
  }
}

TEST_P(Welds, TheRecordedImpactsAddUpToTheMomentumAndNameTheMembers) {
  const double height = Draw(1, 2);
  Scene scene = Boom(9, false, 1);
  for (Body& cube : scene.bodies) cube.bounce = 0;
  scene.settings.ground = {.height = -0.05 - height};
  scene.settings.record = {.velocities = true, .impacts = true};
  const Bake bake(scene);
  double impulse = 0;
  for (const ImpactEvent& impact : bake.impacts()) {
    EXPECT_EQ(impact.a, 4);
    impulse += impact.impulse[2];
  }
  EXPECT_NEAR(impulse / (9 * std::sqrt(2 * kG * height)), 1, 1e-6);
  EXPECT_NEAR(bake.VelocitiesAt(6)[8].linear[2], -0.2 * kG, 1e-9);
}

TEST(Welds, BodiesThatAreReleasedTogetherFallAsOne) {
  Scene scene = Boom(10, false, 1);
  for (Body& cube : scene.bodies) cube.release_time = 0.5;
  for (Joint& weld : scene.joints) weld.break_force = 1;
  const Bake bake(scene);
  EXPECT_THAT(bake.breaks(), IsEmpty());
  EXPECT_NEAR(bake.Position(-1, 9).z, -kG / 8, 5e-3);
  EXPECT_LT(WidestGap(scene, bake), 1e-9);
}

}  // namespace
}  // namespace tumble::test
