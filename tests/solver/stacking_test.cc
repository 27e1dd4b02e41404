#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "tests/support/seeded_test.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Stacking);

TEST_P(Stacking, ATowerOfTwentyStandsStill) {
  const Bake bake(OnGround(Tower(20, 1, random()), 10));
  EXPECT_LT(bake.Drift(), 0.02);
  EXPECT_LT(bake.TopSpeed(-1), 0.02);
}

TEST_P(Stacking, ATowerOfFiftyStands) { EXPECT_LT(Bake(OnGround(Tower(50, 1, random()), 10)).Drift(), 0.1); }

TEST_P(Stacking, ATowerOfAHundredDoesNotBuckle) { EXPECT_LT(Bake(OnGround(Tower(100, 1, random()), 20)).Drift(), 0.1); }

TEST_P(Stacking, CentimetreDiceStandStill) {
  const Bake bake(OnGround(Tower(5, 0.01, random()), 5));
  EXPECT_LT(bake.Drift(), 0.05 * 0.01);
  EXPECT_LT(bake.TopSpeed(-1), 1e-3);
}

std::vector<Body> Pack(int count, Vec3 half, double height, double gap) {
  std::vector<Body> pack;
  pack.reserve(count);
  for (int i = 0; i < count; ++i) pack.push_back(Block({0, 0, height + half.z + i * (2 * half.z + gap)}, half));
  return pack;
}

void ExpectStackedInOrder(const Bake& bake, double thickness) {
  for (int i = 1; i < bake.bodies(); ++i) {
    EXPECT_NEAR(bake.Position(-1, i).z - bake.Position(-1, i - 1).z, thickness, 0.1 * thickness) << i;
  }
}

TEST_P(Stacking, ADroppedPackOfSheetsKeepsItsOrder) {
  for (const double gap : {0.001, 0.1}) {
    const Bake bake(OnGround(Pack(20, {0.6, 0.4, 0.003}, Draw(0.5, 1.5), gap), 3));
    ExpectStackedInOrder(bake, 0.006);
    EXPECT_TRUE(bake.warnings().empty());
  }
}

TEST_P(Stacking, ADroppedDeckOfCardsKeepsItsOrderAndItsHeight) {
  std::vector<Body> cards = Pack(52, {0.044, 0.031, 0.00015}, Draw(0.03, 0.1), Draw(1e-5, 1e-4));
  for (Body& card : cards) card.matrix[12] += Draw(-0.001, 0.001);
  Scene scene = OnGround(cards, 1.5);
  scene.settings.fps = 24;
  const Bake bake(scene);
  ExpectStackedInOrder(bake, 0.0003);
  EXPECT_NEAR(bake.Position(-1, 51).z / (51.5 * 0.0003), 1, 0.02);
  EXPECT_TRUE(bake.warnings().empty());
  EXPECT_TRUE(bake.report().pass_throughs.empty());
}

TEST_P(Stacking, OneKilogramCarriesAThousand) {
  const Bake bake(OnGround({Cube({0, 0, 0.5}), Cube({Draw(-0.1, 0.1), Draw(-0.1, 0.1), 1.5}).Mass(1000)}, 5));
  EXPECT_LT(bake.DriftAt(-1), 0.005);
  EXPECT_LT(bake.TopSpeed(-1), 0.02);
}

TEST_P(Stacking, APyramidOfThirtyRowsStandsStill) {
  const double pitch = Draw(1.02, 1.1);
  std::vector<Body> pyramid;
  for (int row = 0; row < 30; ++row) {
    for (int i = 0; i < 30 - row; ++i) pyramid.push_back(Cube({(i + row / 2.0) * pitch, 0, row + 0.5}));
  }
  const Bake bake(OnGround(pyramid, 5));
  EXPECT_LT(bake.Drift(), 0.02);
  EXPECT_LT(bake.TopSpeed(-1), 0.02);
}

