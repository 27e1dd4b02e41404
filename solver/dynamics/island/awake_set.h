#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/joint/joints.h"
#include "solver/dynamics/journal.h"

namespace tumble {

// Wakes and freezes bodies, and sets their substep multipliers. It keeps this invariant: active bodies that share a
// contact or a joint are all frozen, or all awake with one multiplier, and their contacts are too.
//
// Owns the lists of awake bodies. Reads the joints. Writes the bodies' Activity and the journal. When a multiplier
// changes, it rescales the warm starts and the contacts' impulses, so that the forces stay the same.
class AwakeSet {
 public:
  AwakeSet(const StepContext& context, Bodies& bodies, ContactStore& contacts, const Joints& joints, Journal& journal)
      : context_(context), bodies_(bodies), contacts_(contacts), joints_(joints), journal_(journal) {
    Reset();
  }

  // The awake bodies, in order. The list is rebuilt on demand, and is valid until the awake set changes.
  std::span<const int> Awake();

  // Parts of that list, as of the last call of Awake(). AwakeAt() leaves out the bodies in mechanisms.
  std::span<const int> AwakeIn(int partition) const { return partitions_[partition].awake; }
  std::span<const int> AwakeAt(int partition, int multiplier) const {
    TUMBLE_ASSERT(listed_ == changes_);
    return partitions_[partition].by_multiplier[RankOf(multiplier)];
  }
  std::span<const int> AwakeAtRate(int partition, int rate) const {
    TUMBLE_ASSERT(listed_ == changes_);
    return partitions_[partition].by_rate[std::countr_zero(static_cast<unsigned>(rate))];
  }

  // The rates of the awake bodies, ORed together.
  unsigned Rates() {
    Awake();
    return rates_;
  }

  // Calls work(bodies) with the awake bodies of each partition that have this rate, on that partition's thread.
  template <class Work>
  void ForEachPartitionAt(int rate, const Work& work) {
    Awake();
    std::size_t count = 0;
    for (int partition = 0; partition < context_.partitions; ++partition) count += AwakeAtRate(partition, rate).size();
    context_.ForEachPartition(count, [&](int partition) { work(AwakeAtRate(partition, rate)); });
  }

  // Calls work(bodies) with the awake bodies of each partition, on that partition's thread.
  template <class Work>
  void ForEachPartition(const Work& work) {
    context_.ForEachPartition(Awake().size(), [&](int partition) { work(AwakeIn(partition)); });
  }

  // The body's substep multiplier, or 0 unless it is awake.
  int MultiplierOf(int body) const { return multipliers_[body]; }

  // Wakes the islands of two bodies that touch or are joined, and gives both the higher of their multipliers.
  void Join(int a, int b) { Raise({a, b}, std::max(bodies_.activity[a].multiplier, bodies_.activity[b].multiplier)); }

  // Wakes the islands of these bodies, and gives them at least this multiplier.
  void Raise(std::initializer_list<int> bodies, int multiplier);

  // Restarts an active body's countdown to freezing. Calls for different bodies may run in parallel.
  void KeepAwake(int body) {
    TUMBLE_ASSERT(bodies_.IsActive(body));
    bodies_.state[body].still_since = static_cast<double>(context_.steps + 1);
    journal_.kept_awake_at[body] = context_.steps;
  }

  // Wakes an active body's island, and calls KeepAwake().
  void Wake(int body);

  // Like Wake(). If the body has never woken, it feels no gravity before `at`, in substeps since the first frame.
  void WakeAt(int body, double at);

  // The bodies that have woken since the last call. Valid until the next call.
  std::span<const int> TakeWoken();

  // A body whose rate Raise() has increased. Those of one island have the same `group`, and are listed together.
  struct Promotion {
    int body;
    int old_rate;
    std::int64_t group;
  };
  std::vector<Promotion> TakePromotions() { return std::exchange(promotions_, {}); }

  // The bodies with a rate in this range that are awake for the first time, in order. Sets their Activity::has_started.
  std::vector<int> TakeStarting(int min_rate, int max_rate);

  // Wakes an active body, and lists it as starting again.
  void Restart(int body) {
    Wake(body);
    bodies_.activity[body].has_started = 0;
    starting_.push_back(body);
  }

  // To keep the invariant, call these for every body of an island, and then MoveContacts(). Calls for the bodies of
  // different partitions may run in parallel.
  void SetMultiplier(int body, int multiplier);
  void Freeze(int body);
  void MoveContacts();

  // Call after the Activity or the role of all bodies, or of one, was changed from outside.
  void Reset();
  void Reset(int body);

  // Call after bodies have changed partition, or entered or left a mechanism.
  void InvalidateLists() {
    listed_ = -1;
    has_same_bodies_ = false;
  }

  // A counter that grows whenever a body wakes, freezes or changes its multiplier.
  std::int64_t changes() const { return changes_; }

 private:
  struct BodyLists {
    std::vector<int> awake;
    std::array<std::vector<int>, kMultipliers.size()> by_multiplier;
    std::array<std::vector<int>, std::bit_width(unsigned{kMaxRate})> by_rate;
    bool is_sorted = false;      // Whether the last two are up to date.
    bool has_frozen = false;     // Whether one of `changed` has.
    std::vector<int> changed;    // The bodies that wait for MoveContacts().
    std::vector<int> in_shared;  // Their contacts in the shared colours, which it moves on one thread.
  };

  void WakeAndRaise(int body, int multiplier);
  void ListAwake();
  void SortByMultiplier(BodyLists& lists) const;
  void MoveContactsOf(BodyLists& lists);
  void MoveContact(int index);

  const StepContext& context_;
  Bodies& bodies_;
  ContactStore& contacts_;
  const Joints& joints_;
  Journal& journal_;
  std::int64_t changes_ = 0;
  std::int64_t listed_ = -1;      // The value of `changes_` when `awake_` and `partitions_` were filled.
  bool has_same_bodies_ = false;  // Whether no more than multipliers have changed since.
  unsigned rates_ = 0;
  std::vector<std::int16_t> multipliers_;  // MultiplierOf() each body.
  std::vector<int> awake_;
  PerPartition<BodyLists> partitions_;
  std::vector<int> frontier_;  // The stack of the flood fill in Raise().
  std::vector<Promotion> promotions_;
  std::int64_t raises_ = 0;
  std::vector<int> woken_;
  std::vector<int> taken_;
  std::vector<int> starting_;
};

}  // namespace tumble
