// What is behind a Simulation. advance.cc steps it, and readings.cc answers questions about it.
#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "solver/dynamics/stepper.h"
#include "solver/inspection/inspector.h"
#include "solver/simulation/checkpoint.h"
#include "solver/simulation/rigs.h"
#include "solver/simulation/setup.h"
#include "tumble/simulation.h"

namespace tumble {

class Simulation::Impl {
 public:
  Impl(const Scene& scene, Setup setup);

  static Result<std::unique_ptr<Impl>> Create(const Scene& scene, const std::stop_token& stop);
  Status Restore(std::string_view checkpoint);
  Status StepFrame(const std::stop_token& stop);
  Result<std::string> Save();

  int FrameIndex() const { return static_cast<int>(world_->context.steps / settings_.substeps); }
  Rest CheckRest() const;
  bool Done() const;
  std::vector<BodyVelocity> Velocities();
  Report MakeReport();

  World& world() const { return *world_; }
  std::span<const Matrix> matrices() const { return matrices_; }
  std::span<const Break> breaks() const { return breaks_; }
  std::span<const ImpactEvent> impacts() const { return impacts_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  // The number of the first frame at or after so many substeps.
  int FirstFrameFrom(double steps) const {
    return settings_.first_frame + static_cast<int>(std::ceil(steps / settings_.substeps));
  }

  double TimeAt(double steps) const { return settings_.from_time + steps / settings_.substeps / settings_.fps; }
  SavedParts Saved() { return {*world_, rigs_, *inspector_}; }

  // Brings all but the active bodies up to the current frame.
  void FinishFrame();
  Fault FindDivergence();
  void PlaceActive(int body);
  void PlaceKeyed();
  void TakeImpacts();
  Status Describe(const Fault& fault, int frame_index) const;

  // Calls visit(index, the substeps since which it has been slow) for each active body and each bone that sways.
  template <class Visit>
  void ForEachSettledSince(const Visit& visit) const;
  bool HasHeldSince(double steps) const;

  Settings settings_;
  std::uint64_t scene_hash_;
  double last_event_;  // In substeps since the first frame. See LastEventTime().
  std::vector<std::string> ids_;
  std::vector<int> active_;  // Includes those not yet released.
  std::vector<Start> starts_;
  std::vector<Matrix> matrices_;
  std::vector<std::string> warnings_;
  std::unique_ptr<World> world_;
  Stepper stepper_;
  Rigs rigs_;
  std::unique_ptr<Inspector> inspector_;
  std::vector<Break> breaks_;
  std::vector<ImpactEvent> impacts_;
  Status failure_;
};

}  // namespace tumble
