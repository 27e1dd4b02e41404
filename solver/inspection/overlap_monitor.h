#pragma once

#include <span>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/body/keyed_bodies.h"
#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/step_context.h"
#include "solver/dynamics/weld/clusters.h"
#include "tumble/report.h"

namespace tumble {

// Tracks the deepest overlap in any frame so far. It reads the contacts, and tests keyed bodies against
// anchored ones, which have no contacts with each other.
class OverlapMonitor {
 public:
  OverlapMonitor(const StepContext& context, const Bodies& bodies, const BroadPhase& pairs,
                 const ContactStore& contacts, const Joints& joints, const Clusters& clusters,
                 std::span<const KeyedBody> keyed)
      : context_(context),
        bodies_(bodies),
        pairs_(pairs),
        contacts_(contacts),
        joints_(joints),
        clusters_(clusters),
        keyed_(keyed) {}

  // Call at the first frame, and after each later one.
  void Update(int frame_index, bool any_awake);

  void AddTo(Report& report) const;

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(deepest_.depth, deepest_.a, deepest_.b, frame_);
  }

 private:
  struct Overlap {
    double depth = 0;  // Metres.
    int a = kNone;
    int b = kNone;
    int contact = kNone;

    // The lower body indices win a tie, so that the result does not depend on the partitions.
    void KeepDeeper(const Overlap& other);
  };

  void Keep(const Overlap& overlap, int frame_index);
  Overlap MeasureKeyed() const;
  void MeasureGroup(const ContactGroup& group, Overlap& deepest) const;
  Overlap MeasurePartition(int partition, bool include_frozen) const;

  const StepContext& context_;
  const Bodies& bodies_;
  const BroadPhase& pairs_;
  const ContactStore& contacts_;
  const Joints& joints_;
  const Clusters& clusters_;
  std::span<const KeyedBody> keyed_;
  Overlap deepest_;
  int frame_ = 0;
};

}  // namespace tumble
