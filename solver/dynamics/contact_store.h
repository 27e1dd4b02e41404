#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "solver/collision/broad_phase.h"
#include "solver/dynamics/contact_row.h"
#include "solver/dynamics/tuning.h"

namespace tumble {

// What is known of a contact besides its row.
struct Contact {
  int a = kNone;
  int b = kNone;
  int slot = kNone;  // In its group.
  int next = kNone;  // Of the same pair.
  std::int16_t colour = 0;
  std::int16_t points = 0;
  std::int16_t level = 1;  // Its impulses are those of a substep divided by this.
  std::int16_t frozen = 0;
  std::int32_t parting = 0;  // Whether `forgiven` is overlap from the start, to be removed by moving the bodies.
  std::array<std::int16_t, 2>
      round{};  // Whether a and b roll here, so that the point of contact stays put as they turn.
  double size = 0;
  double bounce = 0;
  std::array<Vec3, 2> turns{};                       // Of a and b, when the row was built.
  std::array<double, kMaxContactPoints> forgiven{};  // Overlap that each point's gap hides from the solver.
};

// Contacts of one level, colour and number of points, packed in batches: field by field, one lane a contact.
class ContactGroup {
 public:
  // A passive body's index is stored inverted (~index), which tells the pass not to write to it.
  struct Batch {
    double* row;
    const int* a;
    const int* b;
    const int* contacts;
  };

  ContactGroup(int width, int fields, int per_batch, int idle_body);

  std::span<const int> contacts() const { return contacts_; }
  int batches() const { return (static_cast<int>(contacts_.size()) + per_batch_ - 1) >> batch_shift_; }
  Batch batch(int index) {
    const int* bodies = &bodies_[std::size_t{2} * width_ * index];
    return {Field(index << batch_shift_), bodies, bodies + width_, &contacts_[index << batch_shift_]};
  }

  // Returns the slot.
  int Append(int contact, int a, int b);

  // Fills the slot with the last contact and returns that contact.
  int Remove(int slot);

  // These two copy the fields that a contact with so many points uses, and leave the rest.
  void Read(int slot, int points, ContactRow& row) const;
  void Write(int slot, int points, const ContactRow& row);

  // The field at a byte offset in ContactRow.
  double At(int slot, std::size_t offset) const { return Field(slot)[offset / sizeof(double) * width_]; }

 private:
  struct alignas(64) CacheLine {
    std::array<double, 8> values;
  };

  std::size_t Offset(int slot, int fields) const {
    return static_cast<std::size_t>(slot >> batch_shift_) * fields * width_ + (slot & (per_batch_ - 1));
  }
  double* Field(int slot) { return reinterpret_cast<double*>(rows_.data()) + Offset(slot, fields_); }
  const double* Field(int slot) const { return reinterpret_cast<const double*>(rows_.data()) + Offset(slot, fields_); }

  int width_;
  int fields_;  // Of a row.
  int per_batch_;
  int batch_shift_;
  int idle_body_;  // What empty lanes read.
  std::vector<CacheLine> rows_;
  std::vector<int> bodies_;
  std::vector<int> contacts_;
};

// Holds every contact in a persistent graph colouring: no two of one colour share an active body, so a colour's lanes
// and threads never meet. Contacts stay packed between substeps; only a change of level or of point count moves one.
class ContactStore {
 public:
  // A body's contacts past the 63rd take this colour. They have a batch each and are solved in order.
  static constexpr int kOverflow = 63;
  static constexpr std::array<int, 3> kPointCounts = {1, 2, 4};
  using Colour = std::array<ContactGroup, kPointCounts.size()>;

  ContactStore(const Bodies& bodies, int width, bool guided);

  int size() const { return static_cast<int>(contacts_.size() - free_.size()); }
  int capacity() const { return static_cast<int>(contacts_.size()); }
  Contact& operator[](int index) { return contacts_[index]; }
  const Contact& operator[](int index) const { return contacts_[index]; }

  // Picks the colour and slot, and returns the contact's index.
  int Add(Contact contact, const ContactRow& row);
  void Remove(int index);

  ContactRow Read(int index) const;
  void Write(int index, const ContactRow& row);

  // Whether Replace() would leave the contact in its slot. Such calls may run at once, for different contacts.
  bool StaysInPlace(int index, const Contact& changed) const;

  // The contact keeps its colour and its place in its pair's list.
  void Replace(int index, Contact changed, const ContactRow& row);

  // The colours of the awake contacts of a level.
  std::span<Colour> ColoursOf(int level) { return levels_[level]; }

  // Calls visit(contact's index, its group) for each awake contact.
  template <class Visit>
  void ForEachAwake(const Visit& visit) const {
    for (const std::vector<Colour>& level : std::span(levels_).subspan(1)) {
      for (const Colour& colour : level) {
        for (const ContactGroup& group : colour) {
          for (const int index : group.contacts()) visit(index, group);
        }
      }
    }
  }

  // Rows are stored one by one, so that a checkpoint suits every vector width.
  template <class Archive>
  void Transfer(Archive& archive) {
    std::vector<int> order = Archive::kReading ? std::vector<int>() : SlotOrder();
    archive(contacts_, free_, used_colours_, order);
    if constexpr (Archive::kReading) levels_ = {};
    for (const int index : order) {
      ContactRow row = Archive::kReading ? ContactRow{} : Read(index);
      archive(row);
      if constexpr (Archive::kReading) Place(index, row);
    }
  }

 private:
  static int ShelfOf(const Contact& contact) { return contact.frozen != 0 ? 0 : contact.level; }
  static int ClassOf(const Contact& contact) { return std::min<int>(contact.points, 3) - 1; }
  ContactGroup& GroupOf(const Contact& contact) { return levels_[ShelfOf(contact)][contact.colour][ClassOf(contact)]; }
  void Place(int index, const ContactRow& row);
  void Unplace(int index);
  std::vector<int> SlotOrder() const;

  const Bodies& bodies_;
  int width_;
  int row_fields_;
  std::vector<Contact> contacts_;
  std::vector<int> free_;
  std::vector<std::uint64_t> used_colours_;                           // One bit a colour, for each active body.
  std::array<std::vector<Colour>, tuning::kFinestLevel + 1> levels_;  // The first holds what is frozen.
};

}  // namespace tumble
