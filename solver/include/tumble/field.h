// Force fields. Members have the names and defaults of the scene format; see docs/reference/fields.md.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tumble/types.h"

namespace tumble {

// Accelerates each body by drag * (velocity - the body's velocity).
struct Wind {
  Vector velocity = {};
  double drag = 1;                    // 1/s.
  std::optional<double> air_density;  // kg/m³. Makes the wind act by area and mass, in place of `drag`.
};

enum class Falloff : std::uint8_t {
  kLinear,         // Full strength at the centre, falling to 0 at the radius.
  kConstant,       // Full strength within the radius, and 0 beyond it.
  kInverseSquare,  // Full strength within the radius, and scaled by (radius / distance)² beyond it.
};

// Pushes each body away from `center`, or with a negative value towards it. Exactly one of `strength` and `pressure`.
struct Radial {
  Vector center = {};
  std::optional<double> strength;  // m/s².
  std::optional<double> radius;    // Absent: unlimited.
  Falloff falloff = Falloff::kLinear;
  std::optional<double> pressure;  // Pa, on the area that the body shows to the centre.
};

struct Turbulence {
  double strength = 0;   // m/s², as a root mean square.
  double size = 1;       // The width of an eddy, in metres.
  double frequency = 1;  // 1/s.
  int seed = 0;
};

// The three accelerations are in m/s².
struct Vortex {
  double strength = 0;         // Around the axis.
  std::optional<Vector> axis;  // Through the field's origin. Absent: the up axis.
  double inward = 0;
  double lift = 0;
  double magnetic = 0;  // Teslas, around the axis.
};

struct Drag {
  double linear = 0;     // 1/s.
  double quadratic = 0;  // 1/m.
  double angular = 0;    // 1/s.
};

struct FieldKey {
  double time = 0;
  std::optional<Vector> position;  // Absent: the field's own.
  Quaternion rotation = {0, 0, 0, 1};
  double factor = 1;  // On the field's strength, or on the speed of a wind.
};

// From the field's origin, from its Z axis, along that axis, and the angle from it.
enum class RampMeasure : std::uint8_t { kDistance, kRadius, kHeight, kAngle };

// A factor that changes linearly between places, and holds outside them.
struct Ramp {
  RampMeasure measure = RampMeasure::kDistance;
  std::vector<double> at;  // Metres or radians, in order. Two equal places make a step.
  std::vector<double> factors;
};

// Exactly one of `electric`, `magnetic`, `wind`, `radial`, `turbulence`, `vortex`, `drag` and `uniform`.
struct Field {
  std::optional<Vector> electric;
  std::optional<Vector> magnetic;
  std::optional<Wind> wind;
  std::optional<Radial> radial;
  std::optional<double> start;     // Absent: `from_time`.
  std::optional<double> duration;  // Absent: for ever.
  std::optional<Turbulence> turbulence;
  std::optional<Vortex> vortex;
  std::optional<Drag> drag;
  Vector position = {};          // Of the field's origin.
  std::optional<double> radius;  // From the origin. Absent: unlimited.
  Falloff falloff = Falloff::kLinear;
  std::vector<FieldKey> keys;       // In order of time.
  std::optional<std::string> body;  // The id of the body that carries it.
  std::vector<std::string> layers;  // Empty: every body feels it.
  std::optional<Vector> uniform;    // m/s².
  std::vector<Ramp> ramps;
  bool by_charge = false;       // Whether it is multiplied by the size of a body's charge over its mass.
  bool pushes_carrier = false;  // Whether `body` feels it too.
};

}  // namespace tumble
