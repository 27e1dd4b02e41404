#include "solver/dynamics/keyed_bodies.h"

namespace tumble {

std::span<const int> KeyedBodies::Aim(double time, ContactUpdater& updater) {
  Bodies& bodies = world_.bodies;
  const double step = world_.settings.step;
  moving_.clear();
  targets_.clear();
  for (const auto& [body, track, fitting] : keyed_) {
    const Pose target = PoseOf(fitting, track.At(time));
    const Progress& progress = bodies.progress[body];
    Velocity& velocity = bodies.motion[body].velocity;
    const auto moves = [&] { return LengthSquared(velocity.linear) + LengthSquared(velocity.angular) != 0; };
    const bool moved = moves();
    velocity = {(target.position - progress.displacement.position) / step,
                ToRotationVector(target.orientation * Conjugate(progress.orientation)) / step};
    bodies.UpdatePace(body);
    if (!moves()) continue;
    if (!moved) updater.Request(body);  // Wakes what rests on it.
    moving_.push_back(body);
    targets_.push_back(target);
  }
  return moving_;
}

void KeyedBodies::Arrive() {
  Bodies& bodies = world_.bodies;
  const double step = world_.settings.step;
  for (std::size_t i = 0; i < moving_.size(); ++i) {
    const int body = moving_[i];
    auto& [velocity, displacement] = bodies.motion[body];
    Progress& progress = bodies.progress[body];
    displacement = {targets_[i].position, displacement.turn + velocity.angular * step};
    progress.displacement = displacement;
    progress.orientation = targets_[i].orientation;
    progress.travel += progress.pace * step;
    progress.swing += bodies.SwingSpeed(body) * step;
  }
}

}  // namespace tumble
