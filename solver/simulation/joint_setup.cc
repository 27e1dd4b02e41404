#include "solver/simulation/joint_setup.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "solver/geometry/key_track.h"
#include "solver/simulation/joint_rules.h"
#include "tumble/text.h"

namespace tumble {
namespace {

constexpr double kUnbreakable = std::numeric_limits<double>::infinity();
constexpr double kNotableGap = 1e-3;    // Sizes.
constexpr double kNotableAngle = 1e-2;  // Radians.

class JointMaker {
 public:
  JointMaker(const Scene& scene, const Bodies& bodies, std::vector<std::string>& issues)
      : scene_(scene), bodies_(bodies), issues_(issues) {
    for (const Body& body : scene.bodies) index_of_.emplace(body.id, index_of_.size());
  }

  Joints Make() && {
    std::vector<Lists::Entry> entries;
    for (const Joint& joint : scene_.joints) {
      const int a = index_of_.at(joint.a);
      const int b = joint.b ? index_of_.at(*joint.b) : bodies_.ground();
      entries.insert(entries.end(), {{a, joints_.size()}, {b, joints_.size()}});
      Add(joint, a, b);
    }
    joints_.of_body = Lists(bodies_.size(), entries);

    joints_.broken.resize(joints_.size());
    return std::move(joints_);
  }

 private:
  Vec3 CentreOf(int body) const { return bodies_.state[body].displacement.position; }

  // A mirrored placement keeps the frame's X and Y.
  Pose InWorld(const JointFrame& frame, int index) const {
    Matrix placement = kIdentity;
    if (index != bodies_.ground()) {
      const Body& body = scene_.bodies[index];
      placement = body.keys.empty() ? body.matrix : KeyTrack(body.keys).At(scene_.settings.from_time);
    }
    const Mat3 linear = Linear(placement);
    return {Origin(placement) + linear * ToVec3(frame.position),
            ToQuat(RigidAxes(linear * ToMatrix(UnitQuat(frame.rotation)), {0, 1, 2}))};
  }

  // In world space.
  std::array<Pose, 2> FramesOf(const Joint& joint, int a, int b) const {
    if (joint.frame_a || joint.frame_b) {
      const Pose on_a = joint.frame_a ? InWorld(*joint.frame_a, a) : InWorld(*joint.frame_b, b);
      return {on_a, joint.frame_b ? InWorld(*joint.frame_b, b) : on_a};
    }
    const Quat turn = joint.axis ? Arc({1, 0, 0}, Normalized(ToVec3(*joint.axis))) : kNoRotation;
    const auto at = [&](const std::optional<Vector>& anchor, Vec3 usual) {
      return Pose{anchor ? ToVec3(*anchor) : usual, turn};
    };
    if (joint.type == JointType::kDistance) return {at(joint.anchor_a, CentreOf(a)), at(joint.anchor, CentreOf(b))};
    const Pose both = at(joint.anchor, joint.b ? (CentreOf(a) + CentreOf(b)) / 2 : CentreOf(a));
    return {both, both};
  }

  JointEndOf<double> EndOn(int body, const Pose& frame) const {
    const Quat& orientation = bodies_.state[body].orientation;
    return {TransposeTimes(ToMatrix(orientation), frame.position - CentreOf(body)),
            Conjugate(orientation) * frame.orientation};
  }

  void Add(const Joint& joint, int a, int b) {
    std::array<Pose, 2> frames = FramesOf(joint, a, b);
    JointRules rules = RulesOf(joint, Length(frames[0].position - frames[1].position));
    for (Pose& frame : frames) {
      for (int i = 0; i < rules.main_axis; ++i) frame.orientation = frame.orientation * Quat{{0.5, 0.5, 0.5}, 0.5};
    }
    const double size = PairSize(bodies_.traits[b], bodies_.traits[a]);
    const bool misfit = NoteMisfit(joint, frames, size, rules);
    joints_.states.push_back({.returning = misfit ? 1.0 : 0.0});
    joints_.traits.push_back(
        {a, b, rules.layout, static_cast<int>(joints_.free_axes.size()), joint.b && !joint.collide});
    joints_.rows.push_back({EndOn(a, frames[0]), EndOn(b, frames[1]), rules.locked_at, size,
                            joint.break_force.value_or(kUnbreakable), joint.break_torque.value_or(kUnbreakable)});
    joints_.free_axes.insert(joints_.free_axes.end(), rules.free_axes.begin(), rules.free_axes.end());
    if (!bodies_.IsActive(a) && !bodies_.IsActive(b)) Warn(joint, "does nothing: it holds no active body");
    NoteDegrees(joint, rules);
  }

  void Warn(const Joint& joint, const std::string& text) { issues_.push_back("joint " + Quote(joint.id) + " " + text); }

  void NoteDegrees(const Joint& joint, const JointRules& rules) {
    for (int i = rules.layout.locked; i < rules.layout.count; ++i) {
      const FreeAxis& free_axis = rules.free_axes[i - rules.layout.locked];
      const double widest = std::max(-free_axis.low, free_axis.high);
      if (IsLinear(rules.layout.coordinates[i]) || widest < 10 || widest > 360 || widest != std::floor(widest))
        continue;
      return Warn(joint,
                  "has a limit of " + FormatNumber(widest) + " rad, which is several turns; angles are not in degrees");
    }
  }

  // Returns whether the joint starts out of place, and marks the plays that do.
  bool NoteMisfit(const Joint& joint, const std::array<Pose, 2>& frames, double size, JointRules& rules) {
    bool misfit = false;
    const Vec3 apart = TransposeTimes(ToMatrix(frames[1].orientation), frames[0].position - frames[1].position);
    const Quat turn = Conjugate(frames[1].orientation) * frames[0].orientation;
    const Quat swing = Arc({1, 0, 0}, ToMatrix(turn)[0]);
    const Vec3 swung = ToRotationVector(swing);
    const std::array<double, 10> values = {apart.x,
                                           apart.y,
                                           apart.z,
                                           ToRotationVector(Conjugate(swing) * turn).x,
                                           swung.y,
                                           swung.z,
                                           Length(apart),
                                           Length(swung),
                                           Length({0, apart.y, apart.z}),
                                           Length(ToRotationVector(turn))};
    for (int i = 0; i < rules.layout.count; ++i) {
      const Coordinate coordinate = rules.layout.coordinates[i];
      const double value = values[static_cast<int>(coordinate)];
      FreeAxis* free_axis = i < rules.layout.locked ? nullptr : &rules.free_axes[i - rules.layout.locked];
      const double error = std::abs(
          value - (free_axis == nullptr ? rules.locked_at[i] : std::clamp(value, free_axis->low, free_axis->high)));
      if (error <= (IsLinear(coordinate) ? kNotableGap * size : kNotableAngle)) continue;
      if (free_axis != nullptr) free_axis->starts_outside = 1;
      if (std::exchange(misfit, true)) continue;
      Warn(joint, "starts " + FormatNumber(error) + (IsLinear(coordinate) ? " m" : " rad") +
                      " from what its frames and limits allow; it will pull its bodies there");
    }
    return misfit;
  }

  const Scene& scene_;
  const Bodies& bodies_;
  std::vector<std::string>& issues_;
  std::unordered_map<std::string_view, int> index_of_;
  Joints joints_;
};

}  // namespace

Joints MakeJoints(const Scene& scene, const Bodies& bodies, std::vector<std::string>& issues) {
  return scene.joints.empty() ? Joints() : JointMaker(scene, bodies, issues).Make();
}

}  // namespace tumble
