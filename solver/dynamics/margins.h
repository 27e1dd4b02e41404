// How near two bodies may be, and how near they may come before their next look.
#pragma once

#include <algorithm>

#include "solver/dynamics/world.h"

namespace tumble {

// How far a cruising body's surface may stray from a straight line in one substep.
inline double Leeway(const World& world, int body) {
  const Bodies& bodies = world.bodies;
  const double step = world.settings.step;
  return tuning::kCruiseLeeway * bodies.traits[body].size + (bodies.SwingSpeed(body) + world.Surge(body) * step) * step;
}

// How far apart a pair's bodies may be and still meet before either's next look.
inline double Margin(const World& world, int a, int b) {
  const Bodies& bodies = world.bodies;
  const double slack = (bodies.activity[a].next_look - bodies.progress[a].travel) +
                       (bodies.activity[b].next_look - bodies.progress[b].travel);
  if ((bodies.activity[a].cruising & bodies.activity[b].cruising) == 0) return slack;
  const double speed = Length(bodies.motion[b].velocity.linear - bodies.motion[a].velocity.linear);
  return std::min(slack, speed * world.settings.step + Leeway(world, a) + Leeway(world, b));
}

// Seconds until the pair is next looked at, at its present pace.
inline double Horizon(const World& world, const Pair& pair, double margin) {
  const double pace = world.bodies.progress[pair.a].pace + world.bodies.progress[pair.b].pace;
  return pace * world.settings.tick() > margin ? std::max(margin / pace, world.settings.step) : world.settings.tick();
}

inline double Swings(const Bodies& bodies, const Pair& pair) {
  return bodies.progress[pair.a].swing + bodies.progress[pair.b].swing;
}

inline double LeastGap(const Bodies& bodies, const Pair& pair) {
  return pair.clearance + Dot(pair.axis, bodies.Offset(pair.a, pair.b)) - Swings(bodies, pair);
}

// How far the two surfaces have moved against each other since their last test, at most.
inline double DriftOf(const Bodies& bodies, const Pair& pair) {
  return Length(bodies.Offset(pair.a, pair.b) - pair.offset) + (Swings(bodies, pair) - pair.swing);
}

}  // namespace tumble
