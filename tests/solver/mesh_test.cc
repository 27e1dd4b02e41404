#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Meshes);

struct Slider {
  Shape shape;
  double height;
};

// Gives each triangle its own points, as an exporter does for flat shading, and adds a degenerate triangle beside it.
Mesh Split(const Mesh& mesh) {
  Mesh split;
  for (const auto& [a, b, c] : mesh.triangles) {
    const auto first = static_cast<std::uint32_t>(split.points.size());
    split.points.insert(split.points.end(), {mesh.points[a], mesh.points[b], mesh.points[c]});
    split.triangles.insert(split.triangles.end(), {{first, first + 1, first + 2}, {first, first, first + 1}});
  }
  return split;
}

TEST_P(Meshes, NothingCatchesOnInnerEdgesOrSeams) {
  const Vec3 half = {0.5, 1, 0.5};
  std::vector<std::vector<Body>> floors = {{Placed(Split(FlatMesh(24, 6)), {})}, {}, {}};
  for (int i = -5; i < 6; ++i) {
    floors[1].push_back(Placed(BoxMesh(half), {1.0 * i, 0, -0.5}));
    floors[2].push_back(Placed(Hull{BoxCorners(half)}, {1.0 * i, 0, -0.5}));
  }
  const std::vector<Slider> sliders = {{Box{{0.2, 0.2, 0.2}}, 0.2},     {Sphere{0.2}, 0.2},
                                       {Cylinder{0.3, 0.1}, 0.1},       {Bowl(0.4), 0},
                                       {BoxMesh({0.2, 0.2, 0.2}), 0.2}, {Table(), 0.2}};
  for (std::size_t floor = 0; floor < floors.size(); ++floor) {
    for (const Slider& slider : sliders) {
      SCOPED_TRACE(testing::Message() << "floor " << floor << ", shape " << slider.shape.index());
      const double speed = Draw(3, 5);
      std::vector<Body> bodies = floors[floor];
      for (Body& tile : bodies) tile.kind = Kind::kPassive;
      bodies.insert(bodies.begin(), Placed(slider.shape, {-5, 0.1, slider.height}, Turn({0, 0, 1}, Draw(0, 1)))
                                        .Friction(0)
                                        .Moving({speed, 0, 0}));
      const Bake bake(WithoutGround(bodies, 2));
      EXPECT_NEAR(bake.Velocity(-1).x / speed, 1, 1e-3);
      EXPECT_LT(bake.Max([&](int frame) { return std::abs(bake.Position(frame).z - slider.height); }), 3e-4);
    }
  }
}

TEST_P(Meshes, NothingHopsAsItRollsOverAMeshOrOverParts) {
  Compound tiles;
  for (int i = -15; i < 15; ++i) tiles.parts.push_back({Box{{1, 2, 0.5}}, ComposeMatrix({2.0 * i + 1, 0, -0.5})});
  for (const Shape& floor : std::vector<Shape>{FlatMesh(30, 30), tiles}) {
    for (const Shape& roller : std::vector<Shape>{Sphere{0.3}, Capsule{0.3, 0.2}, Cylinder{0.3, 0.1}}) {
      for (const double speed : {Draw(3, 5), Draw(25, 30)}) {
        const Body body =
            Placed(roller, {-29, Draw(0, 1), 0.3}, {1, 0, 0, 1}).Moving({speed, 0, 0}).Spinning({0, speed / 0.3, 0});
        const Bake bake(WithoutGround({body, Placed(floor, {}).Passive()}, 1.8));
        EXPECT_LT(bake.Max([&](int frame) { return bake.Position(frame).z - 0.3; }), 3e-4)
            << floor.index() << ", " << roller.index() << ", " << speed;
      }
    }
  }
}

