#pragma once

#include "solver/dynamics/world.h"
#include "tumble/report.h"

namespace tumble {

// Keeps the deepest overlap that any frame has shown, as the contacts have it.
class OverlapGauge {
 public:
  explicit OverlapGauge(World& world) : world_(world) {}

  // Frozen contacts do not change, so only the first frame needs them.
  void Measure(int frame_index, bool frozen_too);

  void Describe(Report& report) const;

  template <class Archive>
  void Transfer(Archive& archive) {
    archive(deepest_.depth, deepest_.a, deepest_.b, frame_);
  }

 private:
  struct Reading {
    double depth = 0;
    int a = kNone;
    int b = kNone;

    // Ties go by body, so that the zones have no say.
    void Deepen(const Reading& other);
  };

  void MeasureGroup(const ContactGroup& group, Reading& deepest) const;
  Reading MeasureZone(int zone, bool frozen_too) const;

  World& world_;
  Reading deepest_;
  int frame_ = 0;
};

}  // namespace tumble
