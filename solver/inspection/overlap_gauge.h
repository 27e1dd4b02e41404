#pragma once

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/contact/contact_store.h"
#include "solver/dynamics/step_context.h"
#include "tumble/report.h"

namespace tumble {

// Keeps the deepest overlap that any frame has shown, as the contacts have it.
class OverlapGauge {
 public:
  OverlapGauge(const StepContext& context, const Bodies& bodies, const BroadPhase& pairs, const ContactStore& contacts)
      : context_(context), bodies_(bodies), pairs_(pairs), contacts_(contacts) {}

  // Frozen contacts do not change, so only the first frame needs them.
  void Measure(int frame_index, bool frozen_too);

  void Describe(Report& report) const;

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(deepest_.depth, deepest_.a, deepest_.b, frame_);
  }

 private:
  struct Depth {
    double depth = 0;
    int a = kNone;
    int b = kNone;

    // Ties go by body, so that the zones have no say.
    void Deepen(const Depth& other);
  };

  void MeasureGroup(const ContactGroup& group, Depth& deepest) const;
  Depth MeasurePartition(int partition, bool frozen_too) const;

  const StepContext& context_;
  const Bodies& bodies_;
  const BroadPhase& pairs_;
  const ContactStore& contacts_;
  Depth deepest_;
  int frame_ = 0;
};

}  // namespace tumble
