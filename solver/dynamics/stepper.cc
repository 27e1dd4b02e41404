#include "solver/dynamics/stepper.h"

#include <algorithm>
#include <utility>

#include "solver/dynamics/parting.h"

namespace tumble {

Stepper::Stepper(World& world, Script script)
    : world_(world),
      keyed_(world, std::move(script.keyed)),
      forces_(world, roster_, std::move(script.influences)),
      impulses_(world, roster_, impacts_, std::move(script.impulses)) {}

Fault Stepper::Start(const std::stop_token& stop) {
  for (int body = 0; body < world_.bodies.ground(); ++body) {
    updater_.RequestShoved(body, {});
    if (world_.bodies.IsAwake(body)) WakeJoinedTo(body);
  }
  const Fault fault = updater_.Look(stop);
  SortUnique(world_.closing[0]);
  return fault;
}

Fault Stepper::StepFrame(double start_time, double end_time, const std::stop_token& stop) {
  const int substeps = world_.settings.substeps;
  zoning_.Update();
  for (int index = 0; index < substeps; ++index) {
    if (stop.stop_requested()) return {StatusCode::kCancelled};
    const double time = index + 1 == substeps ? end_time : start_time + (index + 1) * world_.settings.step;
    if (const Fault fault = Substep(index, time, stop)) return fault;
  }
  SortUnique(world_.closing.Merged(world_.zones));
  return {};
}

Fault Stepper::Substep(int index, double end_time, const std::stop_token& stop) {
  const WorldSettings& settings = world_.settings;
  const bool tick = index % settings.tick_steps == 0;
  const bool released = keyed_.HandOver(updater_, roster_, impacts_);
  const std::span<const int> keyed = keyed_.Aim(end_time, updater_);
  for (const Release& release : world_.Due(world_.releases)) WakeJoinedTo(release.body);
  for (const int body : keyed) WakeJoinedTo(body);
  for (const JointBreak& event : world_.Due(world_.joints.breaks)) {
    const JointTraits& joint = world_.joints.traits[event.joint];
    if (joint.overlooks) updater_.RequestFreed(joint.a, joint.b);
  }
  if (tick) {
    islands_.Update(index == 0);
    PartOverlaps(world_, updater_);
  }

  const double seconds = settings.step * (tick ? std::min(settings.tick_steps, settings.substeps - index) : 1);
  const double sizes = index == 0 ? tuning::kCreepSlack : 1;
  updater_.Watch(keyed, seconds, sizes);
  world_.bodies.planned = forces_.Advance() || released || impulses_.AnyDue();
  if (world_.bodies.planned) forces_.PlanAwake();
  updater_.WatchAwake(seconds, sizes);
  if (const Fault fault = Look(stop)) return fault;
  if (const Fault fault = LookAtStruck(impulses_.Deliver(), stop)) return fault;
  if (const Fault fault = ResolveImpacts(stop)) return fault;

  integrator_.Step(keyed);
  forces_.NoteWork();
  keyed_.Arrive();
  ++world_.steps;
  return {};
}

void Stepper::WakeJoinedTo(int body) {
  world_.joints.ForEachJoinedTo(body, [&](int other) { roster_.Join(body, other); });
}

Fault Stepper::Look(const std::stop_token& stop) {
  const Fault fault = updater_.Look(stop);
  const std::span<const int> woken = roster_.TakeWoken();
  if (world_.bodies.planned) forces_.Plan(woken);
  return fault;
}

// A struck body may reach, within this very substep, something that it had no contact with.
Fault Stepper::LookAtStruck(std::span<const int> bodies, const std::stop_token& stop) {
  if (bodies.empty()) return {};
  if (world_.bodies.planned) forces_.Plan(bodies);
  updater_.WatchStruck(bodies);
  return Look(stop);
}

Fault Stepper::ResolveImpacts(const std::stop_token& stop) {
  for (int round = 0; round < tuning::kImpactRounds && world_.closing.Total(world_.zones) > 0; ++round) {
    if (const Fault fault = LookAtStruck(impacts_.Resolve(), stop)) return fault;
  }
  impacts_.log().EndSubstep();
  impacts_.ShiftStruckBodies();
  return {};
}

}  // namespace tumble
