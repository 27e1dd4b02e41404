#include "client/io/gltf/import/joint_rules.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <optional>
#include <set>
#include <utility>

namespace tumble::client {
namespace {

constexpr int kFirstAngle = 3;    // Axes 0 to 2 are linear.
constexpr double kOpenEnd = 1e6;  // Metres or radians: stands for the missing end of a limit.

using SixAxes = std::array<v1::JointAxis, 6>;

struct Limit {
  double low;
  double high;
  std::optional<v1::Spring> spring;  // If it is soft.
};

Limit ReadLimit(const Json& source, double least, double most) {
  Limit limit = {std::clamp(source.value("min", least), least, most),
                 std::clamp(source.value("max", most), least, most)};
  if (!source.contains("stiffness")) return limit;
  // A size cannot fall below 0, so there is nothing to push it back from there.
  const double low = least == 0 && limit.low == 0 ? -limit.high : limit.low;
  v1::Spring& spring = limit.spring.emplace();
  spring.set_stiffness(source["stiffness"]);
  spring.set_damping(source.value("damping", 0.0));
  spring.set_rest((low + limit.high) / 2);
  spring.set_slack((limit.high - low) / 2);
  return limit;
}

template <class JointOrAxis>
void SetLimit(const Limit& limit, JointOrAxis& owner) {
  if (limit.spring) {
    *owner.mutable_spring() = *limit.spring;
  } else {
    owner.add_limits(limit.low);
    owner.add_limits(limit.high);
  }
}

v1::Spring ReadDrive(const Json& drive) {
  v1::Spring spring;
  spring.set_stiffness(drive.value("stiffness", 0.0));
  spring.set_damping(drive.value("damping", 0.0));
  spring.set_rest(drive.value("positionTarget", 0.0));
  spring.set_speed(drive.value("velocityTarget", 0.0));
  if (drive.contains("maxForce")) spring.set_max_force(std::min(drive["maxForce"].get<double>(), 1e30));
  spring.set_per_mass(drive.value("mode", "") == "acceleration");
  return spring;
}

v1::JointAxis Reversed(v1::JointAxis axis) {
  if (!axis.limits().empty()) {
    axis.mutable_limits()->SwapElements(0, 1);
    for (double& limit : *axis.mutable_limits()) limit = -limit;
  }
  if (axis.has_spring()) {
    axis.mutable_spring()->set_rest(-axis.spring().rest());
    axis.mutable_spring()->set_speed(-axis.spring().speed());
  }
  return axis;
}

// A joint's frames are right-handed, so a mirrored one's Z is reversed, and with it the turns about X and Y.
AlignedJoint GenericJoint(const SixAxes& axes, bool mirrored) {
  const auto ruled = [&](int i) { return axes[kFirstAngle + i % 3].ByteSizeLong() > 0; };
  AlignedJoint aligned = {0};
  for (const int i : {1, 2}) aligned.axis = ruled(i) && !ruled(i + 1) && !ruled(i + 2) ? i : aligned.axis;
  v1::Joint& joint = aligned.joint;
  joint.set_type(v1::JOINT_TYPE_GENERIC);
  const std::array fields = {joint.mutable_linear_x(),  joint.mutable_linear_y(),  joint.mutable_linear_z(),
                             joint.mutable_angular_x(), joint.mutable_angular_y(), joint.mutable_angular_z()};
  for (int i = 0; i < 6; ++i) {
    const v1::JointAxis& axis = axes[i / 3 * 3 + (i + aligned.axis) % 3];
    *fields[i] = mirrored && i >= 2 && i <= 4 ? Reversed(axis) : axis;
  }
  return aligned;
}

class JointSplitter {
 public:
  void AddLimit(const Json& source, bool angular) {
    const Json& listed = Member(source, angular ? "angularAxes" : "linearAxes");
    const std::set<int> axes(listed.begin(), listed.end());
    if (axes.empty() || (!source.contains("min") && !source.contains("max"))) return;
    const bool sized = axes.size() > 1;
    const Limit limit = ReadLimit(source, sized ? 0 : -kOpenEnd, sized && angular ? std::numbers::pi : kOpenEnd);
    if (!sized || limit.high == 0) {
      for (const int axis : axes)
        SetLimit(limit, Vacant(angular ? kFirstAngle + axis : axis, limit.spring.has_value()));
      return;
    }
    AlignedJoint& aligned = sized_.emplace_back();
    if (axes.size() == 2) {
      aligned.axis = 3 - *axes.begin() - *axes.rbegin();
      aligned.joint.set_type(angular ? v1::JOINT_TYPE_CONE : v1::JOINT_TYPE_TUBE);
    } else {
      aligned.joint.set_type(angular ? v1::JOINT_TYPE_ANGLE : v1::JOINT_TYPE_DISTANCE);
    }
    SetLimit(limit, aligned.joint);
  }

  void AddDrive(const Json& drive) {
    const int axis = drive["axis"].get<int>() + (drive["type"] == "angular" ? kFirstAngle : 0);
    *Vacant(axis, true).mutable_spring() = ReadDrive(drive);
  }

  std::vector<AlignedJoint> Finish(bool mirrored) && {
    if (generic_.empty() && sized_.empty()) generic_.emplace_back();  // It still keeps its bodies from colliding.
    std::vector<AlignedJoint> joints;
    joints.reserve(generic_.size() + sized_.size());
    for (const SixAxes& axes : generic_) joints.push_back(GenericJoint(axes, mirrored));
    std::ranges::move(sized_, std::back_inserter(joints));
    return joints;
  }

 private:
  // An axis has one limit and one spring, so a second needs another joint.
  v1::JointAxis& Vacant(int axis, bool for_spring) {
    for (SixAxes& axes : generic_) {
      if (for_spring ? !axes[axis].has_spring() : axes[axis].limits().empty()) return axes[axis];
    }
    return generic_.emplace_back()[axis];
  }

  std::vector<SixAxes> generic_;
  std::vector<AlignedJoint> sized_;
};

}  // namespace

std::vector<AlignedJoint> JointsOf(const Json& description, bool mirrored) {
  JointSplitter splitter;
  for (const Json& limit : Member(description, "limits")) {
    splitter.AddLimit(limit, false);
    splitter.AddLimit(limit, true);
  }
  for (const Json& drive : Member(description, "drives")) splitter.AddDrive(drive);
  return std::move(splitter).Finish(mirrored);
}

}  // namespace tumble::client
