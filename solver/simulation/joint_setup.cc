// Builds the solver's joints from the scene's.
#include <algorithm>
#include <cmath>
#include <limits>

#include "solver/dynamics/joint/joint_frames.h"
#include "solver/simulation/hinge_lines.h"
#include "solver/simulation/joint_rules.h"
#include "solver/simulation/setup.h"
#include "tumble/text.h"

namespace tumble {
namespace {

constexpr double kUnbreakable = std::numeric_limits<double>::infinity();
// A joint starts out of place if a coordinate is further than this from the values that the joint allows.
constexpr double kLinearTolerance = 1e-3;   // In thicknesses of the thinner active body.
constexpr double kAngularTolerance = 1e-2;  // Radians.

using FramePair = std::array<Pose, 2>;  // A joint's frames on `a` and on `b`, in world space.

Vec3 CentreOf(const Bodies& bodies, int body) { return bodies.state[body].displacement.position; }

FramePair WorldFramesOf(const Scene& scene, const Bodies& bodies, const Joint& joint, int a, int b) {
  // Under a mirrored placement, the frame's X and Y axes are mirrored, and Z keeps the frame right-handed.
  const auto to_world = [&](const JointFrame& frame, int body) {
    const Matrix placement =
        body == bodies.ground() ? kIdentity : PlacementAt(scene.bodies[body], scene.settings.from_time);
    const Mat3 linear = Linear(placement);
    return Pose{Origin(placement) + linear * ToVec3(frame.position),
                ToQuat(RigidAxes(linear * ToMatrix(UnitQuat(frame.rotation)), {0, 1, 2}))};
  };
  if (joint.frame_a || joint.frame_b) {
    const Pose on_a = joint.frame_a ? to_world(*joint.frame_a, a) : to_world(*joint.frame_b, b);
    return {on_a, joint.frame_b ? to_world(*joint.frame_b, b) : on_a};
  }
  const Quat rotation = joint.axis ? ShortestArc({1, 0, 0}, Normalized(ToVec3(*joint.axis))) : kNoRotation;
  const auto at = [&](const std::optional<Vector>& anchor, Vec3 default_anchor) {
    return Pose{anchor ? ToVec3(*anchor) : default_anchor, rotation};
  };
  const Vec3 centre_a = CentreOf(bodies, a);
  const Vec3 centre_b = CentreOf(bodies, b);
  if (joint.type == JointType::kDistance) return {at(joint.anchor_a, centre_a), at(joint.anchor, centre_b)};
  const Pose both = at(joint.anchor, joint.b ? (centre_a + centre_b) / 2 : centre_a);
  return {both, both};
}

// Engages the limits that the axis starts at, so that a taut rope does not have to be found link by link.
AxisState GuessLimits(const FreeAxis& axis, double value, double tolerance) {
  return {.low_limit = value < axis.low + tolerance ? Bound::kNeither : Bound::kLow,
          .high_limit = value > axis.high - tolerance ? Bound::kNeither : Bound::kHigh};
}

// Sets up the states of the joint that was added last, and marks its free axes that start outside their limits. Returns
// the error of the first coordinate that is out of place, such as "0.5 m", or "" if none is.
std::string CheckInitialPose(const Bodies& bodies, Joints& joints) {
  const JointTraits& joint = joints.traits.back();
  const JointFrames frames(joint, bodies.CurrentPose(joint.a), bodies.CurrentPose(joint.b), 0);
  std::string first_error;
  for (int i = 0; i < joint.layout.count; ++i) {
    const Coordinate coordinate = joint.layout.coordinates[i];
    const double value = coordinate == Coordinate::kSpin ? 0 : frames.Measure(coordinate).value;
    const double tolerance = IsLinear(coordinate) ? kLinearTolerance * joint.size : kAngularTolerance;
    FreeAxis* axis = i < joint.layout.locked ? nullptr : &joints.free_axes[joints.AxisIndex(joints.size() - 1, i)];
    if (axis != nullptr) joints.axis_states.push_back(GuessLimits(*axis, value, tolerance));
    const double allowed = axis == nullptr ? joint.layout.locked_at[i] : std::clamp(value, axis->low, axis->high);
    const double error = std::abs(value - allowed);
    if (error <= tolerance) continue;
    if (axis != nullptr) axis->starts_outside = true;
    if (first_error.empty()) first_error = FormatNumber(error) + (IsLinear(coordinate) ? " m" : " rad");
  }
  joints.states.push_back({.has_initial_error = !first_error.empty()});
  return first_error;
}

// Returns the first angular limit that is a whole number from 10 to 360, and so was probably meant as degrees.
std::optional<double> FindLimitInDegrees(const JointRules& rules) {
  for (int i = rules.layout.locked; i < rules.layout.count; ++i) {
    const FreeAxis& axis = rules.free_axes[i - rules.layout.locked];
    const double limit = std::max(-axis.low, axis.high);
    if (!IsLinear(rules.layout.coordinates[i]) && limit >= 10 && limit <= 360 && limit == std::floor(limit))
      return limit;
  }
  return std::nullopt;
}

// Schedules the keys of the joint that was added last.
void AddKeys(const Settings& settings, const Joint& joint, double length, Joints& joints) {
  if (joint.keys.empty()) return;
  const int index = joints.size() - 1;
  const std::span<const FreeAxis> first = joints.FreeAxesOf(index);
  KeyedSettings now = {{}, joints.traits[index].break_force, joints.traits[index].break_torque, false};
  std::vector<std::vector<FreeAxis>> axes = KeyedAxesOf(joint, length);
  for (std::size_t at = 0; at < axes.size(); ++at) {
    const JointKey& key = joint.keys[at];
    now = {std::move(axes[at]), key.break_force.value_or(now.break_force), key.break_torque.value_or(now.break_torque),
           key.spring ? key.spring->rest.has_value() : now.has_rest};
    TUMBLE_ASSERT(now.free_axes.size() == first.size());
    for (std::size_t i = 0; i < first.size(); ++i) now.free_axes[i].starts_outside = first[i].starts_outside;
    joints.events.push_back({.at = std::max(std::round(StepsAt(settings, key.time)), 0.0),
                             .joint = index,
                             .type = JointEvent::Type::kKey,
                             .key = static_cast<int>(joints.keys.size())});
    joints.keys.push_back(now);
  }
}

}  // namespace

JointEnd ToBodyFrame(const Bodies& bodies, int body, const Pose& frame) {
  const Quat& orientation = bodies.state[body].orientation;
  return {TransposeTimes(ToMatrix(orientation), frame.position - CentreOf(bodies, body)),
          Conjugate(orientation) * frame.orientation};
}

Joints MakeJoints(const Scene& scene, const IndexById& index_of, std::span<const BondSite> bonds, const Bodies& bodies,
                  SetupIssues& issues) {
  Joints joints;
  HingeLines hinge_lines(scene, index_of);
  for (const Joint& joint : scene.joints) {
    const int a = index_of.at(joint.a);
    const int b = joint.b ? index_of.at(*joint.b) : bodies.ground();
    TUMBLE_ASSERT(a != b && a < bodies.ground());
    FramePair frames = WorldFramesOf(scene, bodies, joint, a, b);
    if (joint.type == JointType::kHinge) hinge_lines.Align(joint, frames);
    const double length = Length(frames[0].position - frames[1].position);
    const JointRules rules = RulesOf(joint, length);
    for (Pose& frame : frames) {  // Each third of a turn about (1, 1, 1) makes the next axis the X axis.
      for (int i = 0; i < rules.main_axis; ++i) frame.orientation = frame.orientation * Quat{{0.5, 0.5, 0.5}, 0.5};
    }
    joints.traits.push_back({a, b, ToBodyFrame(bodies, a, frames[0]), ToBodyFrame(bodies, b, frames[1]), rules.layout,
                             static_cast<int>(joints.free_axes.size()), joint.b && !joint.collide,
                             PairSize(bodies.traits[b], bodies.traits[a]), joint.break_force.value_or(kUnbreakable),
                             joint.break_torque.value_or(kUnbreakable)});
    JointTraits& traits = joints.traits.back();
    traits.members = {a, b};
    traits.impact_time = joint.impact_time.value_or(0);
    traits.on_members = {traits.on_a, traits.on_b};
    joints.free_axes.insert(joints.free_axes.end(), rules.free_axes.begin(), rules.free_axes.end());
    const std::string error = CheckInitialPose(bodies, joints);
    AddKeys(scene.settings, joint, length, joints);

    const auto warn = [&](const std::string& text) { issues.joints.push_back("joint " + Quote(joint.id) + text); };
    if (joint.start.value_or(0) > EndTime(scene.settings) && joint.start)
      warn(" has no effect because it starts " + AfterLastFrameText(scene.settings));
    if (!error.empty()) {
      warn(" starts " + error +
           " out of place, so its bodies will be pulled into position; check their positions and the joint's frames "
           "and limits");
    }
    if (!bodies.IsActive(a) && !bodies.IsActive(b)) warn(" has no effect because it is not attached to an active body");
    if (const std::optional<double> limit = FindLimitInDegrees(rules)) {
      warn(" has a limit of " + FormatNumber(*limit) +
           " radians, which is more than a full turn; if you meant degrees, convert it to radians");
    }
  }
  AddBonds(scene, bonds, bodies, joints);
  std::vector<Lists::Entry> joints_by_body;
  for (int joint = 0; joint < joints.size(); ++joint)
    joints_by_body.insert(joints_by_body.end(), {{joints.traits[joint].a, joint}, {joints.traits[joint].b, joint}});
  joints.of_member = joints.of_body = Lists(bodies.size(), joints_by_body);
  joints.merged.resize(joints.size());
  joints.broken.resize(joints.size());
  joints.bent.resize(joints.size());
  joints.changed_at.resize(joints.size());
  ScheduleJoints(scene, bonds, bodies, joints, issues);
  return joints;
}

}  // namespace tumble
