// The implementation of Simulation. advance.cc creates and steps it, queries.cc reads its current frame, and
// checkpoint.cc saves and restores it.
#pragma once

#include <cmath>
#include <map>
#include <memory>

#include "solver/inspection/inspector.h"
#include "solver/simulation/rigs.h"
#include "solver/simulation/setup.h"
#include "tumble/simulation.h"

namespace tumble {

// For each sample at which EncodeHistory() has something new, a hash of all that it has up to there.
std::map<int, std::uint64_t> HashHistory(const Scene& scene);

// Owns the world and everything that steps or inspects it, and converts the solver's state to the user's matrices.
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
  const std::vector<std::string>& ids() const { return ids_; }
  std::span<const Matrix> matrices() const { return matrices_; }
  std::span<const Break> breaks() const { return breaks_; }
  std::span<const ImpactEvent> impacts() const { return impacts_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  // The number of the first frame at or after a time, which is given in substeps since the first frame.
  int FirstFrameFrom(double steps) const {
    return settings_.first_frame + static_cast<int>(std::ceil(steps / settings_.substeps));
  }

  double TimeAt(double steps) const { return settings_.from_time + steps / settings_.substeps / settings_.fps; }

  // Updates the matrices of keyed bodies and bones, and the list of breaks, to the current frame.
  void FinishFrame();
  std::uint64_t HistoryAt(int sample) const { return std::prev(history_.upper_bound(sample))->second; }
  Fault FindDivergence();
  Fault InSceneTerms(Fault fault) const;  // Names a member in place of its carrier.
  void UpdateActiveMatrix(int body);
  void CollectImpacts();
  Status ToStatus(const Fault& fault, int frame_index) const;

  template <class Archive>
  void Transfer(Archive& archive);

  // Calls visit(output index, since) for each active body and each bone that is not rigid. It has been under the settle
  // thresholds from the time `since`, in substeps after the first frame.
  template <class Visit>
  void ForEachSettledSince(const Visit& visit) const;

  // Whether Settle::hold seconds have passed since a time in substeps.
  bool HoldElapsedSince(double steps) const;

  Settings settings_;
  std::map<int, std::uint64_t> history_;  // See HashHistory().
  double last_event_;                     // In substeps since the first frame. See LastEventTime().
  std::vector<std::string> ids_;          // OutputIds().
  std::vector<int> active_;               // The bodies of Kind::kActive, including those not yet released.
  std::vector<InitialPlacement> initial_;
  std::vector<Matrix> matrices_;
  std::vector<std::string> warnings_;
  std::unique_ptr<World> world_;
  Stepper stepper_;
  Rigs rigs_;
  std::unique_ptr<Inspector> inspector_;  // Created once the first contacts are known.
  std::vector<Break> breaks_;
  std::vector<ImpactEvent> impacts_;
  Status failure_;  // Once set, every later StepFrame() and Save() returns it.
};

}  // namespace tumble
