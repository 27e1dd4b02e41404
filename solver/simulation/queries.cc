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
  if (rest.settled) rest.settled_frame = FirstFrameFrom(latest);
  return rest;
}

// A body is also slow as it starts to move and at the end of a swing, so ending early waits as long as freezing does.
bool Simulation::Impl::Done() const {
  if (FrameIndex() + 1 >= FrameCount(settings_)) return true;
  if (!settings_.until_settled || inspector_->IsKineticEnergyRising()) return false;
  double latest = last_event_;
  ForEachSettledSince([&](int, double since) { latest = std::max(latest, since); });
  for (const int body : active_)
    latest = std::max(latest, static_cast<double>(world_->journal.kept_awake_at[world_->clusters.CarrierOf(body)]));
  const double settled_frames = (static_cast<double>(world_->context.steps) - latest) / settings_.substeps;
  return settled_frames >= settings_.freeze.frames && HoldElapsedSince(latest);
}

std::vector<BodyVelocity> Simulation::Impl::Velocities() {
  const Bodies& bodies = world_->bodies;
  std::vector<BodyVelocity> velocities(matrices_.size());
  const auto set = [&](int body, const Velocity& velocity) {
    const Vec3 arm = Origin(matrices_[body]) - bodies.state[body].displacement.position;
    velocities[body] = {AsVector(velocity.linear + Cross(velocity.angular, arm)), AsVector(velocity.angular)};
  };
  for (const int body : stepper_.Moved()) {
    const int carrier = world_->clusters.CarrierOf(body);
    if (!bodies.IsAwake(carrier)) continue;
    const auto [linear, angular] = bodies.CurrentVelocity(carrier);
    set(body, {linear + Cross(angular, bodies.Offset(carrier, body)), angular});
  }

  // There is no motion before the first frame, so there the keys are measured just after it.
  const double time = FrameTime(settings_, FrameIndex()) + (FrameIndex() == 0 ? 2 * kTimeTolerance : 0);
  for (const KeyedBody& keyed : stepper_.Keyed()) {
    if (bodies.IsSimulated(keyed.body)) continue;
    const KeyTrack::Rate rate = keyed.track.RateBefore(time);
    velocities[keyed.body] = {AsVector(rate.linear), AsVector(rate.angular)};
  }
  if (FrameIndex() == 0) {  // A body that is released at the first frame stays keyed until the first substep begins.
    for (const Release& release : world_->context.Due(world_->bodies.releases)) {
      const KeyedBody& keyed = FindKeyed(stepper_.Keyed(), release.body);
      if (release.at == 0) set(release.body, keyed.last_velocity);
    }
  }
  rigs_.ComputeVelocities(FrameIndex(), velocities);
  return velocities;
}

Report Simulation::Impl::MakeReport() {
  Report report = inspector_->MakeReport();
  for (const auto& [a, b, at] : world_->journal.passages)
    report.pass_throughs.push_back({a, world_->bodies.UnlessGround(b), FirstFrameFrom(static_cast<double>(at))});
  std::vector<BodyVelocity> bones;
  ForEachSettledSince([&](int index, double since) {
    if (HoldElapsedSince(since)) return;
    const bool is_bone = index >= world_->bodies.scene_count;
    if (is_bone && bones.empty()) bones = Velocities();
    const Velocity velocity = is_bone ? Velocity{ToVec3(bones[index].linear), ToVec3(bones[index].angular)}
                                      : world_->bodies.motion[index].velocity;
    const int frame = std::min(FirstFrameFrom(std::max(since - 1, 0.0)), settings_.first_frame + FrameIndex());
    const RestState rest = is_bone ? RestState() : world_->bodies.rest[world_->clusters.CarrierOf(index)];
    report.moving.push_back(
        {index, frame, Length(velocity.linear), Length(velocity.angular), rest.point_speed, rest.rest_speed});
  });
  std::ranges::stable_sort(report.moving, std::greater(), &Report::Mover::speed);
  return report;
}

}  // namespace tumble
