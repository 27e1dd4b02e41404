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

// A force or a field that lasts no longer than this many seconds strikes a cluster as one blow.
inline constexpr double kMaxPulseTime = 0.1;

inline int UpIndex(const Settings& settings) { return settings.up_axis == UpAxis::kY ? 1 : 2; }
inline Vec3 Up(const Settings& settings) { return kUnitMatrix[UpIndex(settings)]; }

// In m/s², with the default filled in.
inline Vec3 GravityOf(const Settings& settings) {
  return settings.gravity ? ToVec3(*settings.gravity) : Up(settings) * -kStandardGravity;
}

// Converts a duration to substeps.
inline double StepsIn(const Settings& settings, double seconds) { return seconds * (settings.fps * settings.substeps); }

// A count of substeps within rounding error of a whole number becomes that number, so that an event at a frame's time
// does not land in the substep before.
double Snapped(double steps);

// Converts a time to substeps since the first frame, and back.
inline double StepsAt(const Settings& settings, double time) {
  return Snapped(StepsIn(settings, time - settings.from_time));
}
inline double TimeAt(const Settings& settings, double steps) {
  return settings.from_time + steps / settings.substeps / settings.fps;
}

// Whether an active body's release is at the latest time that a scene can give, which stands for never.
inline bool IsNeverReleased(const Body& body) { return body.release_time == kLongestLength; }

// Whether it also has no keys and no birth, and so acts as a passive body that stands still.
inline bool IsHeldForEver(const Body& body) { return IsNeverReleased(body) && body.keys.empty() && !body.birth; }

// When an active body starts to be simulated: at its release time, but not before the first frame.
double ActivationTime(const Settings& settings, const Body& body);

// The time of the last scripted event up to EndTime(): the end of a keyed change, a release, an impulse, a target, or
// the start or end of a force, a field, a joint, glue or a weakening.
double LastEventTime(const Scene& scene);

// A field with what it takes from the settings filled in: the axis of a vortex, and the seed of a turbulence.
Field WithSettings(Field field, const Settings& settings);

// The scene's targets in order of start, each of which has its start filled in.
std::vector<Target> TargetsInOrder(const Scene& scene);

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
