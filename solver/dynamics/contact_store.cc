#include "solver/dynamics/contact_store.h"

#include <bit>
#include <cstddef>
#include <utility>

namespace tumble {
namespace {

constexpr int kSharedFields = offsetof(ContactRow, twist_radius) / sizeof(double);
constexpr int kFirstPointField = offsetof(ContactRow, points) / sizeof(double);
constexpr int kPointFields = sizeof(RowPoint) / sizeof(double);
constexpr int kLonePointFields = offsetof(RowPoint, about_tangent) / sizeof(double);

template <class Copy>
void ForEachUsedField(int points, int fields, const Copy& copy) {
  const auto range = [&](int begin, int end) {
#pragma GCC unroll 8
    for (int field = begin; field < end; ++field) copy(field);
  };
  if (points == 1) {
    range(0, kSharedFields);
    range(kFirstPointField, kFirstPointField + kLonePointFields);
  } else if (points == 2) {
    range(0, kFirstPointField + 2 * kPointFields);
  } else {
    range(0, kPlainRowFields);
  }
  if (fields == kGuidedRowFields) range(kPlainRowFields, kGuidedRowFields);
}

}  // namespace

ContactGroup::ContactGroup(int width, int fields, int per_batch, int idle_body)
    : width_(width),
      fields_(fields),
      per_batch_(per_batch),
      batch_shift_(std::countr_zero(static_cast<unsigned>(per_batch))),
      idle_body_(idle_body) {}

int ContactGroup::Append(int contact, int a, int b) {
  const int slot = static_cast<int>(contacts_.size());
  contacts_.push_back(contact);
  const std::size_t lanes = static_cast<std::size_t>(batches()) * width_;
  if (bodies_.size() < 2 * lanes) {
    bodies_.resize(2 * lanes, idle_body_);
    rows_.resize(lanes * fields_ * sizeof(double) / sizeof(CacheLine) + 1);
  }
  bodies_[Offset(slot, 2)] = a;
  bodies_[Offset(slot, 2) + width_] = b;
  return slot;
}

int ContactGroup::Remove(int slot) {
  const int last = static_cast<int>(contacts_.size()) - 1;
  double* to = Field(slot);
  double* from = Field(last);
  for (int i = 0; i < fields_ * width_; i += width_) {
    to[i] = from[i];
    from[i] = 0;
  }
  for (const int side : {0, width_}) {
    bodies_[Offset(slot, 2) + side] = bodies_[Offset(last, 2) + side];
    bodies_[Offset(last, 2) + side] = idle_body_;
  }
  const int moved = contacts_[slot] = contacts_[last];
  contacts_.pop_back();
  return moved;
}

void ContactGroup::Read(int slot, int points, ContactRow& row) const {
  auto* to = reinterpret_cast<double*>(&row);
  const double* from = Field(slot);
  const std::ptrdiff_t stride = width_;
  ForEachUsedField(points, fields_, [=](int field) { to[field] = from[field * stride]; });
}

void ContactGroup::Write(int slot, int points, const ContactRow& row) {
  const auto* from = reinterpret_cast<const double*>(&row);
  double* to = Field(slot);
  const std::ptrdiff_t stride = width_;
  ForEachUsedField(points, fields_, [=](int field) { to[field * stride] = from[field]; });
}

ContactStore::ContactStore(const Bodies& bodies, int width, bool guided)
    : bodies_(bodies),
      width_(width),
      row_fields_(guided ? kGuidedRowFields : kPlainRowFields),
      used_colours_(bodies.size()) {}

int ContactStore::Add(Contact contact, const ContactRow& row) {
  const std::uint64_t taken = used_colours_[contact.a] | used_colours_[contact.b];
  contact.colour = static_cast<std::int16_t>(std::countr_one(taken));
  for (const int body : {contact.a, contact.b}) {
    if (contact.colour != kOverflow && bodies_.IsActive(body)) used_colours_[body] |= 1ULL << contact.colour;
  }
  if (free_.empty()) {
    free_.push_back(capacity());
    contacts_.emplace_back();
  }
  const int index = free_.back();
  free_.pop_back();
  contacts_[index] = contact;
  Place(index, row);
  return index;
}

void ContactStore::Remove(int index) {
  Unplace(index);
  const Contact contact = std::exchange(contacts_[index], Contact());
  for (const int body : {contact.a, contact.b}) used_colours_[body] &= ~(1ULL << contact.colour);
  free_.push_back(index);
}

ContactRow ContactStore::Read(int index) const {
  const Contact& contact = contacts_[index];
  ContactRow row{};
  levels_[ShelfOf(contact)][contact.colour][ClassOf(contact)].Read(contact.slot, contact.points, row);
  return row;
}

void ContactStore::Write(int index, const ContactRow& row) {
  const Contact& contact = contacts_[index];
  GroupOf(contact).Write(contact.slot, contact.points, row);
}

bool ContactStore::StaysInPlace(int index, const Contact& changed) const {
  return ShelfOf(contacts_[index]) == ShelfOf(changed) && ClassOf(contacts_[index]) == ClassOf(changed);
}

void ContactStore::Replace(int index, Contact changed, const ContactRow& row) {
  const bool stays = StaysInPlace(index, changed);
  if (!stays) Unplace(index);
  changed.colour = contacts_[index].colour;
  changed.slot = contacts_[index].slot;
  changed.next = contacts_[index].next;
  contacts_[index] = changed;
  if (stays) {
    Write(index, row);
  } else {
    Place(index, row);
  }
}

void ContactStore::Place(int index, const ContactRow& row) {
  Contact& contact = contacts_[index];
  std::vector<Colour>& colours = levels_[ShelfOf(contact)];
  while (std::ssize(colours) <= contact.colour) {
    const ContactGroup empty(width_, row_fields_, colours.size() == kOverflow ? 1 : width_, ~bodies_.ground());
    colours.push_back({empty, empty, empty});
  }
  const auto tagged = [&](int body) { return bodies_.IsActive(body) ? body : ~body; };
  contact.slot = GroupOf(contact).Append(index, tagged(contact.a), tagged(contact.b));
  Write(index, row);
}

void ContactStore::Unplace(int index) {
  const Contact& contact = contacts_[index];
  contacts_[GroupOf(contact).Remove(contact.slot)].slot = contact.slot;
}

std::vector<int> ContactStore::SlotOrder() const {
  std::vector<int> order;
  for (const std::vector<Colour>& level : levels_) {
    for (const Colour& colour : level) {
      for (const ContactGroup& group : colour)
        order.insert(order.end(), group.contacts().begin(), group.contacts().end());
    }
  }
  return order;
}

}  // namespace tumble
