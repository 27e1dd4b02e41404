// Bonds break at their stress under steady loads, and follow the scene's timeline.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/support/joints.h"
#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TUMBLE_SEEDED_SUITE(Glued);

constexpr double kDensity = 2400;
constexpr double kUnbreakable = 1e15;

Scene WithGlue(Scene scene, Glue glue) {
  glue.bodies = {"b*"};
  scene.glue = {std::move(glue)};
  return scene;
}

// A beam of 0.3 by 0.2 m, from a wall at x = 0.
Scene Cantilever(double length, int count, double seconds) {
  std::vector<Body> bodies;
  bodies.reserve(count + 1);
  const double step = length / count;
  for (int i = 0; i < count; ++i)
    bodies.push_back(Block({step * (i + 0.5), 0, 0}, {step / 2, 0.15, 0.1}).With(&Body::density, kDensity));
  bodies.push_back(Block({-0.5, 0, 0}, {0.5, 1, 1}).Passive());
  return WithoutGround(bodies, seconds);
}

double RootStress(double length) { return 3 * kDensity * kG * Square(length) / 0.2; }

// A cube of 1 m hangs under a passive one.
Scene Hanging(double seconds) {
  return WithoutGround({Cube({0, 0, -0.5}).Mass(100), Cube({0, 0, 0.5}).Passive()}, seconds);
}

// Whether something breaks at 0.98 of `stress`, and nothing does at 1.02.
void ExpectStress(const Scene& scene, std::optional<double> Glue::* strength, double stress) {
  Glue glue = {.strength = kUnbreakable, .shear_strength = kUnbreakable, .compression_strength = kUnbreakable};
  glue.*strength = 1.02 * stress;
  EXPECT_THAT(Bake(WithGlue(scene, glue)).breaks(), IsEmpty());
  glue.*strength = 0.98 * stress;
  EXPECT_FALSE(Bake(WithGlue(scene, glue)).breaks().empty());
}

TEST_P(Glued, ABondBreaksInTensionShearBendingAndCrushing) {
  ExpectStress(Hanging(0.1), &Glue::strength, 100 * kG);
  Scene standing = Hanging(0.1);
  standing.settings.gravity = Vector{0, 0, kG};
  ExpectStress(standing, &Glue::compression_strength, 100 * kG);
  const double length = Draw(2, 4);
  for (const int count : {1, 4, 60}) {
    for (const int substeps : {5, 40}) {
      Scene beam = Cantilever(length, count, 0.1);
      beam.settings.substeps = substeps;
      ExpectStress(beam, &Glue::strength, RootStress(length));
      ExpectStress(beam, &Glue::shear_strength, kDensity * kG * length);
    }
  }
}

TEST_P(Glued, TheWarningGivesAStrengthThatHoldsForAnyNumberOfPieces) {
  for (const int pieces : {10, 100, 600}) {
    Scene beam = Cantilever(3, 1, 0.2);
    beam.bodies[0].fracture = {.pieces = pieces, .seed = GetParam()};
    const Bake weak(WithGlue(beam, {.strength = 1e6}));
    ASSERT_THAT(weak.warnings(), testing::Contains(HasSubstr("fails under its own weight")));
    const std::string& warning = weak.warnings()[0];
    const double needed = std::stod(warning.substr(warning.find("at least ") + 9));
    EXPECT_NEAR(needed / RootStress(3), 1.15, 0.2) << pieces;
    EXPECT_EQ(Bake(WithGlue(beam, {.strength = needed})).Drift(), 0);
  }
}

TEST(Glued, ABreakSaysWhereAndHowHard) {
  Scene scene = WithGlue(Hanging(0.1), {.strength = 500});
  scene.bodies[1].matrix[12] = 0.5;
  scene.bodies[0].center_of_mass = Vector{0.25, 0, 0};
  const Bake bake(scene);
  ASSERT_EQ(bake.breaks().size(), 1);
  const Break& event = bake.breaks()[0];
  EXPECT_EQ(std::tuple(event.joint, event.a, event.b), std::tuple(Break::kBond, 0, 1));
  EXPECT_LT(Length(ToVec3(event.position) - Vec3{0.25, 0, 0}) + Length(ToVec3(event.normal) - kZ), 1e-9);
  EXPECT_NEAR(event.area, 0.5, 1e-9);
  EXPECT_NEAR(event.force, 250, 1e-3);
}