TEST(Meshes, FlatOnesInALockedPlaneCollideEdgeToEdge) {
  const Mesh corner = {{{0, 0, 0}, {0.4, 0, 0}, {0.4, 0, 0.1}, {0.1, 0, 0.1}, {0.1, 0, 0.4}, {0, 0, 0.4}},
                       {{0, 1, 2}, {0, 2, 3}, {0, 3, 5}, {3, 4, 5}}};
  const Mesh ledge = {{{-1, 0, 0}, {1, 0, 0}, {1, 0, 1}, {-1, 0, 1}}, {{0, 1, 2}, {0, 2, 3}}};
  const auto sprite = [&](Vec3 at) { return Placed(corner, at).With(&Body::lock, kInXzPlane); };
  const Bake bake(OnGround({sprite({0, 0, 1.05}), sprite({0.11, 0, 1.2}), Placed(ledge, {}).Passive()}, 2));
  EXPECT_NEAR(bake.Position(-1, 0).z, 1, 1e-3);
  EXPECT_NEAR(bake.Position(-1, 1).z, 1.1, 1e-3);
}

TEST(Meshes, AMovingBowlCarriesABall) {
  for (const auto& [bowl, floor] : std::vector<Slider>{{Bowl(1), 0.08}, {OpenBowl(1), 0}}) {
    Scene scene = OnGround({Placed(bowl, {}).Mass(5).Friction(0), Ball({0, 0, 1}, 0.2).Friction(0)}, 5);
    scene.forces = {{.body = "b0", .force = Vector{6, 0, 0}, .start = 1, .duration = 2}};
    const Bake bake(scene);
    EXPECT_NEAR(5 * bake.Position(-1).x + bake.Position(-1, 1).x, 36, 0.02);
    EXPECT_LT(bake.Max([&](int frame) { return std::abs(bake.Position(frame, 1).x - bake.Position(frame).x); }), 0.45);
    EXPECT_NEAR(bake.Position(-1, 1).z, floor + 0.2, 1e-3);
  }
}

TEST(Meshes, ABowlLiesOnTheFloorOfALargerOne) {
  const Bake bake(OnGround({Placed(Bowl(1), {}), Placed(Bowl(0.5), {0.05, 0, 1})}, 2));
  EXPECT_NEAR(bake.Position(-1, 1).z, 0.08, 3e-4);
  EXPECT_TRUE(bake.rest().settled);
}

TEST_P(Meshes, RingsHangInAChain) {
  std::vector<Body> rings = {Placed(Ring(0.3, 0.06), {}, {1, 0, 0, 1}).Passive()};
  for (int i = 1; i < 5; ++i)
    rings.push_back(Placed(Ring(0.3, 0.06), {Draw(0.41, 0.412) * i, 0, 0}, {i % 2 == 0 ? 1.0 : 0, 0, 0, 1}));
  const Bake bake(WithoutGround(rings, 4));
  for (int i = 1; i < 5; ++i) {
    EXPECT_LT(bake.Max([&](int frame) { return Length(bake.Position(frame, i) - bake.Position(frame, i - 1)); }),
              0.482);
  }
}

TEST(Meshes, APitHoldsASpikeUnderLoad) {
  const Lock upright = {{}, {true, true, true}};
  const Bake bake(
      WithoutGround({Placed(Hull{Lathe({{0, 0}, {0.4, 2}}, 4).points}, {0, 0, 0.2}).With(&Body::lock, upright),
                     Cube({0, 0, 2.7}, 0.4).Mass(100), Placed(Lathe({{0, 0}, {1, 1}}, 4), {}).Passive()},
                    2));
  EXPECT_LT(Length(bake.Position(-1)), 1e-3);
}

