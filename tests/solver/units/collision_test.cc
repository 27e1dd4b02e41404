#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "solver/collision/box_box.h"
#include "solver/collision/broad_phase.h"
#include "solver/collision/narrow_phase.h"
#include "solver/geometry/placement.h"
#include "solver/geometry/polytope.h"
#include "tests/support/seeded_test.h"

namespace tumble::test {
namespace {

TUMBLE_SEEDED_SUITE(Collision);

// The signed distance, which is negative inside the box.
double DistanceToBox(const Mat3& axes, Vec3 half, Vec3 point) {
  const Vec3 beyond = Abs(TransposeTimes(axes, point)) - half;
  return Length((beyond + Abs(beyond)) / 2) + std::min(0.0, Largest(beyond));
}

CollisionQuery RandomQuery(ColliderType second, Random& random) {
  const auto half = [&] { return Vec3{0.6, 0.6, 0.6} + random.InCube(0.5); };
  const auto axes = [&] { return Linear(ComposeMatrix({}, random.Rotation())); };
  return {{ColliderType::kBox, half()}, {second, half()}, axes(), axes(), random.InCube(2), {}, 0.01, 1, false, {}};
}

TEST_P(Collision, TouchingBoxesGiveTheBestAxisAndAPointOnBoth) {
  int touching = 0;
  for (int i = 0; i < 5000; ++i) {
    CollisionQuery boxes = RandomQuery(ColliderType::kBox, random());
    const auto separation = [&] {
      return BoxSeparation(boxes.axes_a, boxes.a.half, boxes.axes_b, boxes.b.half, boxes.offset);
    };
    boxes.offset = Normalized(boxes.offset) * 5;
    for (int step = 0; step < 200; ++step) boxes.offset -= Normalized(boxes.offset) * (separation() + 1e-4);

    const Manifold manifold = Collide(boxes);
    ASSERT_NEAR(manifold.separation, separation(), 2.1e-4);
    if (manifold.count == 0) continue;  // Dropped as a ghost collision.
    ++touching;
    const ManifoldPoint deepest =
        std::ranges::min(std::span(manifold.points).first(manifold.count), {}, &ManifoldPoint::gap);
    ASSERT_NEAR(deepest.gap, manifold.separation, 1e-3);
    ASSERT_NEAR(DistanceToBox(boxes.axes_b, boxes.b.half, deepest.arm_b), 0, 3e-3);
    ASSERT_NEAR(DistanceToBox(boxes.axes_a, boxes.a.half, boxes.offset + deepest.arm_b), 0, 3e-3);
  }
  EXPECT_GT(touching, 4900);
}

std::vector<double> Numbers(const Manifold& manifold) {
  std::vector<double> numbers = {manifold.normal.x, manifold.normal.y, manifold.normal.z, manifold.separation};
  for (const auto& [arm, gap] : std::span(manifold.points).first(manifold.count)) {
    numbers.insert(numbers.end(), {arm.x, arm.y, arm.z, gap});
  }
  return numbers;
}

TEST_P(Collision, BatchedBoxesGiveTheSameBitsAsSingleOnes) {
  for (int round = 0; round < 500; ++round) {
    std::vector<CollisionQuery> batch(1 + round % 19);
    for (CollisionQuery& boxes : batch) {
      boxes = RandomQuery(ColliderType::kBox, random());
      if (Draw(0, 1) < 0.3) boxes.axes_b = boxes.axes_a;
    }
    std::vector<Manifold> manifolds(batch.size());
    CollideBoxes(batch, manifolds);
    for (std::size_t i = 0; i < batch.size(); ++i) ASSERT_EQ(Numbers(manifolds[i]), Numbers(Collide(batch[i])));
  }
}

TEST_P(Collision, APointBlockFindsTheFirstFarthestPoint) {
  const auto on_grid = [&] { return std::floor(Draw(-3, 3)); };  // Integers give ties, and no rounding.
  for (int round = 0; round < 2000; ++round) {
    std::vector<Vec3> points(1 + round % PointBlock::kMaxPoints);
    for (Vec3& point : points) point = {on_grid(), on_grid(), on_grid()};
    PointBlock block = {.count = static_cast<int>(points.size())};
    for (int i = 0; i < PointBlock::kMaxPoints; ++i) {
      for (int axis = 0; axis < 3; ++axis) block.coordinates[axis][i] = points[i < block.count ? i : 0][axis];
    }
    const Vec3 along = {on_grid(), on_grid(), on_grid()};
    const auto farthest = std::ranges::max_element(points, {}, [&](Vec3 point) { return Dot(point, along); });
    ASSERT_EQ(block.Farthest(along.x, along.y, along.z), farthest - points.begin());
  }
}

TEST_P(Collision, BoxSphereSeparationIsCentreDistanceMinusRadius) {
  for (int i = 0; i < 5000; ++i) {
    const CollisionQuery pair = RandomQuery(ColliderType::kSphere, random());
    const Manifold manifold = Collide(pair);
    const double distance = DistanceToBox(pair.axes_a, pair.a.half, pair.offset);
    ASSERT_NEAR(manifold.separation, distance - pair.b.half.x, 1e-12);
    ASSERT_NEAR(DistanceToBox(pair.axes_a, pair.a.half, pair.offset - manifold.normal * distance), 0, 1e-12);
  }
}

using Pairs = std::multiset<std::pair<int, int>>;

// The overlapping pairs among unit cubes, as each body lists them. The first `fixed` bodies list none.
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
      broad_phase.SetBox(body, {corners[body], corners[body] + Vec3{1, 1, 1}});
      broad_phase.MarkMoved(body);
    }
    ASSERT_EQ(broad_phase.Update(pool), kNone);
    Pairs found;
    for (int body = 0; body < kCount; ++body) {
      for (const PairEdge& edge : broad_phase.EdgesOf(body)) found.emplace(body, edge.other);
    }
    ASSERT_TRUE(found == EveryOverlap(corners, kFixed)) << round;
  }
}

