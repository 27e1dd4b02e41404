// What defines a joint, and what it remembers. A joint is a frame on each body, with rules for some *coordinates* of
// a's frame relative to b's. A coordinate is either *locked* at a value, or a *free axis* with limits, a spring, a
// motor or friction. Each is in metres or radians, and its forces are in N or N·m.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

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
  kSpin,      // Rotation about whichever axis the joint is turning. It has a speed but no value, and only friction.
};

constexpr bool IsLinear(Coordinate coordinate) {
  return coordinate <= Coordinate::kAlongZ || coordinate == Coordinate::kDistance || coordinate == Coordinate::kRadius;
}

inline constexpr int kMaxCoordinates = 8;
inline constexpr double kUnlimited = 1e100;  // For a limit or a force. Unlike infinity, it can be multiplied by 0.

struct JointLayout {
  std::array<Coordinate, kMaxCoordinates> coordinates{};  // The locked coordinates, then the free axes.
  std::array<double, 6> locked_at{};                      // The value of each locked coordinate.
  std::uint8_t locked = 0;                                // How many are locked.
  std::uint8_t count = 0;                                 // How many there are in all.
  bool has_angles = false;                                // Whether any coordinate depends on the relative rotation.
  bool measures_angles = false;  // Whether twist and swing must be measured. Not if all three angles are locked at 0.

  bool HasCommonAnchor() const { return locked >= 3 && coordinates[2] == Coordinate::kAlongZ; }
  bool IsWeld() const { return locked == 6; }
};

// A joint's frame on one body, relative to the body's centre of mass and principal axes.
struct JointEnd {
  Vec3 anchor;
  Quat rotation;
};

struct JointTraits {
  int a;  // The bodies that it acts on, each of which may be the carrier of a cluster.
  int b;  // The ground, for a joint to the world.
  JointEnd on_a;
  JointEnd on_b;
  JointLayout layout;
  int first_free_axis;         // Where its free axes start in Joints::free_axes.
  bool disables_collision;     // Whether it keeps its bodies from colliding.
  double size;                 // PairSize(), in metres.
  double break_force;          // N, or infinity.
  double break_torque;         // N·m, or infinity.
  std::array<int, 2> members;  // The scene's own bodies a and b.
  std::array<JointEnd, 2> on_members;
  double impact_time = 0;       // Seconds. 0 unless an impact breaks it by its impulse alone.
  double weakened = 1;          // The product of its weakenings so far.
  double late_length = -1;      // As LateStart::length.
  bool has_keyed_rest = false;  // Whether a key has given its spring a `rest`.

  bool IsBreakable() const { return std::min(break_force, break_torque) < std::numeric_limits<double>::infinity(); }

  // The load as a multiple of the strength.
  double Overload(Vec3 force, Vec3 torque) const {
    const auto ratio = [](double load, double strength) {
      return load > 0 ? std::min(load / strength, kUnlimited) : 0;
    };
    return std::max(ratio(Length(force), break_force), ratio(Length(torque), break_torque));
  }
};

// The limits, spring, motor and friction of a free axis. See Spring and Motor in tumble/joint.h.
struct FreeAxis {
  double low;
  double high;
  double stiffness;
  double damping;
  double rest;
  double spring_speed;
  double slack;
  double spring_force;  // The spring's maximum force.
  bool per_mass;        // Whether stiffness and damping are per unit of effective mass.
  double motor_speed;
  double motor_force;  // The motor's maximum force, or 0 for no motor.
  double friction;
  bool starts_outside;  // Whether it is past a limit at the first frame.

  bool HasSpring() const { return stiffness > 0 || damping > 0; }
  bool NeedsMass() const { return HasSpring() || IsPowered(); }  // See AxisState::mass.
  // Whether a spring or a motor can add energy through it.
  bool IsPowered() const {
    return stiffness > 0 || damping * spring_speed != 0 || (motor_force > 0 && motor_speed != 0);
  }
};

// Whether a bounded force is at one of its bounds. A limit that is not touched is at the bound of 0.
enum class Bound : std::int8_t { kLow = -1, kNeither = 0, kHigh = 1 };

struct AxisState {
  double mass = 0;  // What the axis moves, through all the joints of its mechanism. In kg or kg·m². 0 until measured.
  Bound spring = Bound::kNeither;
  Bound motor = Bound::kNeither;
  Bound friction = Bound::kNeither;
  Bound low_limit = Bound::kLow;
  Bound high_limit = Bound::kHigh;
  std::array<std::int8_t, 3> padding{};  // A checkpoint must hold no undefined bytes.
};

struct alignas(64) JointState {
  // On a, at its anchor, in the last divided substep. In world space, but for a merged weld in its own frame, and as of
  // the WeldBreaker's last solve.
  Vec3 force{};
  double gap = 0;                  // The largest error of a linear coordinate after the last divided substep.
  double angle_error = 0;          // The same for the angular coordinates.
  double excess_energy = 0;        // In the first joint of a mechanism: what its joints have added, in joules.
  double overloaded_for = 0;       // How long its load has been above its strength, in seconds.
  bool is_driven = false;          // Whether a motor or a spring is moving it.
  bool has_initial_error = false;  // Whether it is still correcting an error that it had at the first frame.
  bool has_yielded = false;        // Whether it is still correcting an error from an overload.
  std::array<std::int8_t, 5> padding{};
  Vec3 torque{};               // On a, about its anchor. A Chain needs only the cache line above.
  double twist = 0;            // The last twist angle, including whole turns.
  double transverse_mass = 0;  // Added across a rod or a rope in that step. See Mechanism.
  std::array<double, 3> more_padding{};
};

}  // namespace tumble
