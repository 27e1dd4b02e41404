// Generated from proto/tumble/v1 by scripts/generate-fields. Do not edit.
// It is kept in the repository so that the solver builds without protoc.
// clang-format off
#pragma once

#include "solver/scene/field_spec.h"
#include "tumble/scene.h"

namespace tumble {

// An enum counts from 0 in the order of the format, without UNSPECIFIED.
static_assert(CountsFromZero(Pattern::kConcrete, Pattern::kGlass, Pattern::kWood, Pattern::kBricks));
static_assert(CountsFromZero(Preset::kConcrete, Preset::kBrick, Preset::kGlass, Preset::kWood));
static_assert(CountsFromZero(RampMeasure::kDistance, RampMeasure::kRadius, RampMeasure::kHeight, RampMeasure::kAngle));
static_assert(CountsFromZero(Falloff::kLinear, Falloff::kConstant, Falloff::kInverseSquare));
static_assert(CountsFromZero(JointType::kFixed, JointType::kBall, JointType::kHinge, JointType::kSlider, JointType::kDistance, JointType::kGeneric, JointType::kTube, JointType::kCone, JointType::kAngle));
static_assert(CountsFromZero(Fit::kBox, Fit::kSphere));
static_assert(CountsFromZero(Combine::kAverage, Combine::kMin, Combine::kMax, Combine::kMultiply, Combine::kGeometricMean));
static_assert(CountsFromZero(UpAxis::kZ, UpAxis::kY));
static_assert(CountsFromZero(Kind::kActive, Kind::kPassive));

template <> struct Fields<Fracture> {
  static constexpr std::string_view kName = "fracture";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "pieces", .number = 1, .min = 1, .max = 1e+07, .required = true}, of.pieces...);
    visit({.name = "seed", .number = 2}, of.seed...);
    visit({.name = "pattern", .number = 3}, of.pattern...);
    visit({.name = "focus", .number = 4, .min = -1e+12, .max = 1e+12}, of.focus...);
    visit({.name = "focus_radius", .number = 5, .min = 1e-12, .max = 1e+12}, of.focus_radius...);
    visit({.name = "grain", .number = 6, .min = -1e+12, .max = 1e+12}, of.grain...);
    visit({.name = "material", .number = 7}, of.material...);
    visit({.name = "strength", .number = 8, .min = 1e-12, .max = 1e+30}, of.strength...);
    visit({.name = "shear_strength", .number = 9, .min = 1e-12, .max = 1e+30}, of.shear_strength...);
    visit({.name = "compression_strength", .number = 10, .min = 1e-12, .max = 1e+30}, of.compression_strength...);
    visit({.name = "toughness", .number = 11, .min = 0, .max = 1e+30}, of.toughness...);
    visit({.name = "bend", .number = 12, .min = 0, .max = 3}, of.bend...);
  }
};

template <> struct Fields<Glue> {
  static constexpr std::string_view kName = "glue";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "bodies", .number = 1, .required = true}, of.bodies...);
    visit({.name = "material", .number = 2}, of.material...);
    visit({.name = "strength", .number = 3, .min = 1e-12, .max = 1e+30}, of.strength...);
    visit({.name = "shear_strength", .number = 4, .min = 1e-12, .max = 1e+30}, of.shear_strength...);
    visit({.name = "compression_strength", .number = 5, .min = 1e-12, .max = 1e+30}, of.compression_strength...);
    visit({.name = "toughness", .number = 6, .min = 0, .max = 1e+30}, of.toughness...);
    visit({.name = "bend", .number = 7, .min = 0, .max = 3}, of.bend...);
    visit({.name = "start", .number = 8, .min = -1e+12, .max = 1e+12}, of.start...);
    visit({.name = "duration", .number = 9, .min = 0, .max = 1e+12}, of.duration...);
    visit({.name = "gap", .number = 10, .min = 0, .max = 1e+12}, of.gap...);
    visit({.name = "ground", .number = 11}, of.ground...);
  }
};

