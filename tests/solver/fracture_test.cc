// Pieces fill their body exactly, and take its place in the scene.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stop_token>
#include <vector>

#include "tests/support/joints.h"
#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TUMBLE_SEEDED_SUITE(Fractures);

Scene CutUp(const Shape& shape, const Fracture& fracture) {
  return WithSampleRefs(InSpace({Placed(shape, {}).With(&Body::density, 1000).With(&Body::fracture, fracture)}, 0.1));
}

std::vector<Body> PiecesOf(const Scene& scene) {
  Result<Scene> expanded = Expand(scene);
  EXPECT_TRUE(expanded.ok()) << expanded.status().message();
  return expanded.ok() ? expanded->bodies : std::vector<Body>();
}

// The size of a convex piece along each axis.
Vec3 SizeOf(const Body& piece) {
  Vec3 low{};
  Vec3 high{};
  for (const Vector& point : std::get<Hull>(piece.shape).points) {
    low = Min(low, ToVec3(point));
    high = Max(high, ToVec3(point));
  }
  return high - low;
}

// With a density in place of its mass, a piece weighs what its shape holds. The energy of a spin then needs the right
// shape in the right place.
TEST_P(Fractures, ThePiecesHaveTheMassAndInertiaOfTheWhole) {
  const std::vector<Shape> shapes = {Box{{1, 0.5, 0.2}}, Rock(1, random()), Ring(1, 0.3), Bowl(1), Table(),
                                     Cylinder{0.5, 1},   Sphere{1}};
  for (const Shape& shape : shapes) {
    for (const Pattern pattern : {Pattern::kConcrete, Pattern::kGlass, Pattern::kWood, Pattern::kBricks}) {
      Scene scene = CutUp(shape, {.pieces = 40, .seed = GetParam(), .pattern = pattern});
      scene.settings.to_time = 0;
      scene.bodies[0].matrix = Distorted(random().InCube(5), random().Rotation());
      scene.bodies[0].velocity = {1, 0, 0};
      scene.bodies[0].angular_velocity = ToVector(random().InCube(3));
      Scene pieces = *Expand(scene);
      for (Body& piece : pieces.bodies) {
        piece.mass.reset();
        piece.density = 1000;
        piece.layers = {"piece"};
        piece.collides_with = {"none"};
      }
      scene.bodies[0].fracture.reset();
      const bool is_round = std::holds_alternative<Cylinder>(shape) || std::holds_alternative<Sphere>(shape);
      EXPECT_NEAR(Bake(pieces).report().kinetic_energy[0] / Bake(scene).report().kinetic_energy[0], 1,
                  is_round ? 2e-3 : 1e-6)
          << shape.index() << " " << static_cast<int>(pattern);
    }
  }
}

TEST_P(Fractures, ThereAreAboutAsManyAsAskedForAndNoneIsASliver) {
  for (const Shape& shape : {Shape(Box{{2, 0.1, 1.5}}), Shape(Ring(1, 0.3))}) {
    const std::vector<Body> pieces = PiecesOf(CutUp(shape, {.pieces = 200, .seed = GetParam()}));
    EXPECT_NEAR(static_cast<double>(pieces.size()), 200, 10);
    EXPECT_EQ(pieces[7].id, "b0/7");
    const auto [lightest, heaviest] = std::ranges::minmax(pieces, {}, &Body::mass);
    EXPECT_GT(*lightest.mass, 0.02 * *heaviest.mass);
  }
}

TEST_P(Fractures, EachPatternHasItsShape) {
  const auto nearer = [](const Body& piece) { return Length(Origin(piece.matrix) - Vec3{1, 0, 0}); };
  for (const Pattern pattern : {Pattern::kConcrete, Pattern::kGlass}) {
    std::vector<Body> pieces = PiecesOf(CutUp(Box{{2, 0.01, 2}}, {300, GetParam(), pattern, Vector{1, 0, 0}}));
    std::ranges::sort(pieces, {}, nearer);
    double share = 0;
    for (std::size_t i = 0; i < 30; ++i) share += *pieces[i].mass / (4 * 4 * 0.02 * 1000);
    EXPECT_LT(share, 0.02) << "the tenth of the pieces that is nearest to the focus";
  }
  Vec3 splinters{};
  for (const Body& piece : PiecesOf(CutUp(
           Box{{1, 1, 1}}, {.pieces = 200, .seed = GetParam(), .pattern = Pattern::kWood, .grain = Vector{0, 1, 0}})))
    splinters += std::holds_alternative<Hull>(piece.shape) ? SizeOf(piece) : Vec3{};
  EXPECT_GT(splinters.y, 3 * splinters.x);

  const std::vector<Body> bricks = PiecesOf(CutUp(Box{{2, 0.1, 1}}, {.pieces = 150, .pattern = Pattern::kBricks}));
  for (const Body& brick : bricks) EXPECT_NEAR(SizeOf(brick).z, SizeOf(bricks[0]).z, 1e-9);
  EXPECT_NEAR(SizeOf(bricks[0]).x / SizeOf(bricks[0]).z, 3, 0.5);
}

TEST(Fractures, PartsOfACellThatDoNotTouchAreSeparatePieces) {
  const Matrix aside = ComposeMatrix({3, 0, 0}, kUpright, {1, 1, 1});
  const Compound pair = {{{Box{{1, 1, 1}}}, {Box{{1, 1, 1}}, aside}}};
  EXPECT_EQ(PiecesOf(CutUp(pair, {.pieces = 1})).size(), 2);
}

