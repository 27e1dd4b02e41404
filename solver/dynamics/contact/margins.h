// How near two bodies may be, and how near they may come before their next look.
#pragma once

#include <algorithm>

#include "solver/dynamics/body/bodies.h"

namespace tumble {

// How far a cruising body's surface may stray from a straight line in one substep.
inline double SweepTolerance(const StepSettings& settings, const Bodies& bodies, int body) {
  const double step = settings.step;
  return tuning::kSweepTolerance * bodies.traits[body].size +
         (bodies.RotationSpeed(body) + bodies.SurfaceAcceleration(body, settings) * step) * step;
}

// How far apart a pair's bodies may be and still meet before either's next look.
inline double PairMargin(const StepSettings& settings, const Bodies& bodies, int a, int b) {
  const double margin = (bodies.activity[a].travel_limit - bodies.state[a].travel) +
                        (bodies.activity[b].travel_limit - bodies.state[b].travel);
  if ((bodies.activity[a].is_fast & bodies.activity[b].is_fast) == 0) return margin;
  const double speed = Length(bodies.motion[b].velocity.linear - bodies.motion[a].velocity.linear);
  return std::min(margin,
                  speed * settings.step + SweepTolerance(settings, bodies, a) + SweepTolerance(settings, bodies, b));
}

// Seconds until the pair is next looked at, at its present pace.
inline double TimeToNextUpdate(const StepSettings& settings, const Bodies& bodies, const Pair& pair, double margin) {
  const double surface_speed = bodies.state[pair.a].surface_speed + bodies.state[pair.b].surface_speed;
  return surface_speed * settings.tick() > margin ? std::max(margin / surface_speed, settings.step) : settings.tick();
}

inline double RotationTravel(const Bodies& bodies, const Pair& pair) {
  return bodies.state[pair.a].rotation_travel + bodies.state[pair.b].rotation_travel;
}

inline double SeparationBound(const Bodies& bodies, const Pair& pair) {
  return pair.clearance + Dot(pair.axis, bodies.Offset(pair.a, pair.b)) - RotationTravel(bodies, pair);
}

// How far the two surfaces have moved against each other since their last test, at most.
inline double DriftOf(const Bodies& bodies, const Pair& pair) {
  return Length(bodies.Offset(pair.a, pair.b) - pair.offset) + (RotationTravel(bodies, pair) - pair.rotation_travel);
}

}  // namespace tumble
