#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "solver/collision/broad_phase.h"
#include "solver/dynamics/contact/contact_row.h"
#include "solver/dynamics/tuning.h"
#include "solver/parallel/prefetch.h"

namespace tumble {

// What is known of a contact besides its row.
struct alignas(64) Contact {
  int a = kNone;
  int b = kNone;
  int slot = kNone;  // In its group.
  int next = kNone;  // Of the same pair.
  std::int16_t colour = 0;
  std::int16_t points = 0;
  std::int16_t multiplier = 1;  // Its impulses are those of a substep divided by this.
  std::int16_t frozen = 0;
  std::int16_t partition = 0;
  std::int16_t depenetrating =
      0;  // Whether `penetration_offsets` is overlap from the start, to be removed by moving the bodies.
  std::array<std::int16_t, 2>
      round{};  // Whether a and b roll here, so that the point of contact stays put as they turn.
  double size = 0;
  double bounce = 0;
  std::array<Vec3, 2> turns{};                                  // Of a and b, when the row was built.
  std::array<double, kMaxContactPoints> penetration_offsets{};  // Overlap that each point's gap hides from the solver.

  bool Rolls() const { return round[0] != 0 || round[1] != 0; }
};

// Contacts of one zone, level, colour and class, packed in batches: field by field, one lane a contact.
class ContactGroup {
 public:
  // A passive body's index is stored inverted (~index), which tells the pass not to write to it.
  struct Batch {
    double* row;
    const int* a;
    const int* b;
    const int* contacts;
  };

  ContactGroup(int width, FieldRange fields, int per_batch, int idle_body);

  std::span<const int> contacts() const { return contacts_; }
  bool HasLoneBatches() const { return per_batch_ == 1; }  // As the overflow has, whose contacts share bodies.
  int batches() const { return (static_cast<int>(contacts_.size()) + per_batch_ - 1) >> batch_shift_; }
  Batch batch(int index) const {
    const int* bodies = &bodies_[std::size_t{2} * width_ * index];
    return {Field(index << batch_shift_), bodies, bodies + width_, &contacts_[index << batch_shift_]};
  }

  template <class Visit>
  void ForEachActivePair(const Visit& visit) const {
    for (int slot = 0; slot < std::ssize(contacts_); ++slot) {
      const int* bodies = &bodies_[BodyOffset(slot)];
      if (bodies[0] >= 0 && bodies[width_] >= 0) visit(bodies[0], bodies[width_]);
    }
  }

  // Returns the slot.
  int Append(int contact, int a, int b);

  // Fills the slot with the last contact and returns that contact.
  int Remove(int slot);

  RowView row(int slot) const { return {Field(slot), width_, fields_}; }

 private:
  struct alignas(64) CacheLine {
    std::array<double, 8> values;
  };

  // Rows are kept in pages of one size, which the allocator can hand from a shrinking group to a growing one.
  static constexpr std::size_t kPageLanes = 256;

  std::size_t lanes() const { return static_cast<std::size_t>(batches()) * width_; }
  std::size_t FirstLane(int slot) const { return static_cast<std::size_t>(slot >> batch_shift_) * width_; }
  int LaneOf(int slot) const { return slot & (per_batch_ - 1); }
  void AddBatch();

  // Of a slot's first body. Its second is `width_` further on.
  std::size_t BodyOffset(int slot) const { return 2 * FirstLane(slot) + LaneOf(slot); }

  // A row's unstored fields lie over its neighbours'.
  double* Field(int slot) const {
    auto* page = reinterpret_cast<double*>(pages_[FirstLane(slot) / kPageLanes].data());
    return page + FirstLane(slot) % kPageLanes * (fields_.end - fields_.begin) + LaneOf(slot);
  }

  int width_;
  FieldRange fields_;
  int per_batch_;
  int batch_shift_;
  int idle_body_;  // What empty lanes read.
  mutable std::vector<std::vector<CacheLine>> pages_;
  std::vector<int> bodies_;
  std::vector<int> contacts_;
};

// Holds every contact in a persistent graph colouring: no two of one colour share an active body, so a colour's lanes
// and threads never meet. Contacts stay packed between substeps; only a change of level or of point count moves one.
class ContactStore {
 public:
  // A body's contacts past the 63rd take this colour. They have a batch each and are solved in order.
  static constexpr int kOverflow = 63;
  using Colour = std::array<ContactGroup, kClassPoints.size()>;

  ContactStore(const Bodies& bodies, const BroadPhase& pairs, bool locks_or_rolling);

  int width() const { return width_; }  // Contacts in a batch: the lanes of this CPU's vectors.

  int size() const { return static_cast<int>(contacts_.size() - free_.size()); }
  int capacity() const { return static_cast<int>(contacts_.size()); }
  Contact& operator[](int index) { return contacts_[index]; }
  const Contact& operator[](int index) const { return contacts_[index]; }

  // How a contact's bodies have moved against each other, which gives the gaps of its points.
  RelativeMotion Moved(const Contact& contact, const RowFrame& frame) const {
    return frame.Relative(bodies_.motion[contact.a].displacement, bodies_.motion[contact.b].displacement);
  }

