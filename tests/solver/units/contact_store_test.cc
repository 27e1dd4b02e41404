#include "solver/dynamics/contact/contact_store.h"

#include <algorithm>

#include "tests/solver/units/test_world.h"

namespace tumble::test {
namespace {

// Adds a contact of one point, whose impulse is `mark`.
int AddMarked(ContactStore& contacts, int a, int b, double mark = 0) {
  ContactRow row{};
  row.points[0].impulse = mark;
  const ContactStore::Place place = contacts.Reserve(a, b);
  contacts.Insert(place, {.a = a, .b = b, .points = 1}, RowView::Of(row));
  return place.index;
}

TEST(ContactStore, GivesEachContactTheLowestColourThatItsActiveBodiesLack) {
  TestWorld t(InSpace(RowOfBalls(4, 3), 1));
  EXPECT_EQ(t.contacts[AddMarked(t.contacts, 0, 1)].colour, 0);
  const int middle = AddMarked(t.contacts, 1, 2);
  EXPECT_EQ(t.contacts[middle].colour, 1);
  EXPECT_EQ(t.contacts[AddMarked(t.contacts, 2, 3)].colour, 0);
  EXPECT_EQ(t.contacts[AddMarked(t.contacts, 0, 2)].colour, 2);
  EXPECT_EQ(t.contacts.ColoursUsed(1), 0b111U);

  t.contacts.Remove(middle);
  EXPECT_EQ(t.contacts.ColoursUsed(1), 0b101U);
  EXPECT_EQ(t.contacts[AddMarked(t.contacts, 1, 3)].colour, 1);
}

TEST(ContactStore, LetsContactsOfOneColourShareAPassiveBody) {
  TestWorld t(InSpace(RowOfBalls(100, 3), 1));
  for (int body = 0; body < 100; ++body) AddMarked(t.contacts, t.bodies.ground(), body);
  EXPECT_EQ(t.contacts.ColoursUsed(1), 1U);
}

TEST(ContactStore, GivesEachContactOfTheOverflowColourItsOwnBatch) {
  TestWorld t(InSpace(RowOfBalls(67, 3), 1));
  for (int i = 0; i < 66; ++i) {
    EXPECT_EQ(t.contacts[AddMarked(t.contacts, 0, i + 1)].colour,
              i < ContactStore::kJointed ? i : ContactStore::kOverflow);
  }
  EXPECT_EQ(t.contacts.CountOf(0), 62);
  EXPECT_EQ(t.contacts.ColoursOf(0, 1)[ContactStore::kOverflow][ClassOf(1)].batches(), 4);
}

TEST(ContactStore, KeepsTheOtherRowsWhenContactsAreRemoved) {
  constexpr int kCount = 1100;  // Several pages.
  TestWorld t(InSpace(RowOfBalls(kCount, 3), 1));
  for (int body = 0; body < kCount; ++body) ASSERT_EQ(AddMarked(t.contacts, t.bodies.ground(), body, body + 1), body);
  for (int index = 0; index < kCount; ++index) {
    if (index % 10 != 0) t.contacts.Remove(index);
  }
  EXPECT_EQ(t.contacts.size(), kCount / 10);
  for (int index = 0; index < kCount; index += 10) EXPECT_EQ(t.contacts.RowOf(index).point(0).impulse, index + 1);
}

TEST(ContactStore, ReplacingAContactMovesItToAnotherGroupOfTheSameColour) {
  TestWorld t(InSpace(RowOfBalls(3, 3), 1));
  AddMarked(t.contacts, 0, 1);
  const int index = AddMarked(t.contacts, 1, 2, 7);
  ContactRow row = t.contacts.Read(index);
  row.points[3].impulse = 9;
  t.contacts.Replace(index, {.a = 1, .b = 2, .points = 4, .multiplier = 3}, RowView::Of(row));
  EXPECT_EQ(t.contacts.ColoursUsed(1), 0b01U);
  EXPECT_EQ(t.contacts.ColoursUsed(3), 0b10U);
  EXPECT_EQ(t.contacts.RowOf(index).point(0).impulse, 7);
  EXPECT_EQ(t.contacts.RowOf(index).point(3).impulse, 9);
}

}  // namespace
}  // namespace tumble::test
