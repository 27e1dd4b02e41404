#include "solver/dynamics/contact/contact_committer.h"

#include <algorithm>
#include <tuple>

namespace tumble {
namespace {

// The warm start is the velocity minus the free velocity, so adding to it means subtracting from the free velocity.
void ApplyWarmStart(const WarmStartChange& warm_start, Bodies& bodies) {
  bodies.free_velocity[warm_start.body] = bodies.free_velocity[warm_start.body] - warm_start.change;
}

}  // namespace

void ContactCommitter::Post(int partition, PendingChanges& pending) {
  for (ContactChange& change : pending.changes) {
    if (change.old != kNone && ContactStore::IsShared(change.contact.colour)) {
      shared_changes_[partition].push_back(&change);
    } else if (change.old != kNone || change.contact.points > 0) {
      changes_.Post(partition, contacts_.OwnerOf(change.contact), &change);
    }
  }
  for (const WarmStartChange& warm_start : pending.other_warm_starts) {
    const int colour = contacts_[warm_start.contact].colour;
    if (ContactStore::IsShared(colour)) {
      shared_warm_starts_[partition].push_back(warm_start);
    } else {
      warm_starts_.Post(partition, bodies_.partition[warm_start.body], {colour, warm_start});
    }
  }
  pending.other_warm_starts.clear();
  // Bodies that are in step stay so whatever else wakes, since they have a contact.
  std::erase_if(pending.pairs_to_wake, [this](int index) {
    const Pair& pair = pairs_.pair(index);
    const int multiplier = std::max(bodies_.activity[pair.a].multiplier, bodies_.activity[pair.b].multiplier);
    const auto in_step = [&](int body) {
      return !bodies_.IsActive(body) || awake_set_.MultiplierOf(body) == multiplier;
    };
    return in_step(pair.a) && in_step(pair.b);
  });
}

Fault ContactCommitter::Commit(std::deque<ContactBuilder>& builders, std::size_t items) {
  if (const Fault fault = CheckLimit(builders)) return fault;
  context_.ForEachPartition(items, [&](int partition) {
    ApplyWarmStarts(partition, builders[partition].pending().own_warm_starts);
    ChangeOwned(partition);
  });
  ChangeShared();
  AddNew();
  for (int partition = 0; partition < context_.partitions; ++partition) {
    AppendAndClear(journal_.ended_contacts, ended_[partition]);
    AppendAndClear(contacts_.depenetrating, depenetrating_[partition]);
    Collect(builders[partition].pending());
  }
  SortUnique(contacts_.depenetrating);
  Wake();
  return {};
}

Fault ContactCommitter::CheckLimit(std::deque<ContactBuilder>& builders) const {
  std::int64_t contacts = contacts_.size();
  for (int partition = 0; partition < context_.partitions; ++partition) {
    const PendingChanges& pending = builders[partition].pending();
    contacts += pending.new_contacts;
    if (contacts <= context_.settings.max_contacts || pending.new_contacts == 0) continue;
    const Contact& last = pending.changes.back().contact;
    return {StatusCode::kTooCrowded, bodies_.FirstActive(last.b, last.a)};
  }
  return {};
}

// Goes colour by colour. A body has at most one contact of each colour, so its sum rounds alike in any partitioning.
void ContactCommitter::ApplyWarmStarts(int partition, WarmStartChanges& own) {
  warm_starts_.Deliver(partition,
                       [&](const std::pair<int, WarmStartChange>& posted) { own.Add(posted.first, posted.second); });
  for (; own.colours != 0; own.colours &= own.colours - 1) {
    std::vector<WarmStartChange>& of_colour = own.of_colour[std::countr_zero(own.colours)];
    for (const WarmStartChange& warm_start : of_colour) ApplyWarmStart(warm_start, bodies_);
    of_colour.clear();
  }
}

void ContactCommitter::ChangeOwned(int partition) {
  changes_.Deliver(partition, [&](ContactChange* change) {
    if (change->old != kNone) return Change(partition, *change);
    new_[partition].push_back({{change->contact.a, change->contact.b, change->order}, partition, change});
  });
}

// A body may have many contacts of a shared colour, so their warm starts are added in order of contact.
void ContactCommitter::ChangeShared() {
  std::vector<WarmStartChange>& warm_starts = shared_warm_starts_.Merged(context_.partitions);
  std::ranges::sort(warm_starts, {}, [this](const WarmStartChange& change) { return contacts_[change.contact].key(); });
  for (const WarmStartChange& warm_start : warm_starts) ApplyWarmStart(warm_start, bodies_);
  warm_starts.clear();
  for (ContactChange* change : shared_changes_.Merged(context_.partitions)) Change(0, *change);
  shared_changes_[0].clear();
}

// Ends or replaces a contact.
void ContactCommitter::Change(int partition, ContactChange& change) {
  if (change.contact.points > 0) {
    contacts_.Replace(change.old, change.contact, change.row);
    return ListContact(partition, change.old, change);
  }
  int* link = &pairs_.pair(change.pair).contact;
  while (*link != change.old) link = &contacts_[*link].next;
  *link = contacts_[change.old].next;
  ended_[partition].push_back({change.contact.a, change.contact.b});
  contacts_.Remove(change.old);
}

// A pair's new contacts get ever higher colours, so they stay in order if those of the shared colours go in last.
void ContactCommitter::AddNew() {
  const std::size_t count = new_.Total(context_.partitions);
  if (count == 0) return;
  all_new_.swap(new_.Merged(context_.partitions));
  std::ranges::sort(all_new_, {}, [](const NewContact& added) { return std::tuple_cat(added.key); });
  for (NewContact& added : all_new_) {
    added.place = contacts_.Reserve(added.key[0], added.key[1]);
    if (!ContactStore::IsShared(added.place.colour)) new_[added.owner].push_back(added);
  }
  context_.ForEachPartition(count, [&](int partition) {
    for (const NewContact& added : new_[partition]) Insert(partition, added);
    ClearAndTrim(new_[partition]);
  });
  for (const NewContact& added : all_new_) {
    if (ContactStore::IsShared(added.place.colour)) Insert(0, added);
  }
  ClearAndTrim(all_new_);
}

void ContactCommitter::Insert(int partition, const NewContact& added) {
  ContactChange& change = *added.change;
  Pair& pair = pairs_.pair(change.pair);
  TUMBLE_ASSERT(change.contact.a == pair.a && change.contact.b == pair.b);
  change.contact.ordinal = pair.contact == kNone ? 0 : contacts_[pair.contact].ordinal + 1;
  change.contact.next = std::exchange(pair.contact, added.place.index);
  contacts_.Insert(added.place, change.contact, change.row);
  ListContact(partition, added.place.index, change);
}

void ContactCommitter::ListContact(int partition, int index, const ContactChange& change) {
  if (change.is_candidate) contacts_.impact_candidates[partition].push_back(index);
  if (change.contact.depenetrating != 0) depenetrating_[partition].push_back(index);
}

void ContactCommitter::Collect(PendingChanges& pending) {
  for (const int body : pending.updates_every_substep) bodies_.activity[body].updates_every_substep = 1;
  pending.updates_every_substep.clear();
  AppendAndClear(contacts_.depenetrating, pending.depenetrating);
  AppendAndClear(pairs_to_wake_, pending.pairs_to_wake);
  AppendAndClear(journal_.new_probes, pending.probes);
  if (pending.changes.empty()) return;
  ClearAndTrim(pending.changes);
  pending.rows.Clear();
  pending.new_contacts = 0;
}

void ContactCommitter::Wake() {
  std::ranges::sort(pairs_to_wake_, {},
                    [this](int index) { return std::pair(pairs_.pair(index).a, pairs_.pair(index).b); });
  const auto moves = [this](int body) {
    return bodies_.Moves(body) || (bodies_.IsConveyor(body) && !bodies_.IsActive(body));
  };
  for (const int index : pairs_to_wake_) {
    const Pair& pair = pairs_.pair(index);
    if (moves(pair.a) || moves(pair.b)) awake_set_.Join(pair.a, pair.b);
  }
  pairs_to_wake_.clear();
}

}  // namespace tumble
