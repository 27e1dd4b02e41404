// A heavy, fast or keyed body drives others before it, so its impact must reach whatever stops them.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "solver/dynamics/impact/impact.h"
#include "solver/dynamics/tuning.h"

namespace tumble {

// The side of an active body that is many times as heavy as the other, which is active too. Otherwise kNone.
inline int HeavierSide(const Bodies& bodies, const Impact& impact) {
  const double a = bodies.mass[impact.body_ids[0]].inverse_mass;
  const double b = bodies.mass[impact.body_ids[1]].inverse_mass;
  if (a == 0 || b == 0) return kNone;
  return b > tuning::kHighMassRatio * a ? 0 : a > tuning::kHighMassRatio * b ? 1 : kNone;
}

// In a large island, following every push would cost too much. There a body must already rest on something in its way.
inline bool MayBeBlocked(const Bodies& bodies, int body, Vec3 direction) {
  if (bodies.activity[body].in_large_island == 0 || bodies.InMechanism(body)) return true;
  const Vec3 support = bodies.WarmStart(body).linear;
  return -Dot(support, direction) > tuning::kMinDriveCosine * Length(support);
}

// Sets the impact's `drives` from those that its bodies have so far. Returns whether it drives a body against a
// passive, much heavier or jointed one.
inline bool PassOnDrives(const Bodies& bodies, const std::array<Vec3, 2>& drives_so_far, Impact& impact) {
  const Vec3 normal = impact.normals[0].direction;
  const int heavier = HeavierSide(bodies, impact);
  bool blocks = false;
  for (const int side : {0, 1}) {
    const int other = impact.body_ids[1 - side];
    const Vec3 drive = drives_so_far[side];
    const Vec3 outwards = side == 0 ? normal : -normal;
    const bool drives = impact.is_fast || (heavier == side && MayBeBlocked(bodies, other, outwards));
    const bool passes_on = Dot(drive, outwards) > tuning::kMinDriveCosine;
    impact.drives[1 - side] = passes_on ? drive : drives ? outwards : Vec3{};
    impact.must_propagate = impact.must_propagate || drives || passes_on;
    const bool is_pressed = Dot(drive, outwards) > tuning::kMinBlockCosine;
    blocks = blocks || (is_pressed && (!bodies.IsActive(other) || heavier == 1 - side)) ||
             ((is_pressed || drives) && bodies.InMechanism(other));
  }
  return blocks;
}

// Whether keys drive this impact against another passive body's. No velocities satisfy both, and the search for them
// would fling the bodies in between. That is left to the contact pass, where the keys' force is limited.
inline bool Crushes(const Bodies& bodies, const Impact& impact, std::span<Impact* const> group) {
  const auto passive_side = [](const Impact& of) {
    return of.inverse_mass[0] == 0 ? 0 : of.inverse_mass[1] == 0 ? 1 : kNone;
  };
  const auto push_of = [&](const Impact& of) { return of.normals[0].direction * (passive_side(of) == 0 ? 1 : -1); };
  if (passive_side(impact) == kNone || !bodies.Moves(impact.body_ids[passive_side(impact)])) return false;
  const int keyed = impact.body_ids[passive_side(impact)];
  return std::ranges::any_of(group, [&](const Impact* other) {
    if (passive_side(*other) == kNone) return false;
    const bool is_rigid_with_it = other->body_ids[passive_side(*other)] == keyed && bodies.DeformerOf(keyed) == nullptr;
    return !is_rigid_with_it && Dot(push_of(impact), push_of(*other)) < -tuning::kMinBlockCosine;
  });
}

}  // namespace tumble
