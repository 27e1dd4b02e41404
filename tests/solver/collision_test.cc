#include <algorithm>
#include <cmath>
#include <set>
#include <utility>
#include <vector>

#include "solver/collision/broad_phase.h"
#include "solver/collision/narrow_phase.h"
#include "solver/geometry/placement.h"
#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Collision);

// Signed: negative inside.
double DistanceToBox(const Mat3& axes, Vec3 half, Vec3 point) {
  const Vec3 beyond = Abs(TransposeTimes(axes, point)) - half;
  return Length((beyond + Abs(beyond)) / 2) + std::min(0.0, Largest(beyond));
}

Encounter RandomEncounter(ColliderType second, Random& random) {
  const auto half = [&] { return Vec3{0.6, 0.6, 0.6} + random.InCube(0.5); };
  const auto axes = [&] { return Linear(ComposeMatrix({}, random.Rotation())); };
  return {{ColliderType::kBox, half()}, {second, half()}, axes(), axes(), random.InCube(2), {}, 0.01, 1, {}};
}

TEST_P(Collision, TouchingBoxesGiveTheBestAxisAndAPointOnBoth) {
  int touching = 0;
  for (int i = 0; i < 5000; ++i) {
    Encounter boxes = RandomEncounter(ColliderType::kBox, random());
    const auto separation = [&] {
      return BoxSeparation(boxes.axes_a, boxes.a.half, boxes.axes_b, boxes.b.half, boxes.offset);
    };
    boxes.offset = Normalized(boxes.offset) * 5;
    for (int step = 0; step < 200; ++step) boxes.offset -= Normalized(boxes.offset) * (separation() + 1e-4);

    const Manifold manifold = Collide(boxes);
    ASSERT_NEAR(manifold.separation, separation(), 2.1e-4);
    if (manifold.count == 0) continue;  // They meet in a sliver.
    ++touching;
    const ManifoldPoint deepest =
        std::ranges::min(std::span(manifold.points).first(manifold.count), {}, &ManifoldPoint::gap);
    ASSERT_NEAR(deepest.gap, manifold.separation, 1e-3);
    ASSERT_NEAR(DistanceToBox(boxes.axes_b, boxes.b.half, deepest.arm_b), 0, 3e-3);
    ASSERT_NEAR(DistanceToBox(boxes.axes_a, boxes.a.half, boxes.offset + deepest.arm_b), 0, 3e-3);
  }
  EXPECT_GT(touching, 4900);
}

TEST_P(Collision, ASphereIsAsFarFromABoxAsItsCentreLessItsRadius) {
  for (int i = 0; i < 5000; ++i) {
    const Encounter pair = RandomEncounter(ColliderType::kSphere, random());
    const Manifold manifold = Collide(pair);
    const double distance = DistanceToBox(pair.axes_a, pair.a.half, pair.offset);
    ASSERT_NEAR(manifold.separation, distance - pair.b.half.x, 1e-12);
    ASSERT_NEAR(DistanceToBox(pair.axes_a, pair.a.half, pair.offset - manifold.normal * distance), 0, 1e-12);
  }
}

using Pairs = std::multiset<std::pair<int, int>>;

// Of unit cubes. The first `fixed` are not paired with each other, and have no list of their own.
Pairs EveryOverlap(const std::vector<Vec3>& corners, int fixed) {
  Pairs pairs;
  for (int a = fixed; a < std::ssize(corners); ++a) {
    for (int b = 0; b < std::ssize(corners); ++b) {
      if (a != b && Largest(Abs(corners[a] - corners[b])) <= 1) pairs.emplace(a, b);
    }
  }
  return pairs;
}

TEST_P(Collision, TheBroadPhaseKeepsExactlyTheOverlappingPairs) {
  constexpr int kCount = 600;
  constexpr int kFixed = 50;
  std::vector<BroadPhase::Proxy> proxies(kCount + 1, {Role::kActive, ColliderType::kBox});
  std::fill_n(proxies.begin(), kFixed, BroadPhase::Proxy{Role::kFixed, ColliderType::kBox});
  BroadPhase broad_phase(proxies, Layers({}), {}, 1'000'000);
  ThreadPool pool;
  pool.Resize(3);
  std::vector<Vec3> corners(kCount);
  for (int round = 0; round < 30; ++round) {
    for (int body = 0; body < kCount; ++body) {
      if (round > 0 && (body < kFixed || Draw(0, 1) > 0.3)) continue;
      for (int axis = 0; axis < 3; ++axis) corners[body][axis] = std::floor(Draw(0, 80)) / 8;  // Exact in a float.
      broad_phase.Move(body, corners[body], corners[body] + Vec3{1, 1, 1});
    }
    ASSERT_EQ(broad_phase.Update(pool), kNone);
    Pairs found;
    for (int body = 0; body < kCount; ++body) {
      for (const Link& link : broad_phase.LinksOf(body)) found.emplace(body, link.other);
    }
    ASSERT_TRUE(found == EveryOverlap(corners, kFixed)) << round;
  }
}

}  // namespace
}  // namespace tumble::test
