// Records ending in Of are read into SIMD lanes, so they hold nothing but doubles.
#pragma once

#include "solver/math/vec3.h"

namespace tumble {

template <class T>
struct VelocityOf {
  Vec3Of<T> linear;
  Vec3Of<T> angular;
};
using Velocity = VelocityOf<double>;

inline Velocity operator+(const Velocity& a, const Velocity& b) { return {a.linear + b.linear, a.angular + b.angular}; }
inline Velocity operator-(const Velocity& a, const Velocity& b) { return {a.linear - b.linear, a.angular - b.angular}; }
inline Velocity operator*(const Velocity& a, double factor) { return {a.linear * factor, a.angular * factor}; }
inline Velocity& operator+=(Velocity& a, const Velocity& b) { return a = a + b; }

// Contacts are linear in this between two looks at their geometry.
template <class T>
struct DisplacementOf {
  Vec3Of<T> position;  // Of the centre of mass.
  Vec3Of<T> turn;      // The integral of angular velocity since the start.
};
using Displacement = DisplacementOf<double>;

inline void Drift(const Velocity& velocity, double seconds, Displacement& displacement) {
  displacement.position += velocity.linear * seconds;
  displacement.turn += velocity.angular * seconds;
}

struct Motion {
  Velocity velocity;
  Displacement displacement;
};

}  // namespace tumble