template <> struct Fields<Weaken> {
  static constexpr std::string_view kName = "weaken";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "center", .number = 1, .min = -1e+12, .max = 1e+12}, of.center...);
    visit({.name = "radius", .number = 2, .min = 0, .max = 1e+12}, of.radius...);
    visit({.name = "end", .number = 3, .min = -1e+12, .max = 1e+12}, of.end...);
    visit({.name = "start", .number = 4, .min = -1e+12, .max = 1e+12}, of.start...);
    visit({.name = "speed", .number = 5, .min = 1e-12, .max = 1e+12}, of.speed...);
    visit({.name = "factor", .number = 6, .min = 0, .max = 1}, of.factor...);
    visit({.name = "bodies", .number = 7}, of.bodies...);
  }
};

template <> struct Fields<Key> {
  static constexpr std::string_view kName = "key";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "time", .number = 1, .min = -1e+12, .max = 1e+12}, of.time...);
    visit({.name = "matrix", .number = 2, .min = -1e+12, .max = 1e+12}, of.matrix...);
  }
};

template <> struct Fields<Target> {
  static constexpr std::string_view kName = "target";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "body", .number = 1, .required = true}, of.body...);
    visit({.name = "start", .number = 2, .min = -1e+12, .max = 1e+12}, of.start...);
    visit({.name = "time", .number = 3, .min = -1e+12, .max = 1e+12, .required = true}, of.time...);
    visit({.name = "position", .number = 4, .min = -1e+12, .max = 1e+12, .required = true}, of.position...);
    visit({.name = "rotation", .number = 5, .min = -1e+12, .max = 1e+12}, of.rotation...);
    visit({.name = "point", .number = 6, .min = -1e+12, .max = 1e+12}, of.point...);
    visit({.name = "max_acceleration", .number = 7, .min = 0, .max = 1e+30}, of.max_acceleration...);
  }
};

template <> struct Fields<Replay> {
  static constexpr std::string_view kName = "replay";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "body", .number = 1, .required = true}, of.body...);
    visit({.name = "keys", .number = 2, .required = true}, of.keys...);
    visit({.name = "until", .number = 3, .min = -1e+12, .max = 1e+12}, of.until...);
    visit({.name = "velocity", .number = 4}, of.velocity...);
    visit({.name = "angular_velocity", .number = 5}, of.angular_velocity...);
  }
};

template <> struct Fields<Period> {
  static constexpr std::string_view kName = "period";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "start", .number = 1, .min = -1e+12, .max = 1e+12, .required = true}, of.start...);
    visit({.name = "duration", .number = 2, .min = 0, .max = 1e+12}, of.duration...);
  }
};

template <> struct Fields<Retime> {
  static constexpr std::string_view kName = "retime";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "frame", .number = 1}, of.frame...);
    visit({.name = "time", .number = 2, .min = -1e+12, .max = 1e+12}, of.time...);
  }
};

template <> struct Fields<GravityKey> {
  static constexpr std::string_view kName = "gravity_key";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "time", .number = 1, .min = -1e+12, .max = 1e+12}, of.time...);
    visit({.name = "gravity", .number = 2, .min = -1e+30, .max = 1e+30, .required = true}, of.gravity...);
  }
};

