#pragma once

#include "solver/dynamics/world.h"

namespace tumble {

// The velocity that a contact's impulses give its bodies in one substep.
struct Carry {
  Velocity a;
  Velocity b;
};

Carry CarryOf(const ContactRow& row, int points);

// How bodies were just moved out of an overlap. Whatever overlap that caused is forgiven.
struct Shove {
  bool happened = false;
  Vec3 relative{};  // b's shift less a's.
};

struct BuiltContact {
  Contact contact;  // Has no points if the bodies are apart.
  ContactRow row;
  Carry carry_change;
  bool closing;  // It may be an impact within a few substeps.
};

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
  if (bodies.activity[a].cruising == 0 || bodies.activity[b].cruising == 0) return slack;
  const double speed = Length(bodies.motion[b].velocity.linear - bodies.motion[a].velocity.linear);
  return std::min(slack, speed * world.settings.step + Leeway(world, a) + Leeway(world, b));
}

// Collides a pair, notes its separating axis, and builds its contact with the load of the one it had.
// Writes nothing else, so different pairs may be built at once.
void BuildContact(const World& world, Pair& pair, const Shove& shove, BuiltContact& built);

}  // namespace tumble