TEST(Glued, PiecesThatWereCutElsewhereMayHaveAGapOrOverlap) {
  for (const double gap : {0.002, -0.01}) {
    for (const Shape& shape : {Shape(Hull{BoxCorners({0.5, 0.5, 0.5})}), Shape(BoxMesh({0.5, 0.5, 0.5}))}) {
      const Scene scene =
          WithoutGround({Placed(shape, {0, 0, -0.5 - gap}).Mass(100), Block(kZ, {2, 2, 1}).Passive()}, 0.1);
      ExpectStress(scene, &Glue::strength, 100 * kG);
    }
  }
  Scene apart = WithGlue(Hanging(0.1), {.strength = 1e6});
  apart.bodies[0].matrix[14] -= 0.1;
  EXPECT_THAT(Bake(apart).warnings(), ElementsAre(HasSubstr("bonds nothing")));
  apart.glue[0].gap = 0.11;
  EXPECT_EQ(Bake(apart).Drift(), 0);
}

TEST(Glued, AnAnchorThatIsMissedGetsAWarning) {
  const Body raised = Cube({0, 0, 0.6}).With(&Body::fracture, Fracture{5});
  EXPECT_THAT(Bake(WithGlue(OnGround({raised}, 0), {.strength = 1e6, .ground = true})).warnings(),
              ElementsAre(HasSubstr("\"b0\" bonds nothing to an anchor")));
}

TEST(Glued, APieceThatIsFreedAtTheStartGainsNoEnergy) {
  Scene scene = WithGlue(Hanging(0.2), {.strength = 1e6});
  for (Body& body : scene.bodies) body.matrix[14] += 10;
  scene.weaken = {{.bodies = {"b0"}}};
  EXPECT_THAT(Bake(scene).report().energy_gains, IsEmpty());
}

TEST(Glued, TheLaterEntryWins) {
  Scene scene = WithGlue(Hanging(0.1), {.strength = 1});
  scene.glue.push_back({.bodies = {"b0", "b1"}, .strength = 1e6});
  EXPECT_EQ(Bake(scene).Drift(), 0);
  EXPECT_THAT(Bake(scene).warnings(), ElementsAre(HasSubstr("a later glue entry")));
  std::swap(scene.glue[0], scene.glue[1]);
  EXPECT_EQ(Bake(scene).breaks().size(), 1);
}

TEST_P(Glued, GlueAndJointsLetGoOnCueWithoutABreak) {
  const double cue = Draw(0.3, 0.6);
  Joint hinge = JointAt(JointType::kHinge, 0, 1, {});
  hinge.duration = cue;
  for (const Scene& scene : {WithGlue(Hanging(1), {.strength = 1e6, .duration = cue}), Joined(Hanging(1), {hinge})}) {
    const Bake bake(Freezing(scene));
    EXPECT_NEAR(bake.Position(-1).z, -0.5 - kG / 2 * Square(1 - cue), 0.015);
    EXPECT_THAT(bake.breaks(), IsEmpty());
  }
}

TEST(Glued, GlueAndJointsThatStartLateHoldTheirBodiesAsTheyThenAre) {
  const Scene sliding = InSpace({Cube({0, 0, -0.5}).Moving({0.2, 0, 0}), Cube({0, 0, 0.5})}, 2);
  Joint weld = WeldAt(0, 1, {});
  weld.start = 1;
  for (const Scene& scene : {WithGlue(sliding, {.strength = 1e9, .start = 1}), Joined(sliding, {weld})}) {
    const Bake bake(scene);
    EXPECT_NEAR(bake.Position(30).x, 0.2, 1e-3);
    EXPECT_NEAR(Length(bake.Position(-1, 0) - bake.Position(-1, 1)), std::hypot(0.2, 1), 2e-3);
    EXPECT_NEAR(bake.Velocity(-1, 0).x + bake.Velocity(-1, 1).x, 0.2, 1e-3);
  }
}

