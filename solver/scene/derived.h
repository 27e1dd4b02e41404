// Values that are derived from a valid scene's fields. Times are in seconds on the scene's clock.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "solver/geometry/placement.h"
#include "tumble/scene.h"

namespace tumble {

// The index of each item in one of the scene's lists. The keys point into the scene.
using IndexById = std::unordered_map<std::string_view, int>;

inline int UpIndex(const Settings& settings) { return settings.up_axis == UpAxis::kY ? 1 : 2; }
inline Vec3 Up(const Settings& settings) { return kUnitMatrix[UpIndex(settings)]; }

// In m/s², with the default filled in.
inline Vec3 GravityOf(const Settings& settings) {
  return settings.gravity ? ToVec3(*settings.gravity) : Up(settings) * -kStandardGravity;
}

// Converts a duration to substeps.
inline double StepsIn(const Settings& settings, double seconds) { return seconds * (settings.fps * settings.substeps); }

// Converts a time to substeps since the first frame. A result within rounding error of a whole number becomes that
// number, so that an event at a frame's time does not land in the substep before.
double StepsAt(const Settings& settings, double time);

// When an active body starts to be simulated: at its release time, but not before the first frame.
double ActivationTime(const Settings& settings, const Body& body);

// The time of the last scripted event up to `to_time`: the end of a keyed move, a release, an impulse, or the start or
// end of a force, a field, a joint, glue or a weakening.
double LastEventTime(const Scene& scene);

// The placement that a body's keys give it at `time`, or its matrix if it has no keys.
Matrix PlacementAt(const Body& body, double time);

inline std::string OutputId(const Rig& rig, const Bone& bone) { return rig.id + "/" + bone.id; }

// Like OutputIds(), but with a fractured body's own id in place of its pieces'.
std::vector<std::string> IdsBeforeCutting(const Scene& scene);

// Whether the type constrains only one distance or angle, which is never negative.
inline bool ConstrainsMagnitude(JointType type) {
  using enum JointType;
  return type == kDistance || type == kTube || type == kCone || type == kAngle;
}

}  // namespace tumble
