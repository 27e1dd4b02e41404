// All that the joint pass needs of one joint. A joint is a frame on each body, and rules for some *coordinates* of a's
// frame as seen from b's.
#pragma once

#include <array>
#include <compare>
#include <cstdint>

#include "solver/dynamics/body/motion.h"
#include "solver/math/quat.h"

namespace tumble {

enum class Coordinate : std::uint8_t {
  kAlongX,
  kAlongY,
  kAlongZ,
  kTwist,   // About X, counting whole turns.
  kSwingY,  // These two are the rotation vector that takes b's X to a's.
  kSwingZ,
  kDistance,
  kCone,    // The length of that vector.
  kRadius,  // From the line of b's X.
  kAngle,   // Of the whole turn.
};

constexpr bool IsLinear(Coordinate coordinate) {
  return coordinate <= Coordinate::kAlongZ || coordinate == Coordinate::kDistance || coordinate == Coordinate::kRadius;
}

inline constexpr int kMaxCoordinates = 7;

// What the joints of one batch have in common.
struct JointLayout {
  std::array<Coordinate, kMaxCoordinates> coordinates{};  // The held ones, then those that may move.
  std::uint8_t locked = 0;
  std::uint8_t count = 0;
  bool turns = false;  // False if it has no angles, or holds all three at 0.

  auto operator<=>(const JointLayout&) const = default;
};

// In a body's own frame.
template <class T>
struct JointEndOf {
  Vec3Of<T> anchor;
  QuatOf<T> rotation;
};

template <class T>
struct JointRowOf {
  JointEndOf<T> a;
  JointEndOf<T> b;
  std::array<T, 6> locked_at;
  T size;
  T break_force;  // Infinite if it has none.
  T break_torque;
  T padding;
};
using JointRow = JointRowOf<double>;

// The rules for a coordinate that may move.
template <class T>
struct FreeAxisOf {
  T low;
  T high;
  T stiffness;
  T damping;
  T rest;
  T spring_speed;
  T slack;
  T spring_force;  // The most that it has.
  T per_mass;      // 1 or 0.
  T motor_speed;
  T motor_force;     // 0 for no motor.
  T motor_slip;      // Its compliance.
  T starts_outside;  // 1 if it is past a limit at the first frame.
  T padding;
};
using FreeAxis = FreeAxisOf<double>;

template <class T>
struct JointStateOf {
  VelocityOf<T> kick_a;  // The joint's share of what each body carries into its next step.
  VelocityOf<T> kick_b;
  T multiplier;  // Of that step.
  T twist;
  T strain;          // How far it would give at level 1, in sizes or radians.
  T driving;         // 1 while it gives way to a motor or a spring.
  T returning;       // 1 while it is still on its way to where it should have started.
  T overloaded_for;  // Seconds.
};
using JointState = JointStateOf<double>;

}  // namespace tumble
