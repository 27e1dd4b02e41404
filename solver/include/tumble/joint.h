// Joints, which constrain how two bodies move relative to each other; see docs/reference/joints.md.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tumble/types.h"

namespace tumble {

enum class JointType : std::uint8_t { kFixed, kBall, kHinge, kSlider, kDistance, kGeneric, kTube, kCone, kAngle };

// A position and a rotation in a body's local space. Its X axis is the joint's axis.
struct JointFrame {
  Vector position = {};
  Quaternion rotation = {0, 0, 0, 1};
};

// Applies the force stiffness * (rest - position) + damping * (speed - the joint's speed).
struct Spring {
  double stiffness = 0;             // N/m, or N·m/rad about an axis.
  double damping = 0;               // N·s/m, or N·m·s/rad about an axis.
  std::optional<double> rest;       // Absent: 0, or a distance joint's starting length.
  double speed = 0;                 // m/s or rad/s.
  double slack = 0;                 // A dead zone on each side of `rest`. The spring stretches only beyond it.
  std::optional<double> max_force;  // N, or N·m about an axis. Absent: no limit.
  bool per_mass = false;            // Whether `stiffness` and `damping` are multiplied by the mass that they move.
};

struct Motor {
  double speed = 0;                 // m/s or rad/s.
  std::optional<double> max_force;  // N, or N·m about an axis. Absent: no limit.
};

// One degree of freedom of a joint. Units are metres along an axis, and radians about one.
struct JointAxis {
  std::optional<Range> limits;
  std::optional<Spring> spring;
  std::optional<Motor> motor;
};

inline constexpr std::array<const char*, 6> kJointAxisNames = {"linear_x",  "linear_y",  "linear_z",
                                                               "angular_x", "angular_y", "angular_z"};

// Replaces settings that a joint has, from one time on.
struct JointKey {
  double time = 0;
  std::optional<std::string> axis;  // One of kJointAxisNames, for a generic joint's `spring` or `motor`.
  std::optional<Spring> spring;
  std::optional<Motor> motor;
  std::optional<double> break_force;
  std::optional<double> break_torque;
};

// A joint's positions and angles are those of body `a` relative to body `b`.
struct Joint {
  std::string id;
  JointType type = JointType::kFixed;
  std::string a;                 // A body's id.
  std::optional<std::string> b;  // A body's id. Absent: the world.

  // One way to place the joint, in world space at the first frame.
  std::optional<Vector> anchor;    // Absent: midway between the centres of mass.
  std::optional<Vector> axis;      // Absent: X. A hinge, a slider, a tube and a cone need it.
  std::optional<Vector> anchor_a;  // A distance joint's end on `a` (`anchor` is on `b`). Absent: the centre of mass.
  // The other way, which excludes the first. If only one frame is given, the other starts in the same place.
  std::optional<JointFrame> frame_a;
  std::optional<JointFrame> frame_b;

  std::optional<Range> limits;  // On the type's own coordinate, such as a hinge's angle or a ball's swing.
  std::optional<Spring> spring;
  std::optional<Motor> motor;
  std::optional<Range> twist_limits;             // On a ball joint's rotation about its axis.
  std::array<std::optional<JointAxis>, 6> axes;  // Of a generic joint, ordered as kJointAxisNames. Absent: locked.

  // It breaks after 10 ms under a greater load, or in an impact with the energy to make it yield.
  std::optional<double> break_force;   // N. Absent: unbreakable.
  std::optional<double> break_torque;  // N·m about the anchor. Absent: unbreakable.
  bool collide = false;                // Whether the two bodies collide while joined.
  double friction = 0;                 // N·m about its free axes, and N along them.

  std::optional<double> start;     // Absent: `from_time`. A joint that starts late holds its bodies as they then are.
  std::optional<double> duration;  // Absent: for ever.

  std::optional<double> impact_time;  // Seconds. An impact then breaks it by an impulse of its strength times this.
  std::vector<JointKey> keys;         // In order of time.
};

}  // namespace tumble
