#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "solver/dynamics/contact/contact_row.h"
#include "solver/dynamics/tuning.h"
#include "solver/parallel/line_allocator.h"
#include "solver/parallel/prefetch.h"

namespace tumble {

// Orders contacts wherever their order matters. Unlike their indices, it depends on no other bodies than their own.
struct ContactKey {
  int a;
  int b;
  int ordinal;

  auto operator<=>(const ContactKey&) const = default;
};

// The part of a contact that the contact pass does not need. The rest is in its ContactRow.
struct alignas(64) Contact {
  int a = kNone;
  int b = kNone;
  int slot = kNone;  // Its position in its ContactGroup.
  int next = kNone;  // The next contact of the same pair, which is older.
  int ordinal = 0;   // Higher than that of `next`.
  std::int16_t colour = 0;
  std::int16_t points = 0;      // 0 once the contact has ended.
  std::int16_t multiplier = 1;  // The substep multiplier that its impulses are scaled for.
  std::uint8_t frozen = 0;
  std::uint8_t partition = 0;
  std::int8_t depenetrating = 0;    // Whether Depenetrate() is to remove its penetration offsets.
  std::int8_t crumbled = 0;         // Whether they stand for material that is gone, and so last until the bodies part.
  std::array<bool, 2> round{};      // Whether a and b are round here, so that the point does not rotate with them.
  double size = 0;                  // PairSize(), in metres.
  double bounce = 0;                // The combined coefficient of restitution.
  std::array<Vec3, 2> rotations{};  // Displacement::rotation of a and b when the row was built.
  // For each point, the overlap that is added to its gap so that the contact pass does not see it. In metres.
  // A negative one is a preload; see Balance.
  std::array<double, kMaxContactPoints> penetration_offsets{};

  bool Rolls() const { return round[0] || round[1]; }
  ContactKey key() const { return {a, b, ordinal}; }
};
static_assert(sizeof(Contact) == 128);  // A checkpoint must hold no padding.

// The rows of one partition, substep multiplier, colour and class. They are packed in SIMD batches, each a
// ContactRowOf<Lanes> with one contact in each lane.
class ContactGroup {
 public:
  // A passive body's index is stored inverted (~index), so that the contact pass knows not to write to it.
  struct Batch {
    double* row;
    const int* a;
    const int* b;
    const int* contacts;
  };

  // In a `shared` colour, each contact is a batch of its own, and the batches are in order of ContactKey.
  ContactGroup(int width, FieldRange fields, bool shared, int dummy_body);

