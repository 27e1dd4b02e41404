#include "solver/dynamics/body/keyed_bodies.h"

#include "solver/dynamics/contact/contact_updater.h"
#include "solver/dynamics/impact/impact_solver.h"
#include "solver/dynamics/island/rest_tracker.h"

namespace tumble {

void KeyedBodies::ReturnToKeys(const Return& event, double time, ContactUpdater& updater, AwakeSet& awake_set) {
  const int body = event.body;
  TUMBLE_ASSERT(bodies_.IsActive(body));
  updater.Remove(body);
  bodies_.traits[body] = event.traits;
  bodies_.mass[body] = event.mass;
  pairs_.SetRole(body, Role::kKeyed);
  bodies_.activity[body] = {};
  awake_set.Reset(body);
  for (const int joint : joints_.of_body[body]) joints_.MarkChanged(joint);

  const KeyedBody& keyed = FindKeyed(keyed_, body);
  const Pose pose = PoseOf(keyed.fitting, keyed.track.At(time));
  BodyState& state = bodies_.state[body];
  bodies_.motion[body].velocity = bodies_.free_velocity[body] = Velocity{};
  bodies_.motion[body].displacement.position = pose.position;
  state.displacement = bodies_.motion[body].displacement;
  state.orientation = pose.orientation;
  state.settled_since = context_.EarliestRest();
  bodies_.UpdateSurfaceSpeed(body);
  journal_.ForgetProbes([&](int other) { return other == body; });  // The jump passes through nothing.
  updater.RequestAfterShift(body, {});
}

void KeyedBodies::EmitDue(ContactUpdater& updater) {
  for (const Birth& birth : context_.Due(bodies_.births)) {
    pairs_.Emit(birth.body);
    updater.RequestAfterShift(birth.body, {});
  }
}

bool KeyedBodies::ReleaseDue(ContactUpdater& updater, AwakeSet& awake_set, ImpactSolver& impacts) {
  const auto now = static_cast<double>(context_.steps);
  const std::span<const Release> due = context_.Due(bodies_.releases);
  for (const Release& release : due) {
    const int body = release.body;
    updater.Detach(body);
    Activate(release, bodies_, pairs_);
    awake_set.Reset(body);
    for (const int joint : joints_.of_body[body]) joints_.MarkChanged(joint);

    const BodyState& state = bodies_.state[body];
    bodies_.motion[body].velocity = bodies_.free_velocity[body] = release.velocity;
    bodies_.UpdateSurfaceSpeed(body);
    impacts.FollowPath(body,
                       {release.pose.position - state.displacement.position,
                        ToRotationVector(release.pose.orientation * Conjugate(state.orientation))},
                       (release.at - now) * context_.settings.step);
    awake_set.KeepAwake(body);
    StartTrackingRest(bodies_, body);
    journal_.RecordDrive(body, context_.steps, Journal::kAnySpeed);
    updater.RequestAfterShift(body, {});  // Keys may have left it inside something.
  }
  return !due.empty();
}

std::span<const int> KeyedBodies::SetVelocities(Interval frame, Interval substep, ContactUpdater& updater) {
  const double step = context_.settings.step;
  moving_.clear();
  targets_.clear();
  starts_.clear();
  deforming_.clear();
  for (const KeyedBody& keyed : keyed_) {
    const int body = keyed.body;
    if (bodies_.IsSimulated(body)) continue;
    if (keyed.deformer) keyed.deformer->BeginSubstep(frame, substep);
    const double deformation = keyed.deformer ? keyed.deformer->top_speed() : 0;
    BodyState& state = bodies_.state[body];
    const bool was_moving = state.surface_speed > 0 || LengthSquared(bodies_.motion[body].velocity.angular) > 0;
    if (!was_moving && deformation == 0 && keyed.track.IsStillDuring(substep.end - 3 * step, substep.end)) continue;
    const Pose target = PoseOf(keyed.fitting, keyed.track.At(substep.end));
    Velocity& velocity = bodies_.motion[body].velocity;
    velocity = {(target.position - state.displacement.position) / step,
                ToRotationVector(target.orientation * Conjugate(state.orientation)) / step};
    bodies_.UpdateSurfaceSpeed(body);
    state.rotation_speed += deformation;
    state.surface_speed += deformation;
    const bool moves = LengthSquared(velocity.linear) + LengthSquared(velocity.angular) + deformation != 0;
    // A start wakes what rests on it. Rows hold the velocity of a deforming or wedging surface, so a stop matters too.
    if (moves != was_moving || (moves && keyed.deformer)) updater.Request(body);
    if (!moves) continue;
    // A sphere's max_extent is 0, though its spinning surface still drags what it touches.
    const double radius = std::max(bodies_.mass[body].max_extent, bodies_.traits[body].collider.half.x);
    journal_.RecordDrive(body, context_.steps,
                         Length(velocity.linear) + Length(velocity.angular) * radius + deformation);
    if (deformation > 0) deforming_.push_back(keyed.deformer.get());
    moving_.push_back(body);
    targets_.push_back(target);
    starts_.push_back(state);
  }
  return moving_;
}

// A Mechanism counts a hinge's whole turns, but only while the joint has an active body. Until then this keeps the
// count, which only has to be right to within half a turn.
void KeyedBodies::AccumulateTwist(int body) {
  for (const int joint : joints_.of_body[body]) {
    const JointTraits& traits = joints_.traits[joint];
    if (bodies_.IsActive(joints_.OtherBody(joint, body))) continue;
    const Vec3 axis = ToMatrix(bodies_.state[traits.b].orientation * traits.on_b.rotation)[0];
    const double angle = Dot(bodies_.motion[body].velocity.angular, axis) * context_.settings.step;
    joints_.states[joint].twist += body == traits.a ? angle : -angle;
  }
}

// Their `travel` stays, so that their margins go on covering the whole substep.
void KeyedBodies::MoveTo(double fraction) {
  const double seconds = fraction * context_.settings.step;
  for (std::size_t i = 0; i < moving_.size(); ++i) {
    Motion& motion = bodies_.motion[moving_[i]];
    BodyState& state = bodies_.state[moving_[i]] = starts_[i];
    if (fraction > 0) {
      Displace(motion.velocity, seconds, state.displacement);
      state.orientation = FromRotationVector(motion.velocity.angular * seconds) * state.orientation;
      state.rotation_travel += state.rotation_speed * seconds;
    }
    motion.displacement = state.displacement;
  }
  for (DeformingShape* shape : deforming_) shape->MoveTo(fraction);
}

void KeyedBodies::MoveToTargets() {
  const StepSettings& settings = context_.settings;
  TUMBLE_ASSERT(targets_.size() == moving_.size());
  for (DeformingShape* shape : deforming_) shape->MoveTo(1);
  for (std::size_t i = 0; i < moving_.size(); ++i) {
    const int body = moving_[i];
    const Velocity& velocity = bodies_.motion[body].velocity;
    Displacement& displacement = bodies_.motion[body].displacement;
    BodyState& state = bodies_.state[body];
    displacement = {targets_[i].position, displacement.rotation + velocity.angular * settings.step};
    state.displacement = displacement;
    state.orientation = targets_[i].orientation;
    AccumulateTwist(body);
    state.travel += state.surface_speed * settings.step;
    state.rotation_travel += bodies_.RotationSpeed(body) * settings.step;
    const double width = std::max(Width(bodies_.traits[body].collider), settings.typical_width);
    const double unseen = tuning::kRestSpeed * std::sqrt(Length(settings.gravity) * width);
    if ((std::isinf(settings.settle_speed) && state.surface_speed > unseen) ||
        Length(velocity.linear) > settings.settle_speed || Length(velocity.angular) > settings.settle_spin) {
      state.settled_since = context_.EarliestRest();
    }
  }
}

}  // namespace tumble
