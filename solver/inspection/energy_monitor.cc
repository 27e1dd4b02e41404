#include "solver/inspection/energy_monitor.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

namespace tumble {
namespace {

// In each frame, a body's gain is reduced by what these two kinds of numerical drift could explain.
constexpr double kCreepSpeed = 0.02;  // m/s, of rising against gravity.
constexpr double kDriftRate = 0.03;   // Fraction of its kinetic energy per second.

// A group's excess is reported once it is more than the sum of these three allowances.
constexpr double kLiftTolerance = 0.02;      // Lifting each body that gains by this many of its thicknesses.
constexpr double kSpeedTolerance = 0.1;      // Bringing each body that gains from rest to this speed, in m/s.
constexpr double kRelativeTolerance = 0.05;  // This fraction of the group's kinetic energy.

constexpr double kLossDecayTime = 0.1;  // Seconds. The time constant with which a loss without joints is forgotten.
// In one frame, a keyed body may change another body's speed by this many times its own. An elastic bounce gives 2.
constexpr double kKeyedSpeedFactor = 4;

double KineticEnergyOf(const Bodies& bodies, int body) {
  TUMBLE_ASSERT(bodies.IsActive(body));
  const Velocity velocity = bodies.CurrentVelocity(body);
  return (LengthSquared(velocity.linear) / bodies.mass[body].inverse_mass +
          bodies.InertiaProduct(body, velocity.angular, velocity.angular)) /
         2;
}

}  // namespace

EnergyMonitor::EnergyMonitor(const StepContext& context, const Bodies& bodies, const ContactStore& contacts,
                             const Joints& joints, const Clusters& clusters, Journal& journal,
                             std::span<const KeyedBody> keyed)
    : context_(context),
      bodies_(bodies),
      contacts_(contacts),
      joints_(joints),
      clusters_(clusters),
      journal_(journal),
      keyed_(keyed),
      frame_seconds_(context.settings.step * context.settings.substeps),
      body_energies_(bodies.size()),
      union_find_(bodies.size()),
      drives_(bodies.size()) {
  for (int body = 0; body < bodies.size(); ++body) {
    if (!bodies.IsActive(body)) continue;
    const double kinetic = KineticEnergyOf(bodies, body);
    body_energies_[body].energy = kinetic + PotentialEnergyOf(body);
    kinetic_energy_ += kinetic;
  }
}

inline double EnergyMonitor::PotentialEnergyOf(int body) const {
  return -Dot(bodies_.GravityOn(body, context_.settings), bodies_.motion[body].displacement.position) /
         bodies_.mass[body].inverse_mass;
}

// Adds the body's gain or loss in this frame to its excess.
inline EnergyMonitor::FrameEnergy EnergyMonitor::MeasureBody(int body) {
  BodyEnergy& stored = body_energies_[body];
  const double kinetic = KineticEnergyOf(bodies_, body);
  const double energy = kinetic + PotentialEnergyOf(body);
  double gain = energy - std::exchange(stored.energy, energy) - std::exchange(journal_.work[body], 0);
  if (gain > 0) {
    const double weight = Length(bodies_.GravityOn(body, context_.settings)) / bodies_.mass[body].inverse_mass;
    gain = std::max(0.0, gain - (weight * kCreepSpeed + kinetic * kDriftRate) * frame_seconds_);
  }
  if (stored.excess < 0 && stored.has_joint == 0) stored.excess *= kLossDecayTime / (kLossDecayTime + frame_seconds_);
  stored.excess += gain;
  return {kinetic, gain};
}

void EnergyMonitor::Update(int frame_index, std::span<const int> awake) {
  TUMBLE_ASSERT(std::ranges::is_sorted(awake));
  frame_energies_.resize(awake.size());
  context_.pool.For(static_cast<int>(awake.size()), 512, [&](int begin, int end, int) {
    for (int i = begin; i < end; ++i) frame_energies_[i] = MeasureBody(awake[i]);
  });
  previous_kinetic_energy_ = std::exchange(kinetic_energy_, 0);
  bool any_gain = false;
  for (const FrameEnergy& frame : frame_energies_) {
    kinetic_energy_ += frame.kinetic;
    any_gain = any_gain || frame.gain > 0;
  }
  if (any_gain || joints_.size() > 0) {
    FindGroups(awake);
    CheckGroups(frame_index, awake);
  }
  journal_.ended_contacts.clear();
}

// Puts two bodies in one group if both are awake, and passes the drive of each to the other.
inline void EnergyMonitor::Link(int a, int b, bool powered) {
  const double drive = powered ? Journal::kAnySpeed : std::max(DriveOf(a), DriveOf(b));
  for (const int body : {a, b}) drives_[body] = std::max(drives_[body], drive);
  if (bodies_.IsAwake(a) && bodies_.IsAwake(b)) union_find_.Unite(a, b);
}

void EnergyMonitor::FindGroups(std::span<const int> awake) {
  for (const int body : awake) {
    union_find_.MakeSet(body);
    drives_[body] = DriveOf(body);
    body_energies_[body].has_joint = 0;
  }
  context_.ForEachPartition(awake.size(), [this](int partition) {
    contacts_.ForEachAwakePair(partition, [this](int a, int b) { union_find_.Unite(a, b); });
  });
  for (const auto& [a, b] : journal_.ended_contacts) Link(a, b, false);
  for (const KeyedBody& keyed : keyed_) {
    if (DriveOf(keyed.body) == 0) continue;
    contacts_.ForEachOf(keyed.body, [&](int, int other) { Link(keyed.body, other, false); });
  }

  if (joints_.size() == 0) return;
  const auto link_joint = [&](std::int64_t joint) {
    const JointTraits& traits = joints_.traits[joint];
    Link(traits.a, traits.b, joints_.IsPowered(static_cast<int>(joint)));
    body_energies_[traits.a].has_joint = body_energies_[traits.b].has_joint = 1;
  };
  for (const int body : awake) {
    for (const int joint : joints_.of_body[body]) {
      if (joints_.broken[joint] == 0) link_joint(joint);
    }
  }
  // A joint that broke during this frame still counts.
  const auto frame_start = static_cast<double>(context_.steps - context_.settings.substeps);
  const auto recent = std::ranges::lower_bound(joints_.breaks, frame_start, {}, &JointBreak::at);
  for (const JointBreak& event : std::span(recent, joints_.breaks.end())) link_joint(event.joint);
}

inline void EnergyMonitor::AddToGroup(int body, const FrameEnergy& frame, Group& group) const {
  const double mass = 1 / bodies_.mass[body].inverse_mass;
  const BodyEnergy& stored = body_energies_[body];
  group.drive = std::max(group.drive, drives_[body]);
  group.mass += mass;
  if (stored.has_joint != 0) group.jointed_mass += mass;
  group.kinetic += frame.kinetic;
  if (stored.has_joint != 0 || std::isfinite(stored.excess)) group.excess += stored.excess;
  if (frame.gain <= 0) return;
  const double lift = Length(bodies_.GravityOn(body, context_.settings)) * kLiftTolerance * bodies_.traits[body].size;
  group.tolerance += mass * (lift + Square(kSpeedTolerance) / 2);
  if (frame.gain <= group.max_gain) return;
  group.max_gain = frame.gain;
  group.top_gainer = body;
}

// Reports the group's excess if it is too large, and leaves in `group.excess` what carries over to the next frame.
void EnergyMonitor::CheckGroup(int frame_index, Group& group) {
  if (group.drive > 0 && group.jointed_mass > 0) {
    // Its joints may have stored any amount of energy, so any later gain is accepted while they hold.
    group.excess = -std::numeric_limits<double>::infinity();
    return;
  }
  if (group.drive == Journal::kAnySpeed) {
    group.excess = 0;
    return;
  }
  if (group.drive > 0 && group.excess > 0) {
    const double speed_change = kKeyedSpeedFactor * group.drive;
    const double fall_speed = Length(context_.settings.gravity) * frame_seconds_;
    const double from_keys =
        speed_change * (std::sqrt(2 * group.mass * group.kinetic) + group.mass * (speed_change / 2 + fall_speed));
    group.excess = std::max(0.0, group.excess - from_keys);
  }
  if (group.top_gainer == kNone || group.excess <= group.tolerance + kRelativeTolerance * group.kinetic) return;
  gains_.resize(body_energies_.size());
  Gain& reported = gains_[clusters_.MembersOf(group.top_gainer)[0]];
  if (reported.energy == 0) reported.frame = frame_index;
  reported.energy += std::exchange(group.excess, 0);
}

void EnergyMonitor::CheckGroups(int frame_index, std::span<const int> awake) {
  groups_.resize(body_energies_.size());
  for (std::size_t i = 0; i < awake.size(); ++i) {
    const int root = union_find_.Root(awake[i]);
    if (root == awake[i]) groups_[root] = {};  // A root is its group's lowest body, so it comes first.
    AddToGroup(awake[i], frame_energies_[i], groups_[root]);
  }
  for (const int body : awake) {
    const int root = union_find_.Root(body);
    Group& group = groups_[root];
    if (root == body) CheckGroup(frame_index, group);
    // Share the group's excess by mass: among the bodies with joints if there are any, and otherwise among all.
    BodyEnergy& stored = body_energies_[body];
    const double mass = group.jointed_mass > 0 ? group.jointed_mass : group.mass;
    const bool shares = group.jointed_mass == 0 || stored.has_joint != 0;
    stored.excess = shares ? group.excess / (mass * bodies_.mass[body].inverse_mass) : 0;
  }
}

void EnergyMonitor::AddTo(Report& report) const {
  for (int body = 0; body < std::ssize(gains_); ++body) {
    const Gain& reported = gains_[body];
    if (reported.energy > 0) report.energy_gains.push_back({body, static_cast<int>(reported.frame), reported.energy});
  }
  std::ranges::stable_sort(report.energy_gains, std::greater(), &Report::EnergyGain::energy);
}

}  // namespace tumble
