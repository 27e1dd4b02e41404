// A record whose name ends in Of is also loaded into SIMD lanes, so it holds nothing but values of T.
#pragma once

#include <array>

#include "solver/math/vec6.h"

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
inline Vec6 ToVec6(const Velocity& velocity) { return {velocity.linear, velocity.angular}; }

// Between two contact updates, a contact's gaps are linear functions of its bodies' displacements.
template <class T>
struct DisplacementOf {
  Vec3Of<T> position;  // The centre of mass in world space, in metres.
  Vec3Of<T> rotation;  // The integral of the angular velocity since the first frame, in radians.
};
using Displacement = DisplacementOf<double>;

inline void Displace(const Velocity& velocity, double seconds, Displacement& displacement) {
  displacement.position += velocity.linear * seconds;
  displacement.rotation += velocity.angular * seconds;
}

// The contact pass writes the velocity and only reads the displacement, so each has its own cache line, to avoid false
// sharing. The padding is explicit because a checkpoint must hold no undefined bytes.
struct alignas(128) Motion {
  Velocity velocity{};
  std::array<double, 2> first_padding{};
  Displacement displacement{};
  std::array<double, 2> second_padding{};
};

// A velocity on its own cache line, to avoid false sharing.
struct alignas(64) PaddedVelocity : Velocity {
  PaddedVelocity& operator=(const Velocity& velocity) {
    Velocity::operator=(velocity);
    return *this;
  }

  std::array<double, 2> padding{};
};

}  // namespace tumble
