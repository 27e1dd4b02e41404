#pragma once

#include <span>

#include "solver/dynamics/world.h"
#include "solver/inspection/energy_curve.h"
#include "solver/inspection/energy_ledger.h"
#include "solver/inspection/fall_watch.h"
#include "solver/inspection/overlap_gauge.h"

namespace tumble {

// Looks at each frame for the report. It has no say in the motion, and the threads have none in what it finds.
class Inspector {
 public:
  // Once the first contacts are found.
  Inspector(World& world, std::span<const KeyedBody> keyed, int first_frame, bool ground_holds)
      : first_frame_(first_frame),
        overlaps_(world.context, world.bodies, world.pairs, world.contacts),
        falls_(world.context.settings, world.bodies, world.joints, keyed, ground_holds),
        ledger_(world.context, world.bodies, world.contacts, world.joints, world.journal, keyed) {
    overlaps_.Measure(0, true);
    curve_.Add(0, ledger_.kinetic_energy());
  }

  void Inspect(int frame_index, std::span<const int> awake) {
    if (!awake.empty()) overlaps_.Measure(frame_index, false);
    falls_.Look(frame_index, awake);
    ledger_.Audit(frame_index, awake);
    curve_.Add(frame_index, ledger_.kinetic_energy());
  }

  // Whether the last frame raised the kinetic energy.
  bool IsGatheringSpeed() const { return ledger_.IsGatheringSpeed(); }

  // All but who moves.
  Report Describe() const {
    Report report;
    overlaps_.Describe(report);
    falls_.Describe(report);
    ledger_.Describe(report);
    curve_.Describe(report);
    // They count frames from 0, so that a checkpoint suits any first_frame.
    if (report.deepest_overlap) report.deepest_overlap->frame += first_frame_;
    for (Report::Fall& fall : report.fallen) fall.frame += first_frame_;
    for (Report::EnergyGain& gain : report.energy_gains) gain.frame += first_frame_;
    return report;
  }

  template <class Archive>
  void Transfer(Archive& archive) {
    overlaps_.Transfer(archive);
    falls_.Transfer(archive);
    ledger_.Transfer(archive);
    curve_.Transfer(archive);
  }

 private:
  int first_frame_;
  OverlapGauge overlaps_;
  FallWatch falls_;
  EnergyLedger ledger_;
  EnergyCurve curve_;
};

}  // namespace tumble
