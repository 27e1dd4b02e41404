// What holds two bodies together; see docs/reference/joints.md.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "tumble/types.h"

namespace tumble {

enum class JointType : std::uint8_t { kFixed, kBall, kHinge, kSlider, kDistance, kGeneric, kTube, kCone, kAngle };

// In a body's placement space. X is the joint's axis.
struct JointFrame {
  Vector position = {};
  Quaternion rotation = {0, 0, 0, 1};
};

// Pushes by stiffness * (rest - position) + damping * (speed - the joint's speed).
struct Spring {
  double stiffness = 0;
  double damping = 0;
  std::optional<double> rest;  // Absent: 0, or a distance joint's first length.
  double speed = 0;
  double slack = 0;                 // Within this of `rest` it does nothing, and it stretches from there.
  std::optional<double> max_force;  // Absent: no limit.
  bool per_mass = false;            // Whether stiffness and damping are for each unit of the mass that they move.
};

struct Motor {
  double speed = 0;
  std::optional<double> max_force;  // Newtons, or N·m about an axis. Absent: no limit.
};

// A way in which a joint may move. Units are metres along an axis, and radians about one.
struct JointAxis {
  std::optional<Range> limits;
  std::optional<Spring> spring;
  std::optional<Motor> motor;
};

inline constexpr std::array<const char*, 6> kJointAxisNames = {"linear_x",  "linear_y",  "linear_z",
                                                               "angular_x", "angular_y", "angular_z"};

// Positions and angles are those of `a`, as seen from `b`.
struct Joint {
  std::string id;
  JointType type = JointType::kFixed;
  std::string a;                 // A body's id.
  std::optional<std::string> b;  // Absent: the world.

  // Either these, in world space at the first frame...
  std::optional<Vector> anchor;    // Absent: midway between the centres of mass.
  std::optional<Vector> axis;      // Absent: X. A hinge, a slider, a tube and a cone need it.
  std::optional<Vector> anchor_a;  // A distance joint's end on `a`; `anchor` is its end on `b`. Absent: each centre.
  // ...or these. If only one is given, the other starts in the same place.
  std::optional<JointFrame> frame_a;
  std::optional<JointFrame> frame_b;

  std::optional<Range> limits;  // Of what the type measures, such as a hinge's angle or a ball's swing.
  std::optional<Spring> spring;
  std::optional<Motor> motor;
  std::optional<Range> twist_limits;             // A ball's, about its axis.
  std::array<std::optional<JointAxis>, 6> axes;  // A generic joint's, as kJointAxisNames. Absent: locked.

  std::optional<double> break_force;  // Absent: unbreakable.
  std::optional<double> break_torque;
  bool collide = false;  // Whether the two bodies collide while joined.
};

}  // namespace tumble
