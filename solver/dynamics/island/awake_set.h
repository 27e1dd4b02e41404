#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/joint/joints.h"
#include "solver/dynamics/journal.h"
#include "solver/dynamics/step_context.h"

namespace tumble {

// Knows which bodies are awake and at what level, and changes that for bodies and their contacts together.
// Active bodies that share a contact or a joint always have the same level, and are awake or frozen together.
class AwakeSet {
 public:
  AwakeSet(const StepContext& context, Bodies& bodies, ContactStore& contacts, const Joints& joints, Journal& journal)
      : context_(context), bodies_(bodies), contacts_(contacts), joints_(joints), journal_(journal) {
    Reset();
  }

  // All in order of index, and valid until the next call that changes something.
  std::span<const int> Awake();
  std::span<const int> AwakeIn(int partition) const {
    return partitions_[partition].awake;
  }  // These two follow a call of Awake().
  std::span<const int> AwakeAt(int partition, int multiplier) const {
    return partitions_[partition].multipliers[multiplier];
  }

  // 0 unless the body is awake.
  int MultiplierOf(int body) const { return multipliers_[body]; }

  // Wakes the islands of two bodies that touch or are joined, and gives both the finer level.
  void Join(int a, int b);

  // Starts an active body's count towards freezing again. Different bodies may be done at once.
  void KeepAwake(int body) {
    bodies_.state[body].still_since = static_cast<double>(context_.steps + 1);
    journal_.kept_awake_at[body] = context_.steps;
  }

  // The same, and wakes its island.
  void Wake(int body);

  // The same, in a directed scene. A dormant body feels no gravity before `at`, in substeps since the first frame.
  void WakeAt(int body, double at);

  // The bodies that woke since the last call. Valid until the next.
  std::span<const int> TakeWoken();

  // Call these for every body of an island.
  void SetMultiplier(int body, int multiplier);
  void Freeze(int body);

  // For when the activity of all bodies, or of one, was set from outside.
  void Reset();
  void Reset(int body);

  // For when their zones were.
  void NotePartitions() { listed_ = -1; }

  // Grows whenever who is awake, or at what level, may have changed.
  std::int64_t changes() const { return changes_; }

 private:
  struct Lists {
    std::vector<int> awake;
    std::array<std::vector<int>, tuning::kMaxMultiplier + 1> multipliers;
  };

  void Raise(int body, int multiplier);
  void MoveContact(int index, int multiplier, bool frozen);
  void Refresh();

  const StepContext& context_;
  Bodies& bodies_;
  ContactStore& contacts_;
  const Joints& joints_;
  Journal& journal_;
  std::int64_t changes_ = 0;
  std::int64_t listed_ = -1;  // As of which change `awake_` and `partitions_` hold.
  std::vector<std::uint8_t> multipliers_;
  std::vector<int> awake_;
  PerPartition<Lists> partitions_;
  std::vector<int> frontier_;
  std::vector<int> woken_;
  std::vector<int> taken_;
};

}  // namespace tumble
