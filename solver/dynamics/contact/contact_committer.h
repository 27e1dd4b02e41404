#pragma once

#include <array>
#include <deque>
#include <utility>
#include <vector>

#include "solver/dynamics/contact/contact_builder.h"
#include "solver/dynamics/island/awake_set.h"

namespace tumble {

// Carries out the changes that the ContactBuilders leave pending, with a result that does not depend on the partitions.
// Each change goes to the partition that owns its contact. Only the choice of the new contacts' colours is serial, with
// the few changes in the shared colours.
//
// Writes the contacts, the pairs' lists of them, the bodies' warm starts and the journal. Wakes what new contacts
// touch.
class ContactCommitter {
 public:
  ContactCommitter(const StepContext& context, Bodies& bodies, BroadPhase& pairs, ContactStore& contacts,
                   Journal& journal, AwakeSet& awake_set)
      : context_(context),
        bodies_(bodies),
        pairs_(pairs),
        contacts_(contacts),
        journal_(journal),
        awake_set_(awake_set) {}

  // Call once a partition's builder has been flushed. Partitions may do so in parallel.
  void Post(int partition, PendingChanges& pending);

  // `builders` has one for each partition. It leaves them only PendingChanges::too_fast. `items` estimates the work.
  Fault Commit(std::deque<ContactBuilder>& builders, std::size_t items);

 private:
  struct NewContact {
    std::array<int, 3> key;  // Its bodies a and b, and ContactChange::order.
    int owner;
    ContactChange* change;
    ContactStore::Place place{};
  };

  Fault CheckLimit(std::deque<ContactBuilder>& builders) const;
  void ApplyWarmStarts(int partition, WarmStartChanges& own);
  void ChangeOwned(int partition);
  void ChangeShared();
  void Change(int partition, ContactChange& change);
  void AddNew();
  void Insert(int partition, const NewContact& added);
  void ListContact(int partition, int index, const ContactChange& change);
  void Collect(PendingChanges& pending);
  void Wake();

  const StepContext& context_;
  Bodies& bodies_;
  BroadPhase& pairs_;
  ContactStore& contacts_;
  Journal& journal_;
  AwakeSet& awake_set_;
  Mailboxes<ContactChange*> changes_;
  Mailboxes<std::pair<int, WarmStartChange>> warm_starts_;  // Each with the colour of its contact.
  PartitionLists<ContactChange*> shared_changes_;           // This and the next are for the shared colours.
  PartitionLists<WarmStartChange> shared_warm_starts_;
  PartitionLists<NewContact> new_;
  std::vector<NewContact> all_new_;
  PartitionLists<std::array<int, 2>> ended_;  // For Journal::ended_contacts.
  PartitionLists<int> depenetrating_;         // For ContactStore::depenetrating.
  std::vector<int> pairs_to_wake_;
};

}  // namespace tumble