template <> struct Fields<Field> {
  static constexpr std::string_view kName = "field";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "electric", .number = 1, .min = -1e+30, .max = 1e+30}, of.electric...);
    visit({.name = "magnetic", .number = 2, .min = -1e+30, .max = 1e+30}, of.magnetic...);
    visit({.name = "wind", .number = 3}, of.wind...);
    visit({.name = "radial", .number = 4}, of.radial...);
    visit({.name = "start", .number = 5, .min = -1e+12, .max = 1e+12}, of.start...);
    visit({.name = "duration", .number = 6, .min = 0, .max = 1e+12}, of.duration...);
    visit({.name = "turbulence", .number = 7}, of.turbulence...);
    visit({.name = "vortex", .number = 8}, of.vortex...);
    visit({.name = "drag", .number = 9}, of.drag...);
    visit({.name = "position", .number = 10, .min = -1e+12, .max = 1e+12}, of.position...);
    visit({.name = "radius", .number = 11, .min = 1e-12, .max = 1e+12}, of.radius...);
    visit({.name = "falloff", .number = 12}, of.falloff...);
    visit({.name = "keys", .number = 13}, of.keys...);
    visit({.name = "body", .number = 14}, of.body...);
    visit({.name = "layers", .number = 15}, of.layers...);
    visit({.name = "uniform", .number = 16, .min = -1e+30, .max = 1e+30}, of.uniform...);
    visit({.name = "ramps", .number = 17}, of.ramps...);
    visit({.name = "by_charge", .number = 18}, of.by_charge...);
    visit({.name = "pushes_carrier", .number = 19}, of.pushes_carrier...);
  }
};

template <> struct Fields<Ramp> {
  static constexpr std::string_view kName = "ramp";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "measure", .number = 1}, of.measure...);
    visit({.name = "at", .number = 2, .min = -1e+12, .max = 1e+12, .required = true}, of.at...);
    visit({.name = "factors", .number = 3, .min = -1e+30, .max = 1e+30, .required = true}, of.factors...);
  }
};

template <> struct Fields<FieldKey> {
  static constexpr std::string_view kName = "field_key";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "time", .number = 1, .min = -1e+12, .max = 1e+12}, of.time...);
    visit({.name = "position", .number = 2, .min = -1e+12, .max = 1e+12}, of.position...);
    visit({.name = "rotation", .number = 3, .min = -1e+12, .max = 1e+12}, of.rotation...);
    visit({.name = "factor", .number = 4, .min = -1e+12, .max = 1e+12}, of.factor...);
  }
};

template <> struct Fields<Wind> {
  static constexpr std::string_view kName = "wind";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "velocity", .number = 1, .min = -1e+30, .max = 1e+30, .required = true}, of.velocity...);
    visit({.name = "drag", .number = 2, .min = 0, .max = 1e+12}, of.drag...);
    visit({.name = "air_density", .number = 3, .min = 0, .max = 1e+12}, of.air_density...);
  }
};

template <> struct Fields<Radial> {
  static constexpr std::string_view kName = "radial";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "center", .number = 1, .min = -1e+12, .max = 1e+12}, of.center...);
    visit({.name = "strength", .number = 2, .min = -1e+30, .max = 1e+30}, of.strength...);
    visit({.name = "radius", .number = 3, .min = 1e-12, .max = 1e+12}, of.radius...);
    visit({.name = "falloff", .number = 4}, of.falloff...);
    visit({.name = "pressure", .number = 5, .min = -1e+30, .max = 1e+30}, of.pressure...);
  }
};

template <> struct Fields<Turbulence> {
  static constexpr std::string_view kName = "turbulence";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "strength", .number = 1, .min = -1e+30, .max = 1e+30, .required = true}, of.strength...);
    visit({.name = "size", .number = 2, .min = 1e-12, .max = 1e+12}, of.size...);
    visit({.name = "frequency", .number = 3, .min = 0, .max = 1e+06}, of.frequency...);
    visit({.name = "seed", .number = 4}, of.seed...);
  }
};

template <> struct Fields<Vortex> {
  static constexpr std::string_view kName = "vortex";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "strength", .number = 1, .min = -1e+30, .max = 1e+30, .required = true}, of.strength...);
    visit({.name = "axis", .number = 2, .min = -1e+12, .max = 1e+12}, of.axis...);
    visit({.name = "inward", .number = 3, .min = -1e+30, .max = 1e+30}, of.inward...);
    visit({.name = "lift", .number = 4, .min = -1e+30, .max = 1e+30}, of.lift...);
    visit({.name = "magnetic", .number = 5, .min = -1e+30, .max = 1e+30}, of.magnetic...);
  }
};

