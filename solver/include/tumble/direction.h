// What directs a shot. Members have the names and defaults of the scene format; see docs/reference/direction.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tumble/types.h"

namespace tumble {

// Steers a body so that its `point` is at `position` at `time`.
struct Target {
  std::string body;             // An id.
  std::optional<double> start;  // Absent: the time of the body's previous target, or else `from_time`.
  double time = 0;
  Vector position = {};
  std::optional<Quaternion> rotation;
  Vector point = {};                       // In the body's local space.
  std::optional<double> max_acceleration;  // m/s².
};

// Makes an active body or a piece repeat an earlier bake.
struct Replay {
  std::string body;  // An id.
  std::vector<Key> keys;
  std::optional<double> until;             // Absent: for ever.
  std::optional<Vector> velocity;          // Of its origin at `until`. Absent: estimated from the keys.
  std::optional<Vector> angular_velocity;  // The same.
};

struct Period {
  double start = 0;
  std::optional<double> duration;  // Absent: for ever.
};

// The time on the scene's clock that the output frame with this number shows.
struct Retime {
  int frame = 0;
  double time = 0;
};

struct GravityKey {
  double time = 0;
  Vector gravity = {};
};

}  // namespace tumble
