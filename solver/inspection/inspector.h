#pragma once

#include <span>

#include "solver/dynamics/world.h"
#include "solver/inspection/conflict_monitor.h"
#include "solver/inspection/energy_curve.h"
#include "solver/inspection/energy_monitor.h"
#include "solver/inspection/fall_monitor.h"
#include "solver/inspection/overlap_monitor.h"

namespace tumble {

// Examines each frame and builds the Report. It never affects the motion, and what it finds does not depend on the
// number of threads.
class Inspector {
 public:
  // Construct it at the first frame, once the first contacts have been found.
  Inspector(World& world, std::span<const KeyedBody> keyed, bool ground_stops_falls)
      : overlaps_(world.context, world.bodies, world.pairs, world.contacts, world.joints, world.clusters, keyed),
        falls_(world.context.settings, world.bodies, world.joints, keyed, ground_stops_falls),
        energy_(world.context, world.bodies, world.contacts, world.joints, world.clusters, world.journal, keyed),
        conflicts_(world.bodies, world.joints) {
    overlaps_.Update(0, true);
    curve_.Add(0, energy_.kinetic_energy());
  }

  // `moved` has the members of clusters in place of their carriers.
  void Inspect(int frame_index, std::span<const int> awake, std::span<const int> moved) {
    overlaps_.Update(frame_index, !awake.empty());
    falls_.Update(frame_index, moved);
    conflicts_.Update(frame_index);
    energy_.Update(frame_index, awake);
    curve_.Add(frame_index, energy_.kinetic_energy());
  }

  bool IsKineticEnergyRising() const { return energy_.IsKineticEnergyRising(); }

  // Fills in what the monitors find. Their frames are those that were solved, and count from 0.
  Report MakeReport() const {
    Report report;
    overlaps_.AddTo(report);
    falls_.AddTo(report);
    energy_.AddTo(report);
    curve_.AddTo(report);
    conflicts_.AddTo(report);
    return report;
  }

  template <class Archive>
  void Transfer(Archive& archive) {
    overlaps_.Transfer(archive);
    falls_.Transfer(archive);
    energy_.Transfer(archive);
    curve_.Transfer(archive);
    conflicts_.Transfer(archive);
  }

 private:
  OverlapMonitor overlaps_;
  FallMonitor falls_;
  EnergyMonitor energy_;
  ConflictMonitor conflicts_;
  EnergyCurve curve_;
};

}  // namespace tumble
