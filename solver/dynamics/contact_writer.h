#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "solver/collision/touch.h"
#include "solver/dynamics/world.h"

namespace tumble {

// How bodies were just moved out of an overlap. Whatever overlap that caused is forgiven.
struct Shove {
  bool happened = false;
  Vec3 relative{};                             // b's shift less a's.
  double least_parted = tuning::kPartedDepth;  // Sizes. Less overlap is left to the contact, which takes it up slowly.
};

// A contact that is about to be replaced, or none.
struct OldContact {
  int index = kNone;
  bool loaded = false;
  RowPlace row;

  static OldContact Of(const ContactStore& contacts, int index) {
    if (index == kNone) return {};
    const RowPlace row = contacts.RowOf(index);
    return {index, row.IsLoaded(contacts[index].points), row};
  }
};

// A contact that begins, ends or changes its class.
struct ContactChange {
  ContactChange(int of_pair, int its_rank, int replaced, const Contact& changed)
      : pair(of_pair), rank(its_rank), old(replaced), contact(changed) {}

  int pair;
  int rank;  // Among the pair's changes.
  int old;   // The contact that it replaces, or kNone.
  bool closing = false;
  Contact contact;  // Has no points if it ends.
  ContactRow row;
};

// What a rebuilt contact adds to the velocity that a body carries.
struct CarryChange {
  int body;
  int contact;
  Velocity change;
};

// Changes of the carried velocities, by the contacts' colours. Added in that order, they round alike in any zones.
struct CarryChanges {
  std::uint64_t colours = 0;
  std::array<std::vector<CarryChange>, ContactStore::kOverflow + 1> of_colour;

  void Clear() {
    for (; colours != 0; colours &= colours - 1) of_colour[std::countr_zero(colours)].clear();
  }
};

// What one zone's looks leave to be done.
struct Leftovers {
  std::vector<ContactChange> changes;
  std::int64_t begun = 0;                      // How many of them are new contacts.
  std::vector<ContactChange*> shared_changes;  // Those that the zone cannot make by itself.
  std::vector<int> parting;                    // Contacts that were rewritten in place.
  std::vector<int> touching;                   // Pairs with a contact that is new or frozen.
  std::vector<int> wary;
  CarryChanges kept;              // For the zone's own bodies.
  alignas(64) CarryChanges sent;  // For the others', and the overflow colour.
};

// Turns manifolds into contacts, a batch at a time. It rewrites those that keep their slot, so each zone may run one.
class ContactWriter {
 public:
  ContactWriter(World& world, int zone);

  // Gives a pair a contact in place of `old`. A manifold with no points ends that one. `rank` tells
  // a pair's contacts apart.
  void Write(int pair, int rank, const OldContact& old, const Manifold& manifold, const Meeting& meeting,
             const Shove& shove);

  // Finishes the last batches.
  void Flush();

  Leftovers& leftovers() { return leftovers_; }

 private:
  static constexpr int kBatch = 8;

  struct Target {
    int pair;
    int rank;
    int old;
    int change;  // In Leftovers::changes, or kNone if the contact stays in place.
  };

  struct Queue {
    int count = 0;
    std::array<RowDraft, kBatch> drafts;
    std::array<Target, kBatch> targets;
  };

  int PasserBy(const Pair& pair, const Manifold& manifold) const;
  Contact Begin(const Pair& pair) const;
  Contact& Retarget(Target& target, int points);
  void SetTerms(const Manifold& manifold, const Meeting& meeting, const Shove& shove, Contact& contact,
                RowDraft& draft) const;
  void Flush(int row_class, Queue& queue);
  void Finish(const RowDraft& draft, const Target& target);
  void NoteCarry(int body, int contact, const Velocity& change);

  World& world_;
  int zone_;
  const BuildRows build_ = ChooseRowKernel();
  std::array<std::array<Queue, 2>, kClassPoints.size()> queues_;  // By class, and whether they inherit.
  Leftovers leftovers_;
};

}  // namespace tumble