  // Calls visit(contact's index) for each contact of a pair.
  template <class Visit>
  void ForEachIn(const Pair& pair, const Visit& visit) const {
    for (int contact = pair.contact; contact != kNone; contact = contacts_[contact].next) visit(contact);
  }

  // Calls visit(contact's index, other body) for each contact of an active or keyed body.
  template <class Visit>
  void ForEachOf(int body, const Visit& visit) const {
    for (const PairEdge& edge : pairs_.EdgesOf(body)) {
      ForEachIn(pairs_.pair(edge.pair), [&](int contact) { visit(contact, edge.other); });
    }
  }

  // Of an active body, up to 63.
  int CountOf(int body) const { return std::popcount(used_colours_[body]); }

  // Grows whenever a contact begins or ends.
  std::int64_t changes() const { return changes_; }

  // Picks the colour and slot, and returns the contact's index.
  int Add(Contact contact, ContactRow& row);
  void Remove(int index);

  // Valid until a contact is added, removed or moved.
  RowView RowOf(int index) const {
    const Contact& contact = contacts_[index];
    return partitions_[contact.partition][ShelfOf(contact)][contact.colour][ClassOf(contact.points)].row(contact.slot);
  }

  // Calls visit(item) for each of `items`, with the contact that contact_of(item) names already on its way to the
  // cache.
  template <class ContactOf, class Visit>
  void ForEachPrefetched(std::span<const int> items, const ContactOf& contact_of, const Visit& visit) const {
    constexpr std::ptrdiff_t kLead = 2;
    const auto contact_at = [&](std::ptrdiff_t i) {
      return i >= 0 && i < std::ssize(items) ? contact_of(items[i]) : kNone;
    };
    for (std::ptrdiff_t i = -2 * kLead; i < std::ssize(items); ++i) {
      if (const int far = contact_at(i + 2 * kLead); far != kNone) Prefetch(contacts_[far]);
      if (const int near = contact_at(i + kLead); near != kNone && contacts_[near].points > 0) RowOf(near).Prefetch();
      if (i >= 0) visit(items[i]);
    }
  }

  ContactRow Read(int index) const;

  // The contact keeps its colour and its place in its pair's list.
  void Replace(int index, Contact changed, ContactRow& row);

  // Whether Replace() would touch nothing outside a zone. Such calls may run at once, for different zones.
  static bool MovesWithin(int partition, int index, const Contact& changed) {
    return index != kNone && changed.points > 0 && changed.partition == partition && changed.colour != kOverflow;
  }

  // Follows a change of its bodies' zones.
  void Repartition(int index);

  // The colours of the awake contacts of a zone and level.
  std::span<const Colour> ColoursOf(int partition, int multiplier) const {
    return partition < std::ssize(partitions_) ? partitions_[partition][multiplier] : std::span<const Colour>();
  }

  // One bit for each colour that has awake contacts at a level.
  std::uint64_t ColoursUsed(int multiplier) const;

  // Calls visit(a, b) for each awake contact of two active bodies.
  template <class Visit>
  void ForEachAwakePair(const Visit& visit) const {
    for (const Shelves& shelves : partitions_) {
      for (const std::vector<Colour>& multiplier : std::span(shelves).subspan(1)) {
        for (const Colour& colour : multiplier) {
          for (const ContactGroup& group : colour) group.ForEachActivePair(visit);
        }
      }
    }
  }

  // Rows are stored one by one, so that a checkpoint suits every vector width and number of threads.
  template <class Archive>
  void Transfer(Archive& archive) {
    std::vector<int> order = Archive::kReading ? std::vector<int>() : SlotOrder();
    std::vector<Contact> contacts = contacts_;
    for (Contact& contact : contacts) contact.slot = contact.partition = 0;
    archive(contacts, free_, used_colours_, order);
    if constexpr (Archive::kReading) {
      contacts_ = std::move(contacts);
      partitions_.clear();
    }
    for (const int index : order) {
      ContactRow row = Archive::kReading ? ContactRow{} : Read(index);
      archive(row);
      if constexpr (Archive::kReading) Place(index, row);
    }
  }

  // These two list contacts by index, and some of those may have ended since.
  PartitionLists<int> impact_candidates;  // May be impacts in the next substep. Between frames, all are in list 0.
  std::vector<int> depenetrating;         // May still have overlap that they started with.

 private:
  using Shelves = std::array<std::vector<Colour>, tuning::kMaxMultiplier + 1>;  // By level. The first is the frozen.

  static int ShelfOf(const Contact& contact) { return contact.frozen != 0 ? 0 : contact.multiplier; }
  int PartitionOf(const Contact& contact) const;
  ContactGroup& GroupOf(const Contact& contact);
  void Place(int index, ContactRow& row);
  void Unplace(int index);
  std::vector<int> SlotOrder() const;

  const Bodies& bodies_;
  const BroadPhase& pairs_;
  int width_;
  bool locks_or_rolling_;
  std::int64_t changes_ = 0;
  std::vector<Contact> contacts_;
  std::vector<int> free_;
  std::vector<std::uint64_t> used_colours_;  // One bit a colour, for each active body.
  std::vector<Shelves> partitions_;
};

}  // namespace tumble
