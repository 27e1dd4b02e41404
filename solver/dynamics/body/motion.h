// Records ending in Of are read into SIMD lanes, so they hold nothing but doubles.
#pragma once

#include <array>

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

// The contact pass writes the first and only reads the second, so each has a cache line. A line that two threads share
// costs more than the space. The padding is named because a checkpoint must hold no undefined bytes.
struct alignas(128) Motion {
  Velocity velocity{};
  std::array<double, 2> first_padding{};
  Displacement displacement{};
  std::array<double, 2> second_padding{};
};

// Likewise.
struct alignas(64) PaddedVelocity : Velocity {
  PaddedVelocity& operator=(const Velocity& velocity) {
    Velocity::operator=(velocity);
    return *this;
  }

  std::array<double, 2> padding{};
};

}  // namespace tumble
