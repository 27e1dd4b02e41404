#include "solver/dynamics/impact/mechanism_impact.h"

#include <algorithm>

#include "solver/dynamics/body/locks.h"

namespace tumble {

void MechanismImpact::SetUp(std::span<Impact* const> impacts) {
  for (const Impact* impact : impacts) {
    for (const int body : impact->body_ids) {
      if (Mechanism* mechanism = mechanisms_.Of(body)) mechanism->BeginImpact();
    }
  }
  system_.Clear();
  for (const Impact* impact : impacts) {
    const auto inverse_inertia = [&](int side) {
      return InverseInertia(bodies_, impact->body_ids[side],
                            ToMatrix(bodies_.state[impact->body_ids[side]].orientation));
    };
    system_.BeginContact(impact->body_ids, {true, true}, {inverse_inertia(0), inverse_inertia(1)});
    const auto add = [&](const Impact::Axis& axis) {
      ContactSystem::Row& row = system_.row(system_.AddRow(axis.direction, axis.lever[0], axis.lever[1], 0));
      row.bias = -axis.target;
    };
    std::ranges::for_each(std::span(impact->normals).first(impact->points), add);
    std::ranges::for_each(impact->tangents, add);
    system_.AddFriction(system_.rows() - 2, impact->friction);
  }
}

// Joints tie a contact's normal to its tangents, and then Newton's law with friction can add energy (Kane, 1984). The
// energy of impulses λ is λ · (the speeds before + the speeds after) / 2. If needed, this scales them until that is 0.
void MechanismImpact::LimitEnergy(std::span<Impact* const> impacts) {
  double absorbed = 0;
  double returned = 0;
  for (int index = 0; const Impact* impact : impacts) {
    for (int i = 0; i < impact->points + 2; ++i) {
      const ContactSystem::Row& row = system_.row(index++);
      absorbed -= row.impulse * (row.speed + (i < impact->points ? impact->normals[i].surface_speed + impact->fall_speed
                                                                 : impact->tangents[i - impact->points].surface_speed));
      returned += row.impulse * (system_.SpeedOf(row) - row.speed) / 2;
    }
  }
  if (returned > std::max(absorbed, 0.0)) system_.ScaleImpulses(std::max(absorbed, 0.0) / returned);
}

// To stop a heavy body, a piece in a narrow wedge would have to shoot out. It gives way first.
void MechanismImpact::LimitSqueezing(double speed) {
  const double limit = 2 * speed + tuning::kMaxSqueezeSpeed;
  double factor = 1;
  system_.ForEachFreeBody([&](int body, const Velocity& delta_v) {
    if (bodies_.traits[body].crushing_force == kInfiniteDistance) return;
    const double gain = Length(delta_v.linear) + Length(delta_v.angular) * bodies_.traits[body].size / 2;
    if (gain * factor > limit) factor = limit / gain;
  });
  if (factor < 1) system_.ScaleImpulses(factor);
}

void MechanismImpact::Apply(const Mechanism& mechanism) {
  for (int node = 0; const int body : mechanism.bodies()) {
    jumps_.push_back({body, mechanism.ChangeAt(node++)});
    bodies_.motion[body].velocity += jumps_.back().delta_v;
  }
}

std::span<const Jump> MechanismImpact::Solve(std::span<Impact* const> impacts, int max_sweeps, double factor) {
  const double speed = std::ranges::max(impacts, {}, &Impact::speed)->speed;
  const auto [a, b] = impacts[0]->body_ids;
  const bool is_large = (bodies_.activity[a].in_large_island | bodies_.activity[b].in_large_island) != 0;
  for (bool holds = false; !holds;) {  // Each failure releases something, so this ends.
    SetUp(impacts);
    system_.Solve(max_sweeps, speed * (is_large ? tuning::kInelasticImpactTolerance : tuning::kImpactTolerance));
    system_.ScaleImpulses(factor);
    LimitEnergy(impacts);
    LimitSqueezing(speed);
    system_.PushMechanisms();
    holds = true;
    for (Mechanism* mechanism : system_.mechanisms()) holds = mechanism->SolveImpact(speed) && holds;
  }

  jumps_.clear();
  for (int row = 0; Impact * impact : impacts) {
    for (Impact::Axis& axis : std::span(impact->normals).first(impact->points))
      axis.impulse = system_.row(row++).impulse;
    for (Impact::Axis& axis : impact->tangents) axis.impulse = system_.row(row++).impulse;
  }
  system_.PushFreeBodies();
  system_.ForEachFreeBody([this](int body, const Velocity& delta_v) { jumps_.push_back({body, delta_v}); });
  for (const Mechanism* mechanism : system_.mechanisms()) Apply(*mechanism);
  return jumps_;
}

std::span<const Jump> MechanismImpact::Strike(int body, const Velocity& delta_v) {
  Mechanism& mechanism = *mechanisms_.Of(body);
  const double speed = Length(delta_v.linear) + Length(delta_v.angular) * bodies_.mass[body].max_extent;
  do {
    mechanism.BeginImpact();
    mechanism.AddImpulse(mechanisms_.NodeOf(body), bodies_.MomentumOf(body, delta_v));
  } while (!mechanism.SolveImpact(speed));
  jumps_.clear();
  Apply(mechanism);
  return jumps_;
}

}  // namespace tumble