template <> struct Fields<Drag> {
  static constexpr std::string_view kName = "drag";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "linear", .number = 1, .min = 0, .max = 1e+12}, of.linear...);
    visit({.name = "quadratic", .number = 2, .min = 0, .max = 1e+12}, of.quadratic...);
    visit({.name = "angular", .number = 3, .min = 0, .max = 1e+12}, of.angular...);
  }
};

template <> struct Fields<Joint> {
  static constexpr std::string_view kName = "joint";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "id", .number = 1, .required = true}, of.id...);
    visit({.name = "type", .number = 2, .required = true}, of.type...);
    visit({.name = "a", .number = 3, .required = true}, of.a...);
    visit({.name = "b", .number = 4}, of.b...);
    visit({.name = "anchor", .number = 5, .min = -1e+12, .max = 1e+12}, of.anchor...);
    visit({.name = "axis", .number = 6, .min = -1e+12, .max = 1e+12}, of.axis...);
    visit({.name = "anchor_a", .number = 7, .min = -1e+12, .max = 1e+12}, of.anchor_a...);
    visit({.name = "frame_a", .number = 8}, of.frame_a...);
    visit({.name = "frame_b", .number = 9}, of.frame_b...);
    visit({.name = "limits", .number = 10, .min = -1e+12, .max = 1e+12}, of.limits...);
    visit({.name = "spring", .number = 11}, of.spring...);
    visit({.name = "motor", .number = 12}, of.motor...);
    visit({.name = "twist_limits", .number = 13, .min = -1e+12, .max = 1e+12}, of.twist_limits...);
    visit({.name = "linear_x", .number = 14}, of.axes[0]...);
    visit({.name = "linear_y", .number = 15}, of.axes[1]...);
    visit({.name = "linear_z", .number = 16}, of.axes[2]...);
    visit({.name = "angular_x", .number = 17}, of.axes[3]...);
    visit({.name = "angular_y", .number = 18}, of.axes[4]...);
    visit({.name = "angular_z", .number = 19}, of.axes[5]...);
    visit({.name = "break_force", .number = 20, .min = 0}, of.break_force...);
    visit({.name = "break_torque", .number = 21, .min = 0}, of.break_torque...);
    visit({.name = "collide", .number = 22}, of.collide...);
    visit({.name = "friction", .number = 23, .min = 0, .max = 1e+30}, of.friction...);
    visit({.name = "start", .number = 24, .min = -1e+12, .max = 1e+12}, of.start...);
    visit({.name = "duration", .number = 25, .min = 0, .max = 1e+12}, of.duration...);
    visit({.name = "impact_time", .number = 26, .min = 1e-12, .max = 1e+12}, of.impact_time...);
    visit({.name = "keys", .number = 27}, of.keys...);
  }
};

template <> struct Fields<JointKey> {
  static constexpr std::string_view kName = "joint_key";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "time", .number = 1, .min = -1e+12, .max = 1e+12}, of.time...);
    visit({.name = "axis", .number = 2}, of.axis...);
    visit({.name = "spring", .number = 3}, of.spring...);
    visit({.name = "motor", .number = 4}, of.motor...);
    visit({.name = "break_force", .number = 5, .min = 0}, of.break_force...);
    visit({.name = "break_torque", .number = 6, .min = 0}, of.break_torque...);
  }
};

template <> struct Fields<JointFrame> {
  static constexpr std::string_view kName = "joint_frame";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "position", .number = 1, .min = -1e+12, .max = 1e+12}, of.position...);
    visit({.name = "rotation", .number = 2, .min = -1e+12, .max = 1e+12}, of.rotation...);
  }
};

template <> struct Fields<JointAxis> {
  static constexpr std::string_view kName = "joint_axis";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "limits", .number = 1, .min = -1e+12, .max = 1e+12}, of.limits...);
    visit({.name = "spring", .number = 2}, of.spring...);
    visit({.name = "motor", .number = 3}, of.motor...);
  }
};

