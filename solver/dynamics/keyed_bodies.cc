#include "solver/dynamics/keyed_bodies.h"

#include <algorithm>

namespace tumble {

bool KeyedBodies::HandOver(ContactUpdater& updater, Roster& roster, Impacts& impacts) {
  Bodies& bodies = world_.bodies;
  const auto now = static_cast<double>(world_.steps);
  const std::span<const Release> due = world_.Due(world_.releases);
  for (const Release& release : due) {
    const int body = release.body;
    updater.Detach(body);
    world_.Activate(release);
    roster.Reset(body);

    const KeyedBody& keyed = *std::ranges::lower_bound(keyed_, body, {}, &KeyedBody::body);
    const Progress& progress = bodies.progress[body];
    bodies.motion[body].velocity = bodies.coasting[body] = keyed.last_velocity;
    bodies.UpdatePace(body);
    impacts.Lead(body,
                 {keyed.last_pose.position - progress.displacement.position,
                  ToRotationVector(keyed.last_pose.orientation * Conjugate(progress.orientation))},
                 (release.at - now) * world_.settings.step);
    roster.KeepAwake(body);
    world_.journal.NoteDrive(body, world_.steps, Journal::kAnySpeed);
    updater.RequestShoved(body, {});  // Keys may have left it inside something.
  }
  return !due.empty();
}

std::span<const int> KeyedBodies::Aim(double time, ContactUpdater& updater) {
  Bodies& bodies = world_.bodies;
  const double step = world_.settings.step;
  moving_.clear();
  targets_.clear();
  for (const KeyedBody& keyed : keyed_) {
    const int body = keyed.body;
    const bool stays = bodies.progress[body].pace == 0 && keyed.track.HoldsThrough(time - 3 * step, time);
    if (stays || bodies.IsActive(body)) continue;
    const Pose target = PoseOf(keyed.fitting, keyed.track.At(time));
    const Progress& progress = bodies.progress[body];
    Velocity& velocity = bodies.motion[body].velocity;
    const auto moves = [&] { return LengthSquared(velocity.linear) + LengthSquared(velocity.angular) != 0; };
    const bool moved = moves();
    velocity = {(target.position - progress.displacement.position) / step,
                ToRotationVector(target.orientation * Conjugate(progress.orientation)) / step};
    bodies.UpdatePace(body);
    if (!moves()) continue;
    if (!moved) updater.Request(body);  // Wakes what rests on it.
    const double radius =
        std::max(bodies.mass[body].reach, bodies.traits[body].collider.half.x);  // A ball has no reach.
    world_.journal.NoteDrive(body, world_.steps, Length(velocity.linear) + Length(velocity.angular) * radius);
    moving_.push_back(body);
    targets_.push_back(target);
  }
  return moving_;
}

// The joint pass counts a hinge's whole turns, but only while it has an active body. Near enough is good enough here.
void KeyedBodies::CountTwist(int body) {
  Joints& joints = world_.joints;
  const Bodies& bodies = world_.bodies;
  for (const int joint : joints.of_body[body]) {
    const JointTraits& traits = joints.traits[joint];
    if (bodies.IsActive(joints.OtherBody(joint, body))) continue;
    const Vec3 axis = ToMatrix(bodies.progress[traits.b].orientation * joints.rows[joint].b.rotation)[0];
    const double turn = Dot(bodies.motion[body].velocity.angular, axis) * world_.settings.step;
    joints.states[joint].twist += body == traits.a ? turn : -turn;
  }
}

void KeyedBodies::Arrive() {
  Bodies& bodies = world_.bodies;
  const WorldSettings& settings = world_.settings;
  const double step = settings.step;
  for (std::size_t i = 0; i < moving_.size(); ++i) {
    const int body = moving_[i];
    Velocity& velocity = bodies.motion[body].velocity;
    Displacement& displacement = bodies.motion[body].displacement;
    Progress& progress = bodies.progress[body];
    displacement = {targets_[i].position, displacement.turn + velocity.angular * step};
    progress.displacement = displacement;
    progress.orientation = targets_[i].orientation;
    CountTwist(body);
    progress.travel += progress.pace * step;
    progress.swing += bodies.SwingSpeed(body) * step;
    if (Length(velocity.linear) > settings.settle_speed || Length(velocity.angular) > settings.settle_spin) {
      progress.settled_since = static_cast<double>(world_.steps + 2);
    }
  }
}

}  // namespace tumble
