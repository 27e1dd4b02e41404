// All that the joint pass needs for one joint. A joint is a frame on each body, with rules for some *coordinates* of
// a's frame relative to b's. A coordinate is either *locked* at a value, or a *free axis* with limits, a spring or a
// motor. Each is in metres or radians, and its forces are in N or N·m.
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
  kTwist,   // The angle about X, including whole turns.
  kSwingY,  // This and kSwingZ are the rotation vector that takes b's X axis to a's.
  kSwingZ,
  kDistance,  // Between the two frames' origins.
  kCone,      // The angle between the two X axes.
  kRadius,    // The distance from b's X axis.
  kAngle,     // The angle of the whole relative rotation.
};

constexpr bool IsLinear(Coordinate coordinate) {
  return coordinate <= Coordinate::kAlongZ || coordinate == Coordinate::kDistance || coordinate == Coordinate::kRadius;
}

inline constexpr int kMaxCoordinates = 7;

// What the joints of one batch have in common.
struct JointLayout {
  std::array<Coordinate, kMaxCoordinates> coordinates{};  // The locked coordinates, then the free axes.
  std::uint8_t locked = 0;                                // How many are locked.
  std::uint8_t count = 0;                                 // How many there are in all.
  bool measures_angles = false;  // Whether twist and swing must be measured. Not if all three angles are locked at 0.

  auto operator<=>(const JointLayout&) const = default;
};

// A joint's frame on one body, relative to the body's centre of mass and principal axes.
template <class T>
struct JointEndOf {
  Vec3Of<T> anchor;
  QuatOf<T> rotation;
};

template <class T>
struct JointRowOf {
  JointEndOf<T> a;
  JointEndOf<T> b;
  std::array<T, 6> locked_at;  // The value of each locked coordinate.
  T size;                      // PairSize(), in metres.
  T break_force;               // N, or infinity.
  T break_torque;              // N·m, or infinity.
  T padding;
};
using JointRow = JointRowOf<double>;

// The limits, spring and motor of a free axis. See Spring and Motor in tumble/joint.h.
template <class T>
struct FreeAxisOf {
  T low;
  T high;
  T stiffness;
  T damping;
  T rest;
  T spring_speed;
  T slack;
  T spring_force;  // The spring's maximum force.
  T per_mass;      // 1 if stiffness and damping are per unit of effective mass, or else 0.
  T motor_speed;
  T motor_force;       // The motor's maximum force, or 0 for no motor.
  T motor_compliance;  // The motor's compliance, as a multiple of the inverse mass.
  T starts_outside;    // 1 if it is past a limit at the first frame.
  T padding;
};
using FreeAxis = FreeAxisOf<double>;

template <class T>
struct JointStateOf {
  VelocityOf<T> warm_start_a;  // The velocity change that the joint last gave a, which is its part of a's warm start.
  VelocityOf<T> warm_start_b;  // The velocity change that it last gave b.
  T multiplier;                // The substep multiplier at that time.
  T twist;                     // The last twist angle, including whole turns.
  T strain;                    // Its deflection if the multiplier were 1, in body thicknesses or radians.
  T is_driven;                 // 1 while a motor or a spring is moving it.
  T has_initial_error;         // 1 while it is still correcting an error that it had at the first frame.
  T overloaded_for;            // How long its load has been above its strength, in seconds.
};
using JointState = JointStateOf<double>;

}  // namespace tumble