template <> struct Fields<Spring> {
  static constexpr std::string_view kName = "spring";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "stiffness", .number = 1, .min = 0, .max = 1e+30}, of.stiffness...);
    visit({.name = "damping", .number = 2, .min = 0, .max = 1e+30}, of.damping...);
    visit({.name = "rest", .number = 3, .min = -1e+12, .max = 1e+12}, of.rest...);
    visit({.name = "speed", .number = 4, .min = -1e+12, .max = 1e+12}, of.speed...);
    visit({.name = "slack", .number = 5, .min = 0, .max = 1e+12}, of.slack...);
    visit({.name = "max_force", .number = 6, .min = 0, .max = 1e+30}, of.max_force...);
    visit({.name = "per_mass", .number = 7}, of.per_mass...);
  }
};

template <> struct Fields<Motor> {
  static constexpr std::string_view kName = "motor";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "speed", .number = 1, .min = -1e+12, .max = 1e+12}, of.speed...);
    visit({.name = "max_force", .number = 2, .min = 0, .max = 1e+30}, of.max_force...);
  }
};

template <> struct Fields<Rig> {
  static constexpr std::string_view kName = "rig";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "id", .number = 1, .required = true}, of.id...);
    visit({.name = "bones", .number = 2, .required = true}, of.bones...);
    visit({.name = "internal_strength", .number = 3, .min = 0, .max = 1}, of.internal_strength...);
    visit({.name = "gravity_scale", .number = 4, .min = -1e+30, .max = 1e+30}, of.gravity_scale...);
    visit({.name = "spring", .number = 5, .min = 0, .max = 1e+30}, of.spring...);
    visit({.name = "damper", .number = 6, .min = 0, .max = 1e+30}, of.damper...);
    visit({.name = "spring_range", .number = 7, .min = 0, .max = 1e+30}, of.spring_range...);
    visit({.name = "damper_range", .number = 8, .min = 0, .max = 1e+30}, of.damper_range...);
    visit({.name = "stretchy", .number = 9}, of.stretchy...);
  }
};

template <> struct Fields<Bone> {
  static constexpr std::string_view kName = "bone";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "id", .number = 1, .required = true}, of.id...);
    visit({.name = "parent", .number = 2}, of.parent...);
    visit({.name = "matrix", .number = 3, .min = -1e+12, .max = 1e+12}, of.matrix...);
    visit({.name = "keys", .number = 7}, of.keys...);
    visit({.name = "tip", .number = 8, .min = -1e+12, .max = 1e+12}, of.tip...);
    visit({.name = "spring", .number = 9, .min = 0, .max = 1e+30}, of.spring...);
    visit({.name = "damper", .number = 10, .min = 0, .max = 1e+30}, of.damper...);
    visit({.name = "rigid", .number = 11}, of.rigid...);
    visit({.name = "radius", .number = 12, .min = 0, .max = 1e+12}, of.radius...);
  }
};

template <> struct Fields<Box> {
  static constexpr std::string_view kName = "box";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "half", .number = 1, .min = 1e-12, .max = 1e+12, .required = true}, of.half...);
  }
};

template <> struct Fields<Sphere> {
  static constexpr std::string_view kName = "sphere";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "radius", .number = 1, .min = 1e-12, .max = 1e+12, .required = true}, of.radius...);
  }
};

template <> struct Fields<Bounds> {
  static constexpr std::string_view kName = "bounds";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "min", .number = 1, .min = -1e+12, .max = 1e+12, .required = true}, of.min...);
    visit({.name = "max", .number = 2, .min = -1e+12, .max = 1e+12, .required = true}, of.max...);
    visit({.name = "fit", .number = 3}, of.fit...);
  }
};

template <> struct Fields<Capsule> {
  static constexpr std::string_view kName = "capsule";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "radius", .number = 1, .min = 1e-12, .max = 1e+12, .required = true}, of.radius...);
    visit({.name = "half_height", .number = 2, .min = 0, .max = 1e+12}, of.half_height...);
  }
};

