#include "solver/dynamics/stepper.h"

#include <algorithm>
#include <utility>

#include "solver/dynamics/contact/depenetration.h"

namespace tumble {

Stepper::Stepper(World& world, Script script)
    : context_(world.context),
      bodies_(world.bodies),
      pairs_(world.pairs),
      contacts_(world.contacts),
      joints_(world.joints),
      journal_(world.journal),
      updater_(context_, bodies_, world.shapes.surfaces, pairs_, contacts_, joints_, journal_, awake_set_),
      keyed_(context_, bodies_, pairs_, joints_, journal_, std::move(script.keyed)),
      forces_(context_, bodies_, journal_, awake_set_, std::move(script.influences)),
      impulses_(context_, bodies_, journal_, awake_set_, impacts_, std::move(script.impulses)) {}

Fault Stepper::Start(const std::stop_token& stop) {
  for (int body = 0; body < bodies_.ground(); ++body) {
    updater_.RequestAfterShift(body, {});
    if (bodies_.IsAwake(body)) WakeJoinedTo(body);
  }
  const Fault fault = updater_.Update(stop);
  SortUnique(contacts_.impact_candidates[0]);
  return fault;
}

Fault Stepper::StepFrame(double start_time, double end_time, const std::stop_token& stop) {
  const int substeps = context_.settings.substeps;
  partitioner_.Update();
  for (int index = 0; index < substeps; ++index) {
    if (stop.stop_requested()) return {StatusCode::kCancelled};
    const double time = index + 1 == substeps ? end_time : start_time + (index + 1) * context_.settings.step;
    if (const Fault fault = Substep(index, time, stop)) return fault;
  }
  SortUnique(contacts_.impact_candidates.Merged(context_.partitions));
  return {};
}

Fault Stepper::Substep(int index, double end_time, const std::stop_token& stop) {
  const StepSettings& settings = context_.settings;
  const bool tick = index % settings.tick_steps == 0;
  const bool released = keyed_.ReleaseDue(updater_, awake_set_, impacts_);
  const std::span<const int> keyed = keyed_.Aim(end_time, updater_);
  for (const Release& release : context_.Due(bodies_.releases)) WakeJoinedTo(release.body);
  for (const int body : keyed) WakeJoinedTo(body);
  for (const JointBreak& event : context_.Due(joints_.breaks)) {
    const JointTraits& joint = joints_.traits[event.joint];
    if (joint.disables_collision) updater_.RequestAfterBreak(joint.a, joint.b);
  }
  if (tick) {
    islands_.Update(index == 0);
    Depenetrate(settings, bodies_, contacts_, joints_, updater_);
  }

  const double seconds = settings.step * (tick ? std::min(settings.tick_steps, settings.substeps - index) : 1);
  const double sizes = index == 0 ? tuning::kCreepTolerance : 1;
  updater_.RequestIfDue(keyed, seconds, sizes);
  bodies_.loads_applied = forces_.Advance() || released || impulses_.AnyDue();
  if (bodies_.loads_applied) forces_.IntegrateAwake();
  updater_.RequestAwakeIfDue(seconds, sizes);
  if (const Fault fault = UpdateContacts(stop)) return fault;
  if (const Fault fault = UpdateContactsOfStruck(impulses_.Deliver(), stop)) return fault;
  if (const Fault fault = ResolveImpacts(stop)) return fault;

  integrator_.Step(keyed);
  forces_.NoteWork();
  keyed_.Arrive();
  ++context_.steps;
  return {};
}

void Stepper::WakeJoinedTo(int body) {
  joints_.ForEachJoinedTo(body, [&](int other) { awake_set_.Join(body, other); });
}

Fault Stepper::UpdateContacts(const std::stop_token& stop) {
  const Fault fault = updater_.Update(stop);
  const std::span<const int> woken = awake_set_.TakeWoken();
  if (bodies_.loads_applied) forces_.Integrate(woken);
  return fault;
}

// A struck body may reach, within this very substep, something that it had no contact with.
Fault Stepper::UpdateContactsOfStruck(std::span<const int> bodies, const std::stop_token& stop) {
  if (bodies.empty()) return {};
  if (bodies_.loads_applied) forces_.Integrate(bodies);
  updater_.RequestStruckIfDue(bodies);
  return UpdateContacts(stop);
}

Fault Stepper::ResolveImpacts(const std::stop_token& stop) {
  for (int round = 0; round < tuning::kImpactRounds && contacts_.impact_candidates.Total(context_.partitions) > 0;
       ++round) {
    if (const Fault fault = UpdateContactsOfStruck(impacts_.Resolve(), stop)) return fault;
  }
  impacts_.log().EndSubstep();
  impacts_.ShiftStruckBodies();
  return {};
}

}  // namespace tumble
