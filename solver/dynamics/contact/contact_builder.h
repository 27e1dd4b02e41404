#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "solver/collision/child_manifold.h"
#include "solver/dynamics/contact/contact_speeds.h"
#include "solver/dynamics/contact/row_arena.h"
#include "solver/dynamics/joint/joints.h"
#include "solver/dynamics/journal.h"
#include "solver/dynamics/kernels.h"

namespace tumble {

// Whether a pair's bodies were just placed or shifted. If so, their overlap becomes a penetration offset.
struct Depenetration {
  bool happened = false;
  Vec3 relative{};                           // b's shift minus a's, in metres.
  double slop = tuning::kDepenetrationSlop;  // Body thicknesses. A smaller overlap is left to the contact pass.
  bool crumbled = false;                     // Whether the overlap is to stay.
  bool escapes = false;                      // Whether the contact is one of BuildEscape().
};

// The contact that a new manifold replaces, if any.
struct OldContact {
  int index = kNone;
  bool loaded = false;  // Whether any of its points carries an impulse.
  RowView row;

  static OldContact Of(const ContactStore& contacts, int index) {
    if (index == kNone) return {};
    const RowView row = contacts.RowOf(index);
    return {index, row.IsLoaded(contacts[index].points), row};
  }
};

// A contact that begins, ends or changes its row class, and so cannot be rewritten in its slot.
struct ContactChange {
  int pair;
  int order;                  // Orders the changes to one pair.
  int old;                    // The contact that it replaces, or kNone.
  bool is_candidate = false;  // Whether it is an impact candidate.
  RowView row;                // In PendingChanges::rows.
  Contact contact;            // Has no points if it ends.
};

// The change that rebuilding a contact makes to the warm start of one of its bodies.
struct WarmStartChange {
  int body;
  int contact;
  Velocity change;
};

// Warm start changes, listed by the colour of their contact.
struct WarmStartChanges {
  std::uint64_t colours = 0;  // One bit for each list that is not empty.
  std::array<std::vector<WarmStartChange>, ContactStore::kOverflow + 1> of_colour;

  void Add(int colour, const WarmStartChange& change) {
    colours |= 1ULL << colour;
    of_colour[colour].push_back(change);
  }
};

// The changes that one ContactBuilder leaves for the ContactCommitter.
struct PendingChanges {
  std::vector<ContactChange> changes;
  RowArena rows;
  std::int64_t new_contacts = 0;                   // How many of `changes` are new contacts.
  std::vector<int> depenetrating;                  // Contacts to add to ContactStore::depenetrating.
  std::vector<int> pairs_to_wake;                  // Pairs with a contact that is new or frozen.
  std::vector<int> updates_every_substep;          // Bodies that need this flag of Activity set.
  std::vector<std::pair<int, int>> too_fast;       // The fine multiplier that a contact needs, and one of its bodies.
  std::vector<Probe> probes;                       // For Journal::new_probes.
  WarmStartChanges own_warm_starts;                // For this partition's bodies.
  std::vector<WarmStartChange> other_warm_starts;  // For other bodies, and for the shared colours.
};

// Runs the narrow phase for one partition's pairs, and turns the manifolds into contact rows. Box pairs and rows are
// queued until they fill a SIMD batch. Reads the bodies. Writes each pair's cached separation, and rewrites a contact
// in place if it keeps its slot. Every other change waits in pending(), so that builders can run in parallel.
class alignas(128) ContactBuilder {
 public:
  ContactBuilder(const StepSettings& settings, const Bodies& bodies, std::span<const Surface> surfaces,
                 BroadPhase& pairs, ContactStore& contacts, const Joints& joints, int partition)
      : settings_(settings),
        bodies_(bodies),
        surfaces_(surfaces),
        pairs_(pairs),
        contacts_(contacts),
        joints_(joints),
        partition_(partition) {}

  // Begins, rebuilds or ends the pair's contacts. It may add to `depenetration`.
  void Build(int pair, Depenetration& depenetration);
  void EndContacts(int pair);
  void Flush();  // Finishes the queued work. Call before reading pending().
  PendingChanges& pending() { return pending_; }

 private:
  static constexpr int kBatch = 8;

  // What is kept about a pair of planes, boxes or spheres while its CollisionQuery is in progress.
  struct PairTest {
    int pair;
    Depenetration depenetration;
    double rotation_travel;  // How far rotation may move the two surfaces before the next update, in metres.
    OldContact old;
    Vec3 centre_b;  // From b's centre of mass to the centre of its collider.
    std::array<CachedPoint, kMaxContactPoints> cached_points;
  };

  // Where a RowRequest's result goes. The first three fields are as in ContactChange.
  struct RowTarget {
    int pair;
    int order;
    int old;
    int change;  // In PendingChanges::changes, or kNone if the contact stays in place.
  };

  struct RowQueue {
    int count = 0;
    std::array<RowRequest, kBatch> requests;
    std::array<RowTarget, kBatch> targets;
  };

  // From a pair to its manifolds.
  void PrepareTest(const Pair& pair, PairTest& test, CollisionQuery& query) const;
  void FlushBoxes();
  void FinishTest(const PairTest& test, CollisionQuery& query, Manifold& manifold);
  bool HasPassedMiddle(const Pair& pair, const RowView& row, const Manifold& manifold, double size) const;
  void BuildCompound(int pair_index, Depenetration depenetration);
  bool BuildEscape(const CompoundQuery& query, const Depenetration& depenetration);
  void CacheSeparation(const CollisionQuery& query, Vec3 axis, double separation, Pair& pair) const;

  // From a manifold to a contact.
  void QueueRow(int pair, int order, const OldContact& old, const Manifold& manifold, const ContactFeatures& features,
                const Depenetration& depenetration);
  void CheckMotion(const Pair& pair, const Manifold& manifold, const ContactFeatures& features,
                   const ContactMotion& motion);
  double SetSurfaceVelocity(Pair& pair, const Manifold& manifold, const ContactFeatures& features,
                            RowRequest& request) const;
  void UpdateIfPivoting(int index, const OldContact& old, const Manifold& manifold, const ContactFeatures& features);
  int NearMissBody(const Pair& pair, const Manifold& manifold) const;
  Contact NewContact(const Pair& pair) const;
  Contact& ContactToEdit(RowTarget& target, int points);
  void SetParameters(const Manifold& manifold, const ContactFeatures& features, const Depenetration& depenetration,
                     Contact& contact, RowRequest& request) const;
  void FlushRows(int row_class, RowQueue& queue);
  void FinishRow(const RowRequest& request, const RowTarget& target);
  void RecordWarmStart(int body, int contact, const Velocity& change);

  const StepSettings& settings_;
  const Bodies& bodies_;
  std::span<const Surface> surfaces_;
  BroadPhase& pairs_;
  ContactStore& contacts_;
  const Joints& joints_;
  int partition_;
  const BuildRows build_rows_ = ChooseRowKernel();
  std::array<std::array<RowQueue, 2>, kClassPoints.size()> queues_;  // By row class, then by having an old row.
  PendingChanges pending_;
  int boxes_ = 0;  // How many box pairs wait in `tests_` and `queries_`.
  std::array<PairTest, kBatch> tests_;
  std::array<CollisionQuery, kBatch> queries_;
  std::array<Manifold, kBatch> manifolds_;
  std::vector<OldContact> old_;  // This and the next three are scratch space for BuildCompound().
  std::vector<std::array<int, 2>> joined_;
  std::vector<CachedContact> cached_contacts_;
  std::vector<MergedManifold> merged_manifolds_;
};

}  // namespace tumble