TEST(Fractures, AMeshThatIsNoSolidGetsAnErrorThatSaysWhere) {
  Mesh open = BoxMesh({1, 1, 1});
  open.triangles.pop_back();
  Scene holed = CutUp(open, {.pieces = 9});
  holed.bodies[0].density.reset();
  EXPECT_THAT(Expand(holed).status().message(),
              AllOf(HasSubstr("bodies[0].fracture"), HasSubstr("has a hole"), HasSubstr("near the point")));

  Mesh crossed = BoxMesh({1, 1, 1});
  const Mesh other = crossed;
  const auto first = static_cast<std::uint32_t>(other.points.size());
  for (const Vector& point : other.points) crossed.points.push_back(ToVector(ToVec3(point) + Vec3{1.5, 1.5, 1.5}));
  for (const auto& [a, b, c] : other.triangles) crossed.triangles.push_back({first + a, first + b, first + c});
  EXPECT_THAT(Simulation::Create(CutUp(crossed, {.pieces = 9})).status().message(),
              AllOf(HasSubstr("intersect itself"), HasSubstr("0.75")));
}

TEST(Fractures, TheExpandedSceneBakesToTheSameBits) {
  Scene scene = OnGround(
      {Placed(Table(), {0, 0, 3}).With(&Body::material, Preset::kConcrete).With(&Body::fracture, Fracture{30})}, 1);
  const Bake bake(scene);
  EXPECT_FALSE(bake.breaks().empty());
  EXPECT_FALSE(NeedsExpansion(*Expand(scene)));
  EXPECT_EQ(Bake(*Expand(scene)).Checksum(), bake.Checksum());
  EXPECT_EQ(std::ssize(OutputIds(scene)), bake.bodies());
  scene.bodies[0].fracture->seed = 1;
  EXPECT_NE(Bake(scene).Checksum(), bake.Checksum());
}

TEST(Fractures, JointsPushesAndKeysActAsOnTheWhole) {
  Scene whole =
      WithoutGround({Block({0, 0, -1}, {0.2, 0.3, 1}).Mass(10),
                     Cube({}, 0.3).Mass(5).KeyAt(0, {3, 0, 0}).KeyAt(0.4, {4, 0, 1}, Turn(kZ, 1)).ReleasedAt(0.3)},
                    1);
  whole = Joined(whole, {JointAt(JointType::kHinge, 0, kWorld, {}, kY)});
  whole.forces = {{.body = "b0", .force = Vector{20, 0, 0}}, {.acceleration = Vector{1, 0, 0}}};
  whole.impulses = {{.body = "b1", .time = 0.5, .impulse = Vector{0, 4, 0}, .point = Vector{0.2, 0.1, 0}}};
  Scene cut = whole;
  for (Body& body : cut.bodies) body.fracture = {.pieces = 12, .strength = 1e9};
  const Bake one(whole);
  const Bake pieces(cut);
  for (const auto& [body, piece] : {std::pair(0, 0), std::pair(1, pieces.bodies() - 1)}) {
    const Vec3 local = pieces.Position(0, piece) - one.Position(0, body);
    EXPECT_LT(Length(pieces.Position(-1, piece) - one.PointAt(-1, local, body)), 0.01) << body;
  }
}

// Their faces have more corners than a contact has points, and some of those corners are close together.
TEST_P(Fractures, PiecesStopRockingOnTheGround) {
  std::vector<Body> pieces = PiecesOf(CutUp(Box{{3, 0.12, 1.6}}, {.pieces = 900, .seed = GetParam()}));
  for (int i = 0; Body & piece : pieces) {
    const int row = i / 30;
    piece.matrix = ComposeMatrix({2.0 * (i++ % 30), 2.0 * row, 0.4}, random().Rotation(), {1, 1, 1});
  }
  const Bake bake(Freezing(OnGround(pieces, 10)));
  EXPECT_EQ(bake.rest().unsettled.size(), 0);
}

TEST(Fractures, CuttingCanBeCancelled) {
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_EQ(Expand(CutUp(Sphere{1}, {.pieces = 1000}), stop.get_token()).status().code(), StatusCode::kCancelled);
}

TEST(Fractures, MistakesAreNamed) {
  const Scene good = CutUp(Box{{1, 1, 1}}, {.pieces = 5});
  std::vector<Scene> bad(5, good);
  bad[0].bodies[0].kind = Kind::kPassive;
  bad[1].bodies[0].fracture->grain = Vector{1, 0, 0};
  bad[2].bodies.push_back(Cube({9, 0, 0}).With(&Body::id, "b0/1"));
  bad[3].glue = {{.bodies = {"b0", "plinth"}, .strength = 1}};
  bad[4].glue = {{.bodies = {"b0"}}};
  std::vector<std::string> messages;
  messages.reserve(bad.size());
  for (const Scene& scene : bad) messages.push_back(Simulation::Create(scene).status().message());
  EXPECT_THAT(messages, ElementsAre(HasSubstr("passive"), HasSubstr("grain"), HasSubstr("rename"), HasSubstr("plinth"),
                                    HasSubstr("glue[0].strength")));
}

}  // namespace
}  // namespace tumble::test
