#include "solver/dynamics/island/partitioner.h"

#include <algorithm>

#include "tests/solver/units/test_world.h"

namespace tumble::test {
namespace {

void Repartition(TestWorld& t, int threads, std::vector<int> roots = {}) {
  if (roots.empty()) roots = IndicesBelow(t.bodies.size());
  t.context.pool.Resize(threads);
  Partitioner(t.context, t.bodies, t.contacts, t.awake_set).Update(roots);
  t.awake_set.Awake();
  ValidateWorld(t.world, t.awake_set);
}

TEST(Partitioner, CutsARowIntoEqualRunsAndMovesTheContactsWithTheirBodies) {
  TestWorld t(OnGround(RowOfBalls(400, 2, {0, 0, 0.5}), 1));
  Repartition(t, 4);
  ASSERT_EQ(t.context.partitions, 4);
  for (int partition = 0; partition < 4; ++partition) EXPECT_EQ(t.awake_set.AwakeIn(partition).size(), 100U);
  for (int body = 0; body < 400; ++body) {
    EXPECT_EQ(t.bodies.partition[body], body / 100);
    t.contacts.ForEachOf(body, [&](int contact, int) { EXPECT_EQ(t.contacts[contact].partition, body / 100); });
  }
}

TEST(Partitioner, DividesTheLargeIslandsOfEachMultiplierSeparately) {
  TestWorld t(InSpace(RowOfBalls(200, 2), 1));
  for (int body = 0; body < 80; ++body) t.SetMultiplier(body, 8);
  std::vector<int> roots(t.bodies.size(), 80);
  std::fill_n(roots.begin(), 80, 0);
  Repartition(t, 2, roots);
  for (const int partition : {0, 1}) {
    EXPECT_EQ(t.awake_set.AwakeAt(partition, 8).size(), 40U);
    EXPECT_EQ(t.awake_set.AwakeAt(partition, 1).size(), 60U);
  }
}

TEST(Partitioner, KeepsSmallIslandsWhole) {
  TestWorld t(InSpace(RowOfBalls(400, 2), 1));
  std::vector<int> roots(t.bodies.size());
  for (int body = 0; body < 400; ++body) roots[body] = body % 40;  // Each is spread along the whole row.
  Repartition(t, 2, roots);
  EXPECT_EQ(t.awake_set.AwakeIn(0).size(), 200U);
  for (int body = 0; body < 400; ++body) EXPECT_EQ(t.bodies.partition[body], t.bodies.partition[roots[body]]);
}

TEST(Partitioner, OnlyPartitionsThatShareABodyAreNeighbours) {
  std::vector<Body> balls = RowOfBalls(200, 1, {0, 0, 0.5});
  std::ranges::copy(RowOfBalls(100, 1, {300, 0, 0.5}), std::back_inserter(balls));
  TestWorld t(OnGround(balls, 1));
  Repartition(t, 3);
  const PartitionSets neighbours = t.contacts.NeighboursAt(1, 3);
  EXPECT_EQ(neighbours[0], 0b011U);
  EXPECT_EQ(neighbours[2] & 1U, 0U);
}

TEST(Partitioner, ReturnsToOnePartitionWhenFewBodiesAreAwake) {
  TestWorld t(Freezing(OnGround(RowOfBalls(200, 2, {0, 0, 0.5}), 1)));
  Repartition(t, 2);
  EXPECT_EQ(t.context.partitions, 2);
  for (int body = 10; body < 200; ++body) t.awake_set.Freeze(body);
  t.awake_set.MoveContacts();
  Repartition(t, 2);
  EXPECT_EQ(t.context.partitions, 1);
  EXPECT_EQ(std::ranges::max(t.bodies.partition), 0);
}

}  // namespace
}  // namespace tumble::test
