#include "solver/dynamics/island/partitioner.h"

#include <algorithm>

#include "tests/solver/units/test_world.h"

namespace tumble::test {
namespace {

void Repartition(TestWorld& t, int threads) {
  t.context.pool.Resize(threads);
  Partitioner(t.context, t.bodies, t.contacts, t.awake_set).Update();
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

TEST(Partitioner, DividesTheBodiesOfEachMultiplierSeparately) {
  TestWorld t(InSpace(RowOfBalls(200, 2), 1));
  for (int body = 0; body < 40; ++body) t.awake_set.SetMultiplier(body, 8);
  Repartition(t, 2);
  for (const int partition : {0, 1}) {
    EXPECT_EQ(t.awake_set.AwakeAt(partition, 8).size(), 20U);
    EXPECT_EQ(t.awake_set.AwakeAt(partition, 1).size(), 80U);
  }
}

TEST(Partitioner, ReturnsToOnePartitionWhenFewBodiesAreAwake) {
  TestWorld t(Freezing(OnGround(RowOfBalls(200, 2, {0, 0, 0.5}), 1)));
  Repartition(t, 2);
  EXPECT_EQ(t.context.partitions, 2);
  for (int body = 10; body < 200; ++body) t.awake_set.Freeze(body);
  Repartition(t, 2);
  EXPECT_EQ(t.context.partitions, 1);
  EXPECT_EQ(std::ranges::max(t.bodies.partition), 0);
}

}  // namespace
}  // namespace tumble::test