TEST_P(Stacking, ABeamRestsAcrossTwoRails) {
  const double x = Draw(0.6, 1.2);
  const double y = Draw(0.6, 1.2);
  const auto rail = [](double at) { return Block({0, at, 1}, {3, 0.05, 0.05}).Passive(); };
  EXPECT_NEAR(Bake(OnGround({Block({x, 0, 1.6}, {0.05, 3, 0.05}), rail(-y), rail(y)}, 3)).Position(-1).z, 1.1, 1e-3);
}

TEST_P(Stacking, AnEdgeLandsOnAnEdge) {
  const double diagonal = 0.1 * std::numbers::sqrt2;
  const Body ridge = Block({}, {2, 0.1, 0.1}, Turn({1, 0, 0}, 45 * kDegree)).Passive();
  const Body beam =
      Block({Draw(-1, 1), 0, 1}, {0.1, 2, 0.1}, Turn({0, 1, 0}, 45 * kDegree)).Moving({0, 0, -2}).Bounce(1);
  const Bake bake(InSpace({beam, ridge}, 1));
  EXPECT_NEAR(bake.Position(-1).z, 2 * diagonal + (2 - (1 - 2 * diagonal)), 1e-6);
}

TEST_P(Stacking, ABoxJustOverAnEdgeTopplesAndOneJustShortStays) {
  const double past = Draw(0.002, 0.004);
  const Body table = Block({-2, 0, 2}, {2, 2, 0.5}).Passive();
  EXPECT_LT(Bake(OnGround({Cube({past, 0, 3}), table}, 4)).Position(-1).z, 1);
  EXPECT_LT(Bake(OnGround({Cube({-past, 0, 3}), table}, 4)).Drift(), 1e-3);
}

// Two faces that are rotated against each other overlap in up to eight corners, but a manifold keeps only four.
TEST_P(Stacking, NudgedCrookedColumnsStopRocking) {
  constexpr int kColumns = 400;
  constexpr int kHeight = 5;
  const Shape hull = Hull{BoxCorners({0.25, 0.25, 0.25})};
  std::vector<Body> bodies;
  for (int column = 0; column < kColumns; ++column) {
    for (int i = 0; i < kHeight; ++i) {
      const Vec3 position = {6.0 * column + Draw(-0.11, 0.11), Draw(-0.11, 0.11), 0.25 + 0.5 * i};
      const Vec3 nudge = i + 1 == kHeight ? Vec3{Draw(-0.25, 0.25), Draw(-0.25, 0.25), 0} : Vec3{};
      bodies.push_back(Placed(hull, position, Turn({0, 0, 1}, Draw(0, 1.57))).Moving(nudge));
    }
  }
  const Bake bake(OnGround(bodies, 7));
  std::set<int> rocking;
  for (int body = 0; body < bake.bodies(); ++body) {
    if (Length(bake.Velocity(-1, body)) > 0.005) rocking.insert(body / kHeight);
  }
  EXPECT_LE(std::ssize(rocking), 1);
}

TEST_P(Stacking, FourHundredBoxesPileUpAndComeToRest) {
  constexpr int kCount = 400;
  std::vector<Body> bodies;
  for (int i = 0; i < kCount; ++i) {
    const int layer = i / 25;
    bodies.push_back(Cube({(i % 5 - 2) * 0.9, (i / 5 % 5 - 2) * 0.9, 1 + layer * 0.9}, 0.25, random().Rotation()));
  }
  AddBin(2.5, 16, bodies);
  const Bake bake(OnGround(bodies, 15));  // Boxes may still tumble off the top after 9 s.
  EXPECT_LT(bake.Max([&](int frame) { return bake.CubeOverlap(frame, kCount, 0.25); }), 0.02);
  EXPECT_LT(bake.CubeOverlap(-1, kCount, 0.25), 0.002);
  EXPECT_LT(bake.TopSpeed(-1), 0.02);
  for (int i = 0; i < kCount; ++i)
    EXPECT_LT(std::max(std::abs(bake.Position(-1, i).x), std::abs(bake.Position(-1, i).y)), 2.5);
}

}  // namespace
}  // namespace tumble::test
