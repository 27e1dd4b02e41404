#pragma once

#include <deque>
#include <vector>

#include "solver/dynamics/contact_builder.h"
#include "solver/dynamics/roster.h"
#include "solver/dynamics/world.h"

namespace tumble {

// A ContactBuilder for each zone, and the work that they leave: it is done in an order that no zone affects.
class ContactCrew {
 public:
  ContactCrew(World& world, Roster& roster) : world_(world), roster_(roster) {}

  // Call before the rest, whenever the number of zones may have grown.
  void Muster();

  ContactBuilder& In(int zone) { return builders_[zone]; }

  // Whether the zone alone has begun more contacts than the world may have.
  bool IsOverfull(int zone) {
    return world_.contacts.size() + In(zone).leftovers().begun > world_.settings.most_contacts;
  }

  // Once all builders are flushed: does what concerns one zone alone. The zones may do so at once.
  void CommitIn(int zone);

  // After that: begins, moves and ends contacts, and wakes what they touch.
  Fault Commit();

 private:
  void AddCarries(int zone);
  void AddOverflowCarries();
  Fault CheckRoom();
  void Apply(ContactChange& change);

  World& world_;
  Roster& roster_;
  std::deque<ContactBuilder> builders_;
  std::vector<ContactChange*> changes_;
  std::vector<CarryChange> overflow_;
  std::vector<int> touching_;
};

}  // namespace tumble