template <> struct Fields<Cylinder> {
  static constexpr std::string_view kName = "cylinder";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "radius", .number = 1, .min = 1e-12, .max = 1e+12, .required = true}, of.radius...);
    visit({.name = "half_height", .number = 2, .min = 1e-12, .max = 1e+12, .required = true}, of.half_height...);
  }
};

template <> struct Fields<Hull> {
  static constexpr std::string_view kName = "hull";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "points", .number = 1, .min = -1e+12, .max = 1e+12, .required = true}, of.points...);
  }
};

template <> struct Fields<Mesh> {
  static constexpr std::string_view kName = "mesh";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "points", .number = 1, .min = -1e+12, .max = 1e+12, .required = true}, of.points...);
    visit({.name = "triangles", .number = 2, .required = true}, of.triangles...);
    visit({.name = "keys", .number = 3}, of.keys...);
  }
};

template <> struct Fields<MeshKey> {
  static constexpr std::string_view kName = "mesh_key";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "time", .number = 1, .min = -1e+12, .max = 1e+12}, of.time...);
    visit({.name = "points", .number = 2, .min = -1e+12, .max = 1e+12, .required = true}, of.points...);
  }
};

template <> struct Fields<PointMasses> {
  static constexpr std::string_view kName = "point_masses";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "points", .number = 1, .min = -1e+12, .max = 1e+12, .required = true}, of.points...);
    visit({.name = "masses", .number = 2, .min = 0, .max = 1e+30, .required = true}, of.masses...);
  }
};

template <> struct Fields<Compound> {
  static constexpr std::string_view kName = "compound";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "parts", .number = 1, .required = true}, of.parts...);
  }
};

template <> struct Fields<Part> {
  static constexpr std::string_view kName = "part";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "shape", .number = 1, .required = true}, of.shape...);
    visit({.name = "matrix", .number = 2, .min = -1e+12, .max = 1e+12}, of.matrix...);
    visit({.name = "mass", .number = 6, .min = 0, .max = 1e+30}, of.mass...);
    visit({.name = "density", .number = 7, .min = 0, .max = 1e+30}, of.density...);
    visit({.name = "friction", .number = 8, .min = 0, .max = 1e+06}, of.friction...);
    visit({.name = "bounce", .number = 9, .min = 0, .max = 1}, of.bounce...);
    visit({.name = "rolling_friction", .number = 10, .min = 0, .max = 1e+12}, of.rolling_friction...);
    visit({.name = "friction_combine", .number = 11}, of.friction_combine...);
    visit({.name = "bounce_combine", .number = 12}, of.bounce_combine...);
    visit({.name = "layers", .number = 13}, of.layers...);
    visit({.name = "collides_with", .number = 14}, of.collides_with...);
    visit({.name = "static_friction", .number = 15, .min = 0, .max = 1e+06}, of.static_friction...);
  }
};

template <> struct Fields<Scene> {
  static constexpr std::string_view kName = "scene";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "settings", .number = 1}, of.settings...);
    visit({.name = "bodies", .number = 2}, of.bodies...);
    visit({.name = "forces", .number = 4}, of.forces...);
    visit({.name = "impulses", .number = 5}, of.impulses...);
    visit({.name = "fields", .number = 6}, of.fields...);
    visit({.name = "shapes", .number = 7}, of.shapes...);
    visit({.name = "joints", .number = 8}, of.joints...);
    visit({.name = "rigs", .number = 9}, of.rigs...);
    visit({.name = "glue", .number = 10}, of.glue...);
    visit({.name = "weaken", .number = 11}, of.weaken...);
    visit({.name = "targets", .number = 12}, of.targets...);
    visit({.name = "replays", .number = 13}, of.replays...);
  }
};

