#include "solver/dynamics/pivot_friction.h"

#include <algorithm>

namespace tumble {

void ResistPivoting(World& world, int contact_index, double force) {
  const Contact& contact = world.contacts[contact_index];
  Bodies& bodies = world.bodies;
  if (contact.round[0] != 0 || contact.round[1] != 0) return;  // What is round rolls freely.
  const Vec3 spin = bodies.motion[contact.b].velocity.angular - bodies.motion[contact.a].velocity.angular;
  const double rate = Length(spin);
  if (rate < tuning::kSlowestPivot || rate > tuning::kFastestPivot) return;

  const ContactRow row = world.contacts.Read(contact_index);
  const Vec3 axis = spin / rate;
  const Vec3 turn_a = row.a.inverse_inertia * axis;
  const Vec3 turn_b = row.b.inverse_inertia * axis;
  const double lever = tuning::kPivotLever * contact.size * std::min(row.friction.coefficient, 1.0);
  const double inverse_inertia = Dot(axis, turn_a + turn_b);
  if (inverse_inertia <= 0) return;  // Locked.
  const double impulse = std::min(force * lever * world.settings.tick(), rate / inverse_inertia);
  bodies.AddVelocity(contact.a, {{}, turn_a * impulse});
  bodies.AddVelocity(contact.b, {{}, turn_b * -impulse});
}

}  // namespace tumble
