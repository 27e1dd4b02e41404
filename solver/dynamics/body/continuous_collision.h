#pragma once

#include <span>

#include "solver/dynamics/joint/joints.h"

namespace tumble {

// Continuous collision against passive bodies, by motion clamping. One contact pass cannot stop a crowd that arrives at
// bullet speed, and may push some of it through a thin wall. This sweeps a small sphere at the centre of each fast body
// in `moved`, and shortens the body's displacement to the time of impact. The velocity stays, for the next substep's
// impact. Hollow bodies are exempt, so that a ring can fall over a peg.
// Call before the bodies' BodyState is updated. Calls for different bodies may run in parallel.
void ClampMotion(double step, Bodies& bodies, const BroadPhase& pairs, const Joints& joints,
                 std::span<const int> moved);

// Whether the body's centre would meet a passive body or the ground on a straight path from `start`.
bool MeetsPassive(const Bodies& bodies, const BroadPhase& pairs, int body, Vec3 start, Vec3 path);

}  // namespace tumble
