#include "solver/dynamics/contact/pivot_friction.h"

#include <algorithm>

namespace tumble {

void ResistPivoting(const StepSettings& settings, Bodies& bodies, const Contact& contact, const RowView& row,
                    double force) {
  const Vec3 spin = bodies.motion[contact.b].velocity.angular - bodies.motion[contact.a].velocity.angular;
  if (LengthSquared(spin) < Square(tuning::kSlowestPivot) || LengthSquared(spin) > Square(tuning::kFastestPivot))
    return;
  const double rate = Length(spin);

  const Vec3 axis = spin / rate;
  const Vec3 turn_a = row.a().inverse_inertia * axis;
  const Vec3 turn_b = row.b().inverse_inertia * axis;
  const double lever = tuning::kPivotLever * contact.size * std::min(row.friction(), 1.0);
  const double inverse_inertia = Dot(axis, turn_a + turn_b);
  if (inverse_inertia <= 0) return;  // Locked.
  const double impulse = std::min(force * lever * settings.tick(), rate / inverse_inertia);
  if (row.a().inverse_mass > 0) bodies.AddVelocity(contact.a, {{}, turn_a * impulse});
  if (row.b().inverse_mass > 0) bodies.AddVelocity(contact.b, {{}, turn_b * -impulse});
}

}  // namespace tumble