// Uses more layer names than a LayerSet has bits, and boxes that mostly overlap.
TEST_P(Collision, TheBroadPhaseKeepsExactlyThePairsThatLayersAllow) {
  constexpr int kCount = 700;
  const auto some_names = [this] {
    std::vector<std::string> names(static_cast<int>(Draw(0.9, 3)));
    for (std::string& name : names) name = std::to_string(static_cast<int>(std::pow(200, Draw(0, 1))));
    return names;
  };
  std::vector<Body> bodies(kCount);
  for (Body& body : bodies) {
    body.layers = some_names();
    body.collides_with = some_names();
  }
  const Layers layers(bodies);
  BroadPhase broad_phase(std::vector<BroadPhase::Proxy>(kCount + 1, {Role::kActive, ColliderType::kBox}), layers, {},
                         1'000'000);
  std::vector<Vec3> corners(kCount);
  for (int body = 0; body < kCount; ++body) {
    for (int axis = 0; axis < 3; ++axis) corners[body][axis] = std::floor(Draw(0, 14)) / 8;
    broad_phase.SetBox(body, {corners[body], corners[body] + Vec3{1, 1, 1}});
    broad_phase.MarkMoved(body);
  }
  ThreadPool pool;
  ASSERT_EQ(broad_phase.Update(pool), kNone);
  Pairs found;
  for (int body = 0; body < kCount; ++body) {
    for (const PairEdge& edge : broad_phase.EdgesOf(body)) found.emplace(body, edge.other);
  }
  Pairs allowed = EveryOverlap(corners, 0);
  std::erase_if(allowed, [&](const auto& pair) { return !layers.Collide(pair.first, pair.second); });
  EXPECT_GT(allowed.size(), kCount);
  EXPECT_TRUE(found == allowed);
}

TEST(CachedPoints, ADeeperPointReplacesTheOneThatAddsLeastArea) {
  const std::array<ManifoldPoint, 5> corners = {
      {{{-1, -1, 0}, 0}, {{1, -1, 0}, -0.01}, {{0.1, 1, 0}, 0}, {{0, 1, 0}, 0}, {{0, -1.2, 0}, 0}}};
  const std::array<CachedPoint, 4> cached_points = {
      {{corners[0].arm_b, false}, {corners[2].arm_b, true}, {corners[3].arm_b, false}, {corners[4].arm_b, true}}};
  Manifold manifold = {{0, 0, 1}, -0.01};
  ASSERT_TRUE(KeepCachedPoints(corners, cached_points, 2, manifold));
  std::set<double> kept;
  for (const ManifoldPoint& point : manifold.points) kept.insert(point.arm_b.x + point.arm_b.y);
  EXPECT_EQ(kept, std::set<double>({-2, 0, 1.1, -1.2}));
}

}  // namespace
}  // namespace tumble::test
