#include "solver/dynamics/contact_crew.h"

#include <algorithm>
#include <utility>

namespace tumble {
namespace {

constexpr std::size_t kMostChangesKept = 4096;  // Room for more, as after the first look, is given back.

void Add(const CarryChange& carry, Bodies& bodies) {
  bodies.coasting[carry.body] = bodies.coasting[carry.body] - carry.change;
}

template <class T>
void MoveOnto(std::vector<T>& all, std::vector<T>& more) {
  if (more.empty()) return;
  all.insert(all.end(), more.begin(), more.end());
  more.clear();
}

}  // namespace

void ContactCrew::Muster() {
  while (std::ssize(builders_) < world_.zones) builders_.emplace_back(world_, static_cast<int>(builders_.size()));
}

void ContactCrew::CommitIn(int zone) {
  AddCarries(zone);
  Leftovers& leftovers = In(zone).leftovers();
  for (ContactChange& change : leftovers.changes) {
    if (!ContactStore::MovesWithin(zone, change.old, change.contact)) {
      leftovers.shared_changes.push_back(&change);
      continue;
    }
    world_.contacts.Replace(change.old, change.contact, change.row);
    if (change.closing) world_.closing[zone].push_back(change.old);
    if (change.contact.parting != 0) leftovers.parting.push_back(change.old);
  }
}

void ContactCrew::AddCarries(int zone) {
  Bodies& bodies = world_.bodies;
  CarryChanges& kept = In(zone).leftovers().kept;
  std::uint64_t colours = kept.colours;
  for (int other = 0; other < world_.zones; ++other) colours |= In(other).leftovers().sent.colours;
  for (colours &= ~(1ULL << ContactStore::kOverflow); colours != 0; colours &= colours - 1) {
    const int colour = std::countr_zero(colours);
    for (const CarryChange& carry : kept.of_colour[colour]) Add(carry, bodies);
    for (int other = 0; other < world_.zones; ++other) {
      const CarryChanges& sent = In(other).leftovers().sent;
      if ((sent.colours >> colour & 1U) == 0) continue;
      for (const CarryChange& carry : sent.of_colour[colour]) {
        if (bodies.zone[carry.body] == zone) Add(carry, bodies);
      }
    }
  }
  kept.Clear();
}

Fault ContactCrew::Commit() {
  if (const Fault fault = CheckRoom()) return fault;
  AddOverflowCarries();
  changes_.clear();
  touching_.clear();
  for (int zone = 0; zone < world_.zones; ++zone) {
    Leftovers& leftovers = In(zone).leftovers();
    MoveOnto(changes_, leftovers.shared_changes);
    for (const int body : leftovers.wary) world_.bodies.activity[body].wary = 1;
    MoveOnto(world_.parting, leftovers.parting);
    MoveOnto(touching_, leftovers.touching);
    leftovers.wary.clear();
    leftovers.begun = 0;
  }
  std::ranges::sort(changes_, {}, [](const ContactChange* change) { return std::pair(change->pair, change->rank); });
  for (ContactChange* change : changes_) Apply(*change);
  for (int zone = 0; zone < world_.zones; ++zone) {
    std::vector<ContactChange>& changes = In(zone).leftovers().changes;
    if (changes.size() > kMostChangesKept) changes = std::vector<ContactChange>();
    changes.clear();
  }
  SortUnique(world_.parting);

  SortUnique(touching_);
  for (const int index : touching_) {
    const Pair& pair = world_.pairs.pair(index);
    if (world_.bodies.Moves(pair.a) || world_.bodies.Moves(pair.b)) roster_.Join(pair.a, pair.b);
  }
  return {};
}

void ContactCrew::AddOverflowCarries() {
  overflow_.clear();
  for (int zone = 0; zone < world_.zones; ++zone) {
    CarryChanges& sent = In(zone).leftovers().sent;
    if (sent.colours >> ContactStore::kOverflow != 0) MoveOnto(overflow_, sent.of_colour[ContactStore::kOverflow]);
    sent.Clear();
  }
  std::ranges::sort(overflow_, {}, &CarryChange::contact);
  for (const CarryChange& carry : overflow_) Add(carry, world_.bodies);
}

Fault ContactCrew::CheckRoom() {
  std::int64_t contacts = world_.contacts.size();
  for (int zone = 0; zone < world_.zones; ++zone) {
    const Leftovers& leftovers = In(zone).leftovers();
    contacts += leftovers.begun;
    if (contacts <= world_.settings.most_contacts || leftovers.begun == 0) continue;
    const Contact& last = leftovers.changes.back().contact;
    return {StatusCode::kTooCrowded, world_.bodies.IsActive(last.b) ? last.b : last.a};
  }
  return {};
}

void ContactCrew::Apply(ContactChange& change) {
  ContactStore& contacts = world_.contacts;
  Pair& pair = world_.pairs.pair(change.pair);
  int index = change.old;
  if (change.contact.points == 0) {
    if (index == kNone) return;
    int* link = &pair.contact;
    while (*link != index) link = &contacts[*link].next;
    *link = contacts[index].next;
    world_.journal.touched.push_back({pair.a, pair.b});
    return contacts.Remove(index);
  }
  if (index == kNone) {
    index = contacts.Add(change.contact, change.row);
    contacts[index].next = std::exchange(pair.contact, index);
  } else {
    contacts.Replace(index, change.contact, change.row);
  }
  if (change.closing) world_.closing[0].push_back(index);
  if (change.contact.parting != 0) world_.parting.push_back(index);
}

}  // namespace tumble
