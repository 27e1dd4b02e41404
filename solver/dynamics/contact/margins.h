// Bounds on how far a pair's bodies are apart, and how far they can move before their next contact update. In metres.
#pragma once

#include <algorithm>

#include "solver/dynamics/body/bodies.h"
#include "solver/dynamics/tuning.h"

namespace tumble {

// When contacts are updated. tuning.h describes each value.
struct UpdateRules {
  double min_margin;
  double max_margin;
  double creep_tolerance;
  double reuse_drift;
  int ticks;

  // The substep of each frame in which contacts that have crept are rebuilt. Debris goes longer without an update, so
  // it gets this one shortly before the frame is shown.
  int CreepStep(const StepSettings& settings) const { return ticks == 1 ? 0 : settings.last_tick(); }
  // Seconds from the start of a frame's substep `index` to the next tick on which most updates fall.
  double UntilUpdate(const StepSettings& settings, int index) const {
    const int interval = ticks * settings.tick_steps;
    const int steps = interval - ((index - CreepStep(settings)) % interval + interval) % interval;
    return settings.step * (ticks == 1 ? std::min(steps, settings.substeps - index) : steps);
  }
};

inline constexpr std::array<UpdateRules, 2> kUpdateRules = {
    {{tuning::kMinMargin, tuning::kMaxMargin, tuning::kCreepTolerance, tuning::kReuseDrift, 1},
     {tuning::kDebrisMinMargin, tuning::kDebrisMaxMargin, tuning::kDebrisCreepTolerance, tuning::kDebrisReuseDrift,
      tuning::kDebrisTicks}}};

inline const UpdateRules& RulesFor(bool debris) { return kUpdateRules[debris ? 1 : 0]; }

// How far a fast body's surface may stray from a straight line in one step.
inline double SweepTolerance(const StepSettings& settings, const Bodies& bodies, int body) {
  const double step = bodies.StepOf(body, settings);
  return tuning::kSweepTolerance * bodies.traits[body].size +
         (bodies.RotationSpeed(body) + bodies.SurfaceAcceleration(body, settings) * step) * step;
}

// The pair's speculative margin: the widest gap that could close before either body's next contact update.
inline double PairMargin(const StepSettings& settings, const Bodies& bodies, int a, int b) {
  const double margin = (bodies.activity[a].travel_limit - bodies.state[a].travel) +
                        (bodies.activity[b].travel_limit - bodies.state[b].travel);
  if ((bodies.activity[a].is_fast & bodies.activity[b].is_fast) == 0) return margin;
  const double speed = Length(bodies.motion[b].velocity.linear - bodies.motion[a].velocity.linear);
  return std::min(margin, speed * bodies.StepOf(a, b, settings) + SweepTolerance(settings, bodies, a) +
                              SweepTolerance(settings, bodies, b));
}

// Seconds until the pair's next contact update, at its current speed.
inline double TimeToNextUpdate(const StepSettings& settings, const Bodies& bodies, const Pair& pair, double margin) {
  const double surface_speed = bodies.state[pair.a].surface_speed + bodies.state[pair.b].surface_speed;
  const double interval = settings.tick() * RulesFor(bodies.AreDebris(pair.a, pair.b)).ticks;
  return surface_speed * interval > margin ? std::max(margin / surface_speed, bodies.StepOf(pair.a, pair.b, settings))
                                           : interval;
}

inline double RotationTravel(const Bodies& bodies, const Pair& pair) {
  return bodies.state[pair.a].rotation_travel + bodies.state[pair.b].rotation_travel;
}

// Keeps a separating axis in the pair, for SeparationBound() and DriftOf().
inline void KeepAxis(const Bodies& bodies, Vec3 axis, double separation, Pair& pair) {
  pair.axis = axis;
  pair.offset = bodies.Offset(pair.a, pair.b);
  pair.rotation_travel = RotationTravel(bodies, pair);
  pair.clearance = separation - Dot(axis, pair.offset) + pair.rotation_travel;
}

// A lower bound on the gap, along the separating axis of the pair's last test.
inline double SeparationBound(const Bodies& bodies, const Pair& pair) {
  return pair.clearance + Dot(pair.axis, bodies.Offset(pair.a, pair.b)) - RotationTravel(bodies, pair);
}

// An upper bound on how far the two surfaces have moved relative to each other since the pair's last test.
inline double DriftOf(const Bodies& bodies, const Pair& pair) {
  return Length(bodies.Offset(pair.a, pair.b) - pair.offset) + (RotationTravel(bodies, pair) - pair.rotation_travel);
}

// Whether a concave pair with no separating axis and no contact is still known to be more than `margin` apart.
inline bool HasRoomFor(const Bodies& bodies, const Pair& pair, double margin) {
  return LengthSquared(pair.axis) == 0 && DriftOf(bodies, pair) + margin < pair.max_drift;
}

}  // namespace tumble
