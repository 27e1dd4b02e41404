// The implementation of Simulation. advance.cc creates and steps it, queries.cc reads its current frame, and
// checkpoint.cc saves and restores it.
#pragma once

#include <cmath>
#include <map>
#include <memory>

#include "solver/inspection/inspector.h"
#include "solver/scene/sample_clock.h"
#include "solver/simulation/frame_sampler.h"
#include "solver/simulation/rigs.h"
#include "solver/simulation/setup.h"
#include "tumble/simulation.h"

namespace tumble {

// For each sample at which EncodeHistory() has something new, a hash of all that it has up to there.
std::map<int, std::uint64_t> HashHistory(const Scene& scene);

// Owns the world and everything that steps or inspects it, and converts the solver's state to the user's matrices. The
// world is solved a whole frame at a time, so it is up to a frame ahead of the sample that is shown.
class Simulation::Impl {
 public:
  Impl(const Scene& scene, Setup setup);

  // Call one of the next two before anything else.
  static Result<std::unique_ptr<Impl>> Create(const Scene& scene, const std::stop_token& stop);
  Status Restore(std::string_view checkpoint);
  Status ShowSample(int sample, const std::stop_token& stop);
  Result<std::string> Save();

  int sample() const { return sample_; }
  Rest CheckRest() const;
  bool Done() const;
  std::vector<BodyVelocity> Velocities();
  Report MakeReport();

  World& world() const { return *world_; }
  const std::vector<std::string>& ids() const { return ids_; }
  std::span<const Matrix> matrices() const { return IsInsideFrame() ? inside_matrices_ : matrices_; }
  std::span<const Break> breaks() const { return breaks_; }
  std::span<const ImpactEvent> impacts() const { return impacts_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  int SolvedFrames() const { return static_cast<int>(world_->context.steps / settings_.substeps); }
  bool IsInsideFrame() const { return !inside_matrices_.empty(); }
  double SecondsAt(double steps) const { return steps / settings_.substeps / settings_.fps; }

  // The number of the first frame of the output, up to the current one, that shows a time in substeps or a later one.
  int FrameShowing(double steps) const { return FirstFrameFrom(settings_, std::min(steps, shown_steps_)); }

  Fault SolveFrame(const std::stop_token& stop);
  void UpdateMatrices();  // To the last frame that was solved.
  void PlaceKeyed(double steps, std::span<Matrix> matrices) const;
  void FinishSample();  // Updates the matrices and the list of breaks to the current sample.
  void NumberFrames(Report& report) const;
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
  bool has_new_frame_ = false;  // Whether `matrices_` are a frame behind the world.
  int sample_ = 0;
  double shown_steps_ = 0;               // Its time, in substeps since the first frame.
  std::vector<Matrix> matrices_;         // At the end of the last frame that was solved.
  std::vector<Matrix> inside_matrices_;  // At the sample, if that is earlier. Otherwise empty.
  std::vector<std::string> warnings_;
  std::unique_ptr<World> world_;
  Stepper stepper_;
  Rigs rigs_;
  FrameSampler sampler_{settings_, *world_, active_};
  std::unique_ptr<Inspector> inspector_;  // Created once the first contacts are known.
  std::vector<Break> breaks_;
  std::vector<ImpactEvent> impacts_;
  std::vector<ImpactRecord> later_impacts_;  // Those after the current sample.
  Status failure_;                           // Once set, every later StepFrame() and Save() returns it.
};

}  // namespace tumble