template <> struct Fields<Settings> {
  static constexpr std::string_view kName = "settings";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "fps", .number = 1, .min = 0.001, .max = 1e+06}, of.fps...);
    visit({.name = "from", .number = 2, .min = -1e+12, .max = 1e+12}, of.from_time...);
    visit({.name = "to", .number = 3, .min = -1e+12, .max = 1e+12}, of.to_time...);
    visit({.name = "first_frame", .number = 4}, of.first_frame...);
    visit({.name = "substeps", .number = 5, .min = 1, .max = 100000}, of.substeps...);
    visit({.name = "up_axis", .number = 6}, of.up_axis...);
    visit({.name = "gravity", .number = 7}, of.gravity...);
    visit({.name = "ground", .number = 8}, of.ground...);
    visit({.name = "freeze", .number = 9}, of.freeze...);
    visit({.name = "settle", .number = 10}, of.settle...);
    visit({.name = "linear_damping", .number = 11, .min = 0, .max = 1e+12}, of.linear_damping...);
    visit({.name = "angular_damping", .number = 12, .min = 0, .max = 1e+12}, of.angular_damping...);
    visit({.name = "max_speed", .number = 13, .min = 0}, of.max_speed...);
    visit({.name = "max_spin", .number = 14, .min = 0}, of.max_spin...);
    visit({.name = "until_settled", .number = 15}, of.until_settled...);
    visit({.name = "record", .number = 16}, of.record...);
    visit({.name = "samples", .number = 17, .min = 1, .max = 1000}, of.samples...);
    visit({.name = "retime", .number = 18}, of.retime...);
    visit({.name = "seed", .number = 19}, of.seed...);
    visit({.name = "gravity_keys", .number = 20}, of.gravity_keys...);
    visit({.name = "friction_combine", .number = 21}, of.friction_combine...);
    visit({.name = "bounce_combine", .number = 22}, of.bounce_combine...);
  }
};

template <> struct Fields<Record> {
  static constexpr std::string_view kName = "record";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "velocities", .number = 1}, of.velocities...);
    visit({.name = "impacts", .number = 2}, of.impacts...);
    visit({.name = "min_impact_speed", .number = 3, .min = 0}, of.min_impact_speed...);
  }
};

template <> struct Fields<Ground> {
  static constexpr std::string_view kName = "ground";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "enabled", .number = 1}, of.enabled...);
    visit({.name = "height", .number = 2, .min = -1e+12, .max = 1e+12}, of.height...);
    visit({.name = "friction", .number = 3, .min = 0, .max = 1e+06}, of.friction...);
    visit({.name = "bounce", .number = 4, .min = 0, .max = 1}, of.bounce...);
    visit({.name = "rolling_friction", .number = 5, .min = 0, .max = 1e+12}, of.rolling_friction...);
    visit({.name = "static_friction", .number = 6, .min = 0, .max = 1e+06}, of.static_friction...);
  }
};

template <> struct Fields<Freeze> {
  static constexpr std::string_view kName = "freeze";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "enabled", .number = 1}, of.enabled...);
    visit({.name = "speed", .number = 2, .min = 0}, of.speed...);
    visit({.name = "spin", .number = 3, .min = 0}, of.spin...);
    visit({.name = "frames", .number = 4, .min = 0}, of.frames...);
  }
};

template <> struct Fields<Settle> {
  static constexpr std::string_view kName = "settle";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "speed", .number = 1, .min = 0}, of.speed...);
    visit({.name = "spin", .number = 2, .min = 0}, of.spin...);
    visit({.name = "hold", .number = 3, .min = 0}, of.hold...);
  }
};

