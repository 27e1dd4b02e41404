// Queries of a simulation's current frame.
#include <algorithm>
#include <functional>

#include "solver/simulation/simulation_impl.h"

namespace tumble {

template <class Visit>
void Simulation::Impl::ForEachSettledSince(const Visit& visit) const {
  for (const int body : active_) visit(body, world_->bodies.state[body].settled_since);
  // The factor keeps rounding from moving a bone's time past a frame.
  rigs_.ForEachSettledSince([&](int bone, double seconds) { visit(bone, StepsIn(settings_, seconds) * (1 - 1e-12)); });
}

bool Simulation::Impl::HoldElapsedSince(double steps) const {
  return static_cast<double>(world_->context.steps) - steps >=
         settings_.settle.hold / world_->context.settings.step * (1 - 1e-12);
}

Rest Simulation::Impl::CheckRest() const {
  Rest rest;
  double latest = 0;
  ForEachSettledSince([&](int index, double since) {
    if (!HoldElapsedSince(since)) rest.unsettled.push_back(index);
    latest = std::max(latest, since);
  });
  rest.settled = rest.unsettled.empty();
  if (rest.settled) rest.settled_frame = FrameShowing(latest);
  return rest;
}

// A body is also slow as it starts to move and at the end of a swing, so ending early waits as long as freezing does.
bool Simulation::Impl::Done() const {
  if (sample_ + 1 >= SampleCount(settings_)) return true;
  if (!settings_.until_settled || sample_ % settings_.samples != 0 || inspector_->IsKineticEnergyRising()) return false;
  double latest = last_event_;
  ForEachSettledSince([&](int, double since) { latest = std::max(latest, since); });
  for (const int body : active_)
    latest = std::max(latest, static_cast<double>(world_->journal.kept_awake_at[world_->clusters.CarrierOf(body)]));
  const double settled_frames = (static_cast<double>(world_->context.steps) - latest) / settings_.substeps;
  return settled_frames >= settings_.freeze.frames && HoldElapsedSince(latest);
}

std::vector<BodyVelocity> Simulation::Impl::Velocities() {
  const Bodies& bodies = world_->bodies;
  const std::span<const Matrix> shown = matrices();
  std::vector<BodyVelocity> velocities(shown.size());
  if (!failure_.ok()) return velocities;
  const auto set = [&](int body, Vec3 centre, const Velocity& velocity) {
    velocities[body] = {AsVector(velocity.linear + Cross(velocity.angular, Origin(shown[body]) - centre)),
                        AsVector(velocity.angular)};
  };
  // There is no motion before the first frame, so there the keys are measured just after it.
  const double time = TimeAt(settings_, shown_steps_) + (shown_steps_ == 0 ? 2 * kTimeTolerance : 0);
  for (const KeyedBody& keyed : stepper_.Keyed()) {
    if (bodies.IsSimulated(keyed.body) && !IsInsideFrame()) continue;
    const KeyTrack::Rate rate = keyed.track.RateBefore(time);
    velocities[keyed.body] = {AsVector(rate.linear), AsVector(rate.angular)};
  }
  rigs_.ComputeVelocities(SecondsAt(shown_steps_), velocities);
  if (IsInsideFrame()) {
    const std::vector<FrameSampler::State> states = sampler_.StatesAt(shown_steps_);
    for (std::size_t i = 0; i < active_.size(); ++i) {
      if (states[i].is_simulated != 0) set(active_[i], states[i].pose.position, states[i].velocity);
    }
    return velocities;
  }

  for (const int body : stepper_.Moved()) {
    const int carrier = world_->clusters.CarrierOf(body);
    if (!bodies.IsAwake(carrier)) continue;
    const auto [linear, angular] = bodies.CurrentVelocity(carrier);
    set(body, bodies.state[body].displacement.position,
        {linear + Cross(angular, bodies.Offset(carrier, body)), angular});
  }
  if (shown_steps_ == 0) {  // A body that is released at the first frame stays keyed until the first substep begins.
    for (const Release& release : world_->context.Due(bodies.releases)) {
      if (release.at == 0) set(release.body, release.pose.position, release.velocity);
    }
  }
  return velocities;
}

// The Inspector counts the frames that were solved, from 0. This gives the report those of the output.
void Simulation::Impl::NumberFrames(Report& report) const {
  const auto number = [this](auto& finding) {
    finding.frame = FrameShowing(static_cast<double>(finding.frame) * settings_.substeps);
  };
  if (report.deepest_overlap) number(*report.deepest_overlap);
  std::ranges::for_each(report.fallen, number);
  std::ranges::for_each(report.energy_gains, number);
  std::ranges::for_each(report.joint_conflicts, number);
  if (settings_.retime.empty()) return;
  EnergyCurve curve;
  for (int frame = 0; frame <= sample_ / settings_.samples; ++frame) {
    const auto solved =
        static_cast<int>(std::round(SampleSteps(settings_, frame * settings_.samples) / settings_.substeps));
    curve.Add(frame, report.kinetic_energy[solved / report.frames_per_energy]);
  }
  curve.AddTo(report);
}

Report Simulation::Impl::MakeReport() {
  Report report = inspector_->MakeReport();
  NumberFrames(report);
  for (const auto& [a, b, at] : world_->journal.passages)
    report.pass_throughs.push_back({a, world_->bodies.UnlessGround(b), FrameShowing(static_cast<double>(at))});
  for (std::size_t i = 0; i < world_->targets.size(); ++i) {
    const TimedTarget& target = stepper_.Targets()[i];
    const TargetState& state = world_->targets[i];
    if (target.end <= shown_steps_)
      report.marks.push_back({target.body, FrameShowing(target.end), state.miss, state.angle, state.push, state.twist});
  }
  std::ranges::stable_sort(report.marks, {}, &Report::Mark::frame);
  std::vector<BodyVelocity> bones;
  ForEachSettledSince([&](int index, double since) {
    if (HoldElapsedSince(since)) return;
    const bool is_bone = index >= world_->bodies.scene_count;
    if (is_bone && bones.empty()) bones = Velocities();
    const Velocity velocity = is_bone ? Velocity{ToVec3(bones[index].linear), ToVec3(bones[index].angular)}
                                      : world_->bodies.motion[index].velocity;
    const int frame = FrameShowing(std::max(since - 1, 0.0));
    const RestState rest = is_bone ? RestState() : world_->bodies.rest[world_->clusters.CarrierOf(index)];
    report.moving.push_back(
        {index, frame, Length(velocity.linear), Length(velocity.angular), rest.point_speed, rest.rest_speed});
  });
  std::ranges::stable_sort(report.moving, std::greater(), &Report::Mover::speed);
  return report;
}

}  // namespace tumble
