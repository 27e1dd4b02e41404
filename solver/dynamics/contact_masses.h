#pragma once

#include <algorithm>

#include "solver/dynamics/contact_store.h"

namespace tumble {

// The sum of the two bodies' inverse masses along each world axis, in a directed scene.
inline Vec3 InverseMassByAxis(const Bodies& bodies, const Contact& contact) {
  return bodies.freedom[contact.a].position * bodies.mass[contact.a].inverse_mass +
         bodies.freedom[contact.b].position * bodies.mass[contact.b].inverse_mass;
}

// A floor that only locked bodies reach. A normal that lies almost along a lock is a wedge, which would turn a slight
// overlap into any speed at all.
inline double LeastInverseMass(const ContactRow& row) {
  const auto [less, more] = std::minmax(row.a.inverse_mass, row.b.inverse_mass);
  return tuning::kLeastYield * (less > 0 ? less : more);
}

// Sets how much impulse each of a row's constraints takes for a unit of speed. The row's bodies and points must be set,
// and `axes` are its own. Returns false if locks keep both bodies from yielding at any point.
bool SetMasses(const Bodies& bodies, const Contact& contact, const Mat3& axes, ContactRow& row);

}  // namespace tumble