  std::span<const int> contacts() const { return contacts_; }
  bool HasOneContactPerBatch() const { return shared_; }
  int SlotAt(int place) const { return shared_ ? order_[place].second : place; }
  int batches() const { return (static_cast<int>(contacts_.size()) + per_batch_ - 1) >> batch_shift_; }
  Batch batch(int place) const {
    const int index = SlotAt(place);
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

  template <class Visit>
  void ForEachActiveBody(const Visit& visit) const {
    for (const int body : bodies_) {
      if (body >= 0) visit(body);
    }
  }

  // The first active body of the contact in a slot.
  int OwnerAt(int slot) const {
    const int* bodies = &bodies_[BodyOffset(slot)];
    return bodies[0] >= 0 ? bodies[0] : bodies[width_];
  }

  // Returns the new slot. The caller fills in its row.
  int Append(int contact, const ContactKey& key, int a, int b);

  // Moves the last contact into `slot`, and returns that contact's index.
  int Remove(int slot, std::span<const Contact> all);

  RowView row(int slot) const { return {Field(slot), width_, fields_}; }

 private:
  struct alignas(64) CacheLine {
    std::array<double, 8> values;
  };

  // Rows are kept in pages of one size, so that the allocator can pass memory from a shrinking group to a growing one.
  static constexpr std::size_t kPageLanes = 64;

  std::size_t lanes() const { return static_cast<std::size_t>(batches()) * width_; }
  std::size_t FirstLane(int slot) const { return static_cast<std::size_t>(slot >> batch_shift_) * width_; }
  int LaneOf(int slot) const { return slot & (per_batch_ - 1); }
  void AddBatch();

  // The index in `bodies_` of a slot's body a. Its body b is `width_` further on.
  std::size_t BodyOffset(int slot) const { return 2 * FirstLane(slot) + LaneOf(slot); }

  // The address that the slot's first field would have. Fields outside `fields_` overlap the neighbouring batches.
  double* Field(int slot) const {
    auto* page = reinterpret_cast<double*>(pages_[FirstLane(slot) / kPageLanes].data());
    return page + FirstLane(slot) % kPageLanes * (fields_.end - fields_.begin) + LaneOf(slot);
  }

  int width_;
  FieldRange fields_;
  bool shared_;
  int per_batch_;    // Contacts in a batch: `width_`, or 1 in a shared colour.
  int batch_shift_;  // log2(per_batch_).
  int dummy_body_;   // The body that empty lanes read.
  mutable std::vector<std::vector<CacheLine, LineAllocator<CacheLine>>> pages_;
  std::vector<int> bodies_;
  std::vector<int> contacts_;
  std::vector<std::pair<ContactKey, int>> order_;  // The slots of a shared colour, sorted.
};

// Owns every contact, in a persistent graph colouring as in Box3D. No two contacts of one colour share an active body,
// so a colour can be solved in any order, in lanes and on threads. A row stays packed in its batch between substeps,
// until its class, multiplier, partition or frozen state changes. Reads the bodies and the pairs.
class ContactStore {
 public:
  // A contact gets this colour when all others are taken. Such contacts may share bodies, so they are solved singly.
  static constexpr int kOverflow = 63;
  // The contacts of bodies in mechanisms, which the JointSolver solves. They may share bodies too.
  static constexpr int kJointed = 62;
  static constexpr std::uint64_t kSharedColours = 1ULL << kJointed | 1ULL << kOverflow;
  static bool IsShared(int colour) { return colour >= kJointed; }
  using Colour = std::array<ContactGroup, kClassPoints.size()>;

  ContactStore(const Bodies& bodies, const BroadPhase& pairs, bool long_rows);

  int size() const;
  int capacity() const { return static_cast<int>(contacts_.size()); }
  Contact& operator[](int index) { return contacts_[index]; }
  const Contact& operator[](int index) const { return contacts_[index]; }

  // The relative displacement of a contact's bodies, which gives the gaps of its points.
  RelativeMotion RelativeDisplacement(const Contact& contact, const RowFrame& frame) const {
    return frame.Relative(bodies_.motion[contact.a].displacement, bodies_.motion[contact.b].displacement);
  }

