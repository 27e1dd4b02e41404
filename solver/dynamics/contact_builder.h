#pragma once

#include <algorithm>

#include "solver/collision/touch.h"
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
  Vec3 relative{};                             // b's shift less a's.
  double least_parted = tuning::kPartedDepth;  // Sizes. Less overlap is left to the contact, which takes it up slowly.
};

struct BuiltContact {
  Contact contact;  // Has no points if the bodies are apart.
  ContactRow row;
  Carry carry_change;
  bool closing;  // It may be an impact within a few substeps.
  int replaces;  // The index of the old contact, or kNone.
  double separation;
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

// Sets all of a pair's encounter but its footholds, in the bodies' own frames. Returns its swing.
inline double SetEncounter(const World& world, const Pair& pair, Encounter& encounter) {
  const Bodies& bodies = world.bodies;
  const Motion& a = bodies.motion[pair.a];
  const Motion& b = bodies.motion[pair.b];
  const Traits& traits_a = bodies.traits[pair.a];
  const Traits& traits_b = bodies.traits[pair.b];
  const WorldSettings& settings = world.settings;
  const double margin = Margin(world, pair.a, pair.b);
  const double pace = bodies.progress[pair.a].pace + bodies.progress[pair.b].pace;
  const double horizon = pace * settings.tick() > margin ? std::max(margin / pace, settings.step) : settings.tick();
  encounter = {.a = traits_a.collider,
               .b = traits_b.collider,
               .axes_a = ToMatrix(bodies.progress[pair.a].orientation),
               .axes_b = ToMatrix(bodies.progress[pair.b].orientation),
               .offset = bodies.Offset(pair.a, pair.b),
               .approach = (b.velocity.linear - a.velocity.linear) * horizon,
               .margin = margin,
               .size = PairSize(traits_a, traits_b)};
  return (bodies.SwingSpeed(pair.a) + bodies.SwingSpeed(pair.b)) * horizon;
}

inline void NoteAxis(const Bodies& bodies, Vec3 axis, double separation, Pair& pair) {
  pair.axis = axis;
  pair.clearance = separation - Dot(axis, bodies.Offset(pair.a, pair.b)) + bodies.progress[pair.a].swing +
                   bodies.progress[pair.b].swing;
}

// Collides a pair of planes, boxes and spheres, notes its separating axis, and builds its contact with the load of the
// one it had. Writes nothing else, so different pairs may be built at once.
void BuildContact(const World& world, Pair& pair, const Shove& shove, BuiltContact& built);

// Builds one of a form's contacts, with the load of the contact `old`. A patch with no points ends that one.
void BuildPatchContact(const World& world, const Pair& pair, const Encounter& encounter, const Patch& patch, int old,
                       const Shove& shove, BuiltContact& built);

}  // namespace tumble