TEST(Glued, AFrozenBodyThatIsAnchoredLateStaysThere) {
  Scene scene = WithGlue(Hanging(0.5), {.strength = 1e6, .start = 0.1});
  scene.bodies[0].start_frozen = true;
  scene.bodies[0].linear_damping = 1;
  EXPECT_EQ(Bake(scene).Drift(), 0);
}

TEST(Glued, AWeakeningTravelsAndMultiplies) {
  Scene beam = WithGlue(Cantilever(3, 6, 1), {.strength = 1e9});
  beam.settings.gravity = Vector{};
  beam.weaken = {{.center = Vector{3, 0, 0}, .radius = 0.1, .end = Vector{1.2, 0, 0}, .start = 0.1, .speed = 2}};
  const Bake cracked(beam);
  ASSERT_EQ(cracked.breaks().size(), 3);
  for (const Break& event : cracked.breaks()) EXPECT_NEAR(event.time, 0.1 + (3 - event.position[0]) / 2, 4e-3);

  Scene scene = Freezing(WithGlue(Hanging(2), {.strength = 300 * kG}));
  scene.weaken = {{.start = 0.5, .factor = 0.5, .bodies = {"b0"}}, {.start = 1.5, .factor = 0.5, .bodies = {"b0"}}};
  const Bake bake(scene);
  ASSERT_EQ(bake.breaks().size(), 1);
  EXPECT_NEAR(bake.breaks()[0].time, 1.51, 0.015);
}

TEST(Glued, ABondBendsBeforeItParts) {
  const Bake bake(WithGlue(Cantilever(3, 3, 3), {.strength = RootStress(3) / 3, .bend = 0.3}));
  ASSERT_FALSE(bake.breaks().empty());
  const Break& first = bake.breaks()[0];
  EXPECT_NEAR(bake.Angle(first.frame, kY, first.a) - bake.Angle(first.frame, kY, *first.b), 0.3, 0.08);
  EXPECT_LT(Length(bake.PointAt(first.frame - 1, {-0.5, 0, -0.1}) - Vec3{0, 0, -0.1}), 0.1);
}

TEST(Glued, ABuildingStandsUntilItsColumnsGo) {
  Compound storey = {{{Box{{2, 2, 0.15}}, ComposeMatrix({0, 0, 3.15}, kUpright, {1, 1, 1})}}};
  for (const double x : {-1.7, 1.7}) {
    for (const double y : {-1.7, 1.7})
      storey.parts.push_back({Box{{0.15, 0.15, 1.5}}, ComposeMatrix({x, y, 1.5}, kUpright, {1, 1, 1})});
  }
  Scene scene = WithGlue(OnGround({Placed(storey, {}).With(&Body::fracture, Fracture{150})}, 3),
                         {.material = Preset::kConcrete, .ground = true});
  scene.weaken = {{.center = Vector{1.7, -2, 1.5}, .radius = 1.2, .end = Vector{1.7, 2, 1.5}, .start = 0.5}};
  scene.fields = {{.radial = Radial{{1, 0, 1.5}, 600, 2.4}, .start = 0.5, .duration = 0.02}};
  const Bake bake(scene);
  EXPECT_EQ(bake.DriftAt(15), 0);
  double height = 0;
  for (int piece = 0; piece < bake.bodies(); ++piece) height += bake.Position(-1, piece).z / bake.bodies();
  EXPECT_LT(height, 1.5);
  EXPECT_LT(bake.Max([&](int frame) { return bake.TopSpeed(frame); }, 1), 20);
}

TEST(Glued, BondsCanBeCountedBeforeTheyAreMade) {
  const Scene beam = WithGlue(Cantilever(3, 30, 1), {.strength = 1});
  EXPECT_TRUE(HasMoreBondsThan(beam, 29));
  EXPECT_FALSE(HasMoreBondsThan(beam, 30));
}

}  // namespace
}  // namespace tumble::test