template <> struct Fields<Body> {
  static constexpr std::string_view kName = "body";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "id", .number = 1, .required = true}, of.id...);
    visit({.name = "kind", .number = 2}, of.kind...);
    visit({.name = "shape", .number = 3, .required = true}, of.shape...);
    visit({.name = "matrix", .number = 4, .min = -1e+12, .max = 1e+12}, of.matrix...);
    visit({.name = "mass", .number = 8}, of.mass...);
    visit({.name = "friction", .number = 9, .min = 0, .max = 1e+06}, of.friction...);
    visit({.name = "bounce", .number = 10, .min = 0, .max = 1}, of.bounce...);
    visit({.name = "velocity", .number = 11}, of.velocity...);
    visit({.name = "angular_velocity", .number = 12}, of.angular_velocity...);
    visit({.name = "freeze", .number = 13}, of.freeze...);
    visit({.name = "keys", .number = 14}, of.keys...);
    visit({.name = "release_time", .number = 15, .min = -1e+12, .max = 1e+12}, of.release_time...);
    visit({.name = "density", .number = 16}, of.density...);
    visit({.name = "center_of_mass", .number = 17, .min = -1e+12, .max = 1e+12}, of.center_of_mass...);
    visit({.name = "inertia", .number = 18}, of.inertia...);
    visit({.name = "gravity_scale", .number = 19, .min = -1e+30, .max = 1e+30}, of.gravity_scale...);
    visit({.name = "linear_damping", .number = 20, .min = 0, .max = 1e+12}, of.linear_damping...);
    visit({.name = "angular_damping", .number = 21, .min = 0, .max = 1e+12}, of.angular_damping...);
    visit({.name = "max_speed", .number = 22, .min = 0}, of.max_speed...);
    visit({.name = "max_spin", .number = 23, .min = 0}, of.max_spin...);
    visit({.name = "start_frozen", .number = 24}, of.start_frozen...);
    visit({.name = "charge", .number = 25, .min = -1e+30, .max = 1e+30}, of.charge...);
    visit({.name = "lock", .number = 26}, of.lock...);
    visit({.name = "rolling_friction", .number = 27, .min = 0, .max = 1e+12}, of.rolling_friction...);
    visit({.name = "friction_combine", .number = 28}, of.friction_combine...);
    visit({.name = "bounce_combine", .number = 29}, of.bounce_combine...);
    visit({.name = "layers", .number = 30}, of.layers...);
    visit({.name = "collides_with", .number = 31}, of.collides_with...);
    visit({.name = "static_friction", .number = 32, .min = 0, .max = 1e+06}, of.static_friction...);
    visit({.name = "surface_velocity", .number = 33, .min = -1e+06, .max = 1e+06}, of.surface_velocity...);
    visit({.name = "fracture", .number = 34}, of.fracture...);
    visit({.name = "material", .number = 35}, of.material...);
    visit({.name = "animated", .number = 36}, of.animated...);
    visit({.name = "birth", .number = 37, .min = -1e+12, .max = 1e+12}, of.birth...);
  }
};

template <> struct Fields<Lock> {
  static constexpr std::string_view kName = "lock";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "position", .number = 1}, of.position...);
    visit({.name = "rotation", .number = 2}, of.rotation...);
  }
};

template <> struct Fields<Force> {
  static constexpr std::string_view kName = "force";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "body", .number = 1}, of.body...);
    visit({.name = "force", .number = 2, .min = -1e+30, .max = 1e+30}, of.force...);
    visit({.name = "acceleration", .number = 3, .min = -1e+30, .max = 1e+30}, of.acceleration...);
    visit({.name = "torque", .number = 4, .min = -1e+30, .max = 1e+30}, of.torque...);
    visit({.name = "point", .number = 5, .min = -1e+12, .max = 1e+12}, of.point...);
    visit({.name = "start", .number = 6, .min = -1e+12, .max = 1e+12}, of.start...);
    visit({.name = "duration", .number = 7, .min = 0, .max = 1e+12}, of.duration...);
  }
};

template <> struct Fields<Impulse> {
  static constexpr std::string_view kName = "impulse";
  static void ForEach(const auto& visit, auto&... of) {
    visit({.name = "body", .number = 1, .required = true}, of.body...);
    visit({.name = "time", .number = 2, .min = -1e+12, .max = 1e+12}, of.time...);
    visit({.name = "impulse", .number = 3, .min = -1e+30, .max = 1e+30}, of.impulse...);
    visit({.name = "angular_impulse", .number = 4, .min = -1e+30, .max = 1e+30}, of.angular_impulse...);
    visit({.name = "point", .number = 5, .min = -1e+12, .max = 1e+12}, of.point...);
  }
};

template <> struct Fields<BodyFreeze> : Fields<Freeze> {};

}  // namespace tumble
