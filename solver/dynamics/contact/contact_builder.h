#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "solver/collision/child_manifold.h"
#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/kernels.h"
#include "solver/dynamics/step_context.h"

namespace tumble {

// How bodies were just moved out of an overlap. Whatever overlap that caused is forgiven.
struct Depenetration {
  bool happened = false;
  Vec3 relative{};                           // b's shift less a's.
  double slop = tuning::kDepenetrationSlop;  // Sizes. Less overlap is left to the contact, which takes it up slowly.
};

// A contact that is about to be replaced, or none.
struct OldContact {
  int index = kNone;
  bool loaded = false;
  RowView row;

  static OldContact Of(const ContactStore& contacts, int index) {
    if (index == kNone) return {};
    const RowView row = contacts.RowOf(index);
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
struct WarmStartChange {
  int body;
  int contact;
  Velocity change;
};

// Changes of the carried velocities, by the contacts' colours. Added in that order, they round alike in any zones.
struct WarmStartChanges {
  std::uint64_t colours = 0;
  std::array<std::vector<WarmStartChange>, ContactStore::kOverflow + 1> of_colour;

  void Clear() {
    for (; colours != 0; colours &= colours - 1) of_colour[std::countr_zero(colours)].clear();
  }
};

// What one zone's looks leave to be done.
struct PendingChanges {
  std::vector<ContactChange> changes;
  std::int64_t begun = 0;                      // How many of them are new contacts.
  std::vector<ContactChange*> shared_changes;  // Those that the zone cannot make by itself.
  std::vector<int> depenetrating;              // Contacts that were rewritten in place.
  std::vector<int> touching;                   // Pairs with a contact that is new or frozen.
  std::vector<int> updates_every_substep;
  WarmStartChanges kept;              // For the zone's own bodies.
  alignas(64) WarmStartChanges sent;  // For the others', and the overflow colour.
};

// Collides one zone's pairs, notes their separating axes, and has their contacts written. Boxes wait for a full batch.
class alignas(128) ContactBuilder {
 public:
  ContactBuilder(const StepSettings& settings, const Bodies& bodies, std::span<const Surface> surfaces,
                 BroadPhase& pairs, ContactStore& contacts, int partition)
      : settings_(settings),
        bodies_(bodies),
        surfaces_(surfaces),
        pairs_(pairs),
        contacts_(contacts),
        partition_(partition) {}

  void Build(int pair, const Depenetration& depenetration);

  // Ends the pair's contacts.
  void End(int pair);

  // Finishes all of the above, but for the leftovers.
  void Flush();

  PendingChanges& pending() { return pending_; }

 private:
  static constexpr int kBatch = 8;

  // A pair of planes, boxes and spheres, whose encounter is in the colliders' frames.
  struct Test {
    int pair;
    Depenetration depenetration;
    double rotation_travel;
    OldContact old;
    Vec3 centre_b;  // Of b's collider, from its centre of mass.
    std::array<CachedPoint, kMaxContactPoints> cached_points;
  };

  struct Target {
    int pair;
    int rank;
    int old;
    int change;  // In PendingChanges::changes, or kNone if the contact stays in place.
  };

  struct Queue {
    int count = 0;
    std::array<RowRequest, kBatch> requests;
    std::array<Target, kBatch> targets;
  };

  // From a pair to its manifolds.
  void Prepare(const Pair& pair, Test& test, CollisionQuery& query) const;
  void FlushBoxes();
  void Conclude(const Test& test, CollisionQuery& query, Manifold& manifold);
  bool HasCrossed(const Pair& pair, const RowView& row, const Manifold& manifold, double size) const;
  void BuildCompound(int pair_index, const Depenetration& depenetration);
  void NoteTest(const CollisionQuery& query, Vec3 axis, double separation, Pair& pair) const;

  // From a manifold to a contact. Write() gives a pair a contact in place of `old`, or ends `old` if the manifold has
  // no points. `rank` orders the changes to one pair.
  void Write(int pair, int rank, const OldContact& old, const Manifold& manifold, const ContactFeatures& features,
             const Depenetration& depenetration);
  int NearMissBody(const Pair& pair, const Manifold& manifold) const;
  Contact Begin(const Pair& pair) const;
  Contact& Retarget(Target& target, int points);
  void SetTerms(const Manifold& manifold, const ContactFeatures& features, const Depenetration& depenetration,
                Contact& contact, RowRequest& request) const;
  void FlushRows(int row_class, Queue& queue);
  void Finish(const RowRequest& request, const Target& target);
  void NoteWarmStart(int body, int contact, const Velocity& change);

  const StepSettings& settings_;
  const Bodies& bodies_;
  std::span<const Surface> surfaces_;
  BroadPhase& pairs_;
  ContactStore& contacts_;
  int partition_;
  const BuildRows build_ = ChooseRowKernel();
  std::array<std::array<Queue, 2>, kClassPoints.size()> queues_;  // By class, then by whether they have an old row.
  PendingChanges pending_;
  int boxes_ = 0;
  std::array<Test, kBatch> tests_;
  std::array<CollisionQuery, kBatch> queries_;
  std::array<Manifold, kBatch> manifolds_;
  std::vector<OldContact> old_;
  std::vector<CachedContact> cached_contacts_;  // Of `old_`.
  std::vector<MergedManifold> merged_manifolds_;
};

}  // namespace tumble