TEST_P(Meshes, RocksComeToRestOnTerrain) {
  const auto height = [](double x, double y) { return 0.3 * std::sin(x) * std::cos(y) + 0.03 * (x * x + y * y); };
  std::vector<Body> bodies = {Placed(Terrain(60, 8, height), {}).Passive()};
  for (int i = 0; i < 25; ++i) {
    const int row = i / 5;
    const Hull rock = Rock(0.25, random());
    bodies.push_back(Placed(rock, {i % 5 - 2.0, row - 2.0, 2}, random().Rotation()));
  }
  const Bake bake(WithoutGround(bodies, 8));
  EXPECT_TRUE(bake.rest().settled);
  for (int i = 1; i < bake.bodies(); ++i) {
    for (const Vector& corner : std::get<Hull>(bodies[i].shape).points) {
      const Vec3 point = bake.PointAt(-1, ToVec3(corner), i);
      EXPECT_GT(point.z - height(point.x, point.y), -6e-3);  // The triangles are this far from the formula.
    }
  }
}

TEST_P(Meshes, AThinPolygonSlapsDownOnAFineFloor) {
  const Bake bake(WithoutGround({Placed(Hull{Lathe({{0.4, 0}}, 5).points}, {0, 0, 1.5}, random().Rotation()),
                                 Placed(FlatMesh(20, 3), {}).Passive()},
                                3));
  EXPECT_NEAR(bake.Position(-1).z, 1e-4, 1e-4);
}

TEST_P(Meshes, NoShotLeavesARoom) {
  for (const Shape& shot :
       std::vector<Shape>{Sphere{0.05}, Capsule{0.03, 0.05}, Cylinder{0.05, 0.03}, Rock(0.07, random()),
                          BoxMesh({0.05, 0.05, 0.05}), Ring(0.04, 0.008), OpenBowl(0.05)}) {
    const Vec3 velocity = Normalized(random().InCube(1)) * 250;
    const Bake bake(InSpace({Placed(shot, {}, random().Rotation()).Moving(velocity).Bounce(0.9),
                             Placed(InsideOut(BoxMesh({1, 1, 1})), {}).Passive()},
                            0.5));
    EXPECT_LT(bake.Max([&](int frame) { return Largest(Abs(bake.Position(frame))); }), 1.03) << shot.index();
    EXPECT_TRUE(bake.report().pass_throughs.empty()) << shot.index();
  }
}

TEST(Meshes, ABodyThatStartsInAFloorIsLiftedOutGently) {
  for (const Shape& shape : std::vector<Shape>{Box{{0.2, 0.2, 0.2}}, BoxMesh({0.2, 0.2, 0.2})}) {
    const Bake bake(WithoutGround({Placed(shape, {0.13, 0.07, 0.17}), Placed(FlatMesh(8, 2), {}).Passive()}, 1));
    EXPECT_THAT(bake.warnings(), testing::ElementsAre(testing::HasSubstr("overlapped")));
    EXPECT_NEAR(bake.Position(-1).z, 0.2, 2e-4);
    EXPECT_LT(bake.Max([&](int frame) { return bake.Position(frame).z; }), 0.201);
  }
}

TEST_P(Meshes, EqualBowlsNest) {
  std::vector<Body> bowls;
  bowls.reserve(4);
  for (int i = 0; i < 4; ++i) bowls.push_back(Placed(Bowl(1), {Draw(-0.05, 0.05), Draw(-0.05, 0.05), 0.7 * i}));
  const Bake bake(OnGround(bowls, 4));
  for (int i = 1; i < 4; ++i) EXPECT_NEAR(bake.Position(-1, i).z - bake.Position(-1, i - 1).z, 0.14, 0.062);
  EXPECT_TRUE(bake.rest().settled);
}

TEST_P(Meshes, AFlatLeafComesToRestOnAMesh) {
  const Mesh leaf = {{{0, 0, 0}, {0.07, 0.02, 0}, {0.04, 0.04, 0}, {0.02, 0.07, 0}}, {{0, 1, 2}, {0, 2, 3}}};
  const Bake bake(
      WithoutGround({Placed(leaf, {0.3, 0.2, 0.2}, random().Rotation()), Placed(FlatMesh(20, 20), {}).Passive()}, 2));
  EXPECT_NEAR(bake.Position(-1).z, 1e-4, 5e-5);
  EXPECT_TRUE(bake.rest().settled);
}

}  // namespace
}  // namespace tumble::test
