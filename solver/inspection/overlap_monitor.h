#pragma once

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/step_context.h"
#include "solver/dynamics/weld/clusters.h"
#include "tumble/report.h"

namespace tumble {

// Tracks the deepest overlap in any frame so far. It only reads the contacts, and runs no collision tests of its own.
class OverlapMonitor {
 public:
  OverlapMonitor(const StepContext& context, const Bodies& bodies, const BroadPhase& pairs,
                 const ContactStore& contacts, const Clusters& clusters)
      : context_(context), bodies_(bodies), pairs_(pairs), contacts_(contacts), clusters_(clusters) {}

  // Call at the first frame, and after each later one in which a body is awake.
  void Update(int frame_index);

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

  void MeasureGroup(const ContactGroup& group, Overlap& deepest) const;
  Overlap MeasurePartition(int partition, bool include_frozen) const;

  const StepContext& context_;
  const Bodies& bodies_;
  const BroadPhase& pairs_;
  const ContactStore& contacts_;
  const Clusters& clusters_;
  Overlap deepest_;
  int frame_ = 0;
};

}  // namespace tumble