  // The velocity of b's surface relative to a's.
  RelativeMotion RelativeVelocity(const Contact& contact, const RowView& row, const RowFrame& frame) const {
    const RelativeMotion rigid = frame.Relative(bodies_.motion[contact.a].velocity, bodies_.motion[contact.b].velocity);
    return long_rows_ ? rigid + row.surface_velocity() : rigid;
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

  // Calls visit(contact's index) for each contact whose first active body this is.
  template <class Visit>
  void ForEachOwnedBy(int body, const Visit& visit) const {
    for (const PairEdge& edge : pairs_.EdgesOf(body)) {
      const Pair& pair = pairs_.pair(edge.pair);
      if (pair.a == body || !bodies_.IsActive(pair.a)) ForEachIn(pair, visit);
    }
  }

  // The number of an active body's contacts, without those of the shared colours.
  int CountOf(int body) const { return std::popcount(used_colours_[body]); }

  // A body of the contact that has no other contact and no joint, or kNone.
  int LoneBodyOf(const Contact& contact) const {
    if (IsShared(contact.colour)) return kNone;
    return CountOf(contact.b) == 1 ? contact.b : CountOf(contact.a) == 1 ? contact.a : kNone;
  }

  // That body, if it tips over an edge without slipping, as a wardrobe does. Otherwise kNone.
  int TippingBodyOf(const Contact& contact, const RowView& row) const;

  // A counter that grows whenever a contact begins, ends or changes colour.
  std::int64_t changes() const;

  // Makes room for this many partitions.
  void ReservePartitions(int partitions);

  // The partition of a contact's active body. It holds the contact too, unless that has a shared colour.
  int OwnerOf(const Contact& contact) const { return bodies_.partition[bodies_.FirstActive(contact.a, contact.b)]; }

  // Gives a new contact the lowest free colour of its two bodies, and an index, for Insert().
  struct Place {
    int index;
    int colour;
  };
  Place Reserve(int a, int b);

  // These and Replace() touch only the partition that holds the contact, so calls for different ones may run in
  // parallel. The caller maintains the pair's list.
  void Insert(Place place, const Contact& contact, const RowView& row);
  void Remove(int index);

  // Frees the indices of the contacts that have been removed, and takes them out of the two lists below. Until then
  // none is used again, so that a listed index cannot come to stand for another contact. Call between substeps.
  void Recycle(const StepContext& context);

  // Sorts indices of contacts by ContactKey, and removes duplicates.
  void SortByKey(std::vector<int>& indices) const;

  // Valid until a contact is added, removed or moved.
  RowView RowOf(int index) const {
    const Contact& contact = contacts_[index];
    TUMBLE_ASSERT(contact.slot != kNone);
    const Colour& colour = partitions_[contact.partition].graphs[MultiplierIndex(contact)].colours[contact.colour];
    return colour[ClassOf(contact.points)].row(contact.slot);
  }

  // Calls visit(item) for each of `items`, and prefetches the contact and the row of contact_of(item) ahead of that.
  template <class ContactOf, class Visit>
  void ForEachPrefetched(std::span<const int> items, const ContactOf& contact_of, const Visit& visit) const {
    constexpr std::ptrdiff_t kAhead = 2;
    const auto contact_at = [&](std::ptrdiff_t i) {
      return i >= 0 && i < std::ssize(items) ? contact_of(items[i]) : kNone;
    };
    for (std::ptrdiff_t i = -2 * kAhead; i < std::ssize(items); ++i) {
      if (const int far = contact_at(i + 2 * kAhead); far != kNone) Prefetch(contacts_[far]);
      if (const int near = contact_at(i + kAhead); near != kNone && contacts_[near].points > 0) RowOf(near).Prefetch();
      if (i >= 0) visit(items[i]);
    }
  }

  // Calls visit(index, row) for each contact of a group, and prefetches the contacts ahead of that.
  template <class Visit>
  void ForEachInGroup(const ContactGroup& group, const Visit& visit) const {
    constexpr int kAhead = 6;
    const std::span<const int> indices = group.contacts();
    for (int place = -kAhead; place < std::ssize(indices); ++place) {
      if (place + kAhead < std::ssize(indices)) Prefetch(contacts_[indices[group.SlotAt(place + kAhead)]]);
      if (place >= 0) visit(indices[group.SlotAt(place)], group.row(group.SlotAt(place)));
    }
  }

  ContactRow Read(int index) const;
  void Write(int index, ContactRow& row) const;

  // What a contact's impulses give its bodies a and b in a divided substep, with the angular part about their centres.
  std::array<Vec6, 2> ImpulsesOf(int index) const;
  Vec6 ImpulseOn(int body) const;  // The sum over a body's contacts.

  // The velocity change that an impulse gives a contact's body a (0) or b (1), as the contact pass would find it.
  Velocity ResponseOf(int index, int side, const Vec6& impulse) const;
  Velocity WarmStartOn(int body) const;  // That of all its contacts' impulses.

  // Whether a point of the contact closes faster than `speed`, and would touch within `seconds`.
  bool Closes(const Contact& contact, const RowView& row, double speed, double seconds) const;

  // Moves a contact into or out of kJointed, after one of its bodies has entered or left a mechanism.
  void Recolour(int index);

  // Overwrites a contact and moves it to the right group. It keeps its colour and its place in its pair's list.
  void Replace(int index, Contact changed, const RowView& row);

  // Moves a contact to the partition of its active body, after that has changed.
  void Repartition(int index);

  // The awake contacts of one partition and substep multiplier, by colour. A multiplier of 0 gives the frozen ones.
  std::span<const Colour> ColoursOf(int partition, int multiplier) const {
    TUMBLE_ASSERT(multiplier >= 0 && multiplier <= kMaxMultiplier);
    return partitions_[partition].graphs[RankOf(multiplier)].colours;
  }

  // One bit for each colour that has awake contacts with this substep multiplier, in one partition or in any.
  std::uint64_t ColoursUsed(int partition, int multiplier) const {
    return partitions_[partition].graphs[RankOf(multiplier)].used;
  }
  std::uint64_t ColoursUsed(int multiplier) const;

  // For each partition, those whose bodies or contacts of this multiplier may share a body with its own.
  PartitionSets NeighboursAt(int multiplier, int partitions) const;
  // Neighbours are added at once, but dropped only here. Call it too after bodies have changed partition.
  void RefreshNeighbours(int partition);

  // Calls visit(a, b) for each of a partition's awake contacts of two active bodies.
  template <class Visit>
  void ForEachAwakePair(int partition, const Visit& visit) const {
    for (const Graph& graph : std::span(partitions_[partition].graphs).subspan(1)) {
      for (std::uint64_t used = graph.used; used != 0; used &= used - 1) {
        for (const ContactGroup& group : graph.colours[std::countr_zero(used)]) group.ForEachActivePair(visit);
      }
    }
  }

  // Rows are stored one by one, so that a checkpoint suits every vector width and number of threads.
  template <class Archive>
  void Transfer(Archive& archive) {
    TUMBLE_ASSERT(size() + std::ssize(free_) == capacity());
    std::vector<Contact> contacts = contacts_;
    for (Contact& contact : contacts) contact.slot = contact.partition = 0;
    archive(contacts, free_, used_colours_);
    if constexpr (Archive::kReading) {
      contacts_ = std::move(contacts);
      for (Partition& partition : partitions_) partition.graphs = {};
    }
    for (int index = 0; index < capacity(); ++index) {
      if (contacts_[index].points == 0) continue;
      ContactRow row = Archive::kReading ? ContactRow{} : Read(index);
      archive(row);
      if constexpr (Archive::kReading) AddToGroup(index, RowView::Of(row));
    }
  }

  // These two lists hold indices of contacts, some of which may have ended since they were listed.
  PartitionLists<int> impact_candidates;  // May bounce in the next substep. Between frames, all are in list 0.
  std::vector<int> depenetrating;         // May still have initial overlap.

 private:
  // The contacts of one partition and multiplier.
  struct Graph {
    std::vector<Colour> colours;
    std::uint64_t used = 0;     // The colours that have contacts.
    std::uint64_t reached = 0;  // The partitions of the contacts' active bodies, and perhaps others.
  };
  struct alignas(128) Partition {
    std::array<Graph, kMultipliers.size()> graphs;  // By RankOf() the multiplier. The first has the frozen contacts.
    std::vector<int> retired;                       // The indices that wait for Recycle().
  };

  static int MultiplierIndex(const Contact& contact) { return contact.frozen != 0 ? 0 : RankOf(contact.multiplier); }
  int TakeColour(int a, int b);
  void FreeColour(const Contact& contact);
  int PartitionOf(const Contact& contact) const;
  Graph& GraphOf(const Contact& contact) { return partitions_[contact.partition].graphs[MultiplierIndex(contact)]; }
  void AddToGroup(int index, const RowView& row);
  void RemoveFromGroup(int index);

  const Bodies& bodies_;
  const BroadPhase& pairs_;
  int width_;
  bool long_rows_;
  std::int64_t changes_ = 0;  // Without the contacts that are retired.
  std::vector<Contact> contacts_;
  std::vector<int> free_;                    // Unused indices in `contacts_`.
  std::vector<std::uint64_t> used_colours_;  // For each active body, one bit for each colour that it has.
  std::vector<Partition> partitions_ = std::vector<Partition>(1);
};

}  // namespace tumble
