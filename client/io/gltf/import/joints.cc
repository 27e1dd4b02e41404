// Imports the joints of KHR_physics_rigid_bodies. The joint's own node gives frame b, and its connected node frame a.
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <numbers>
#include <optional>
#include <set>
#include <utility>

#include "client/io/gltf/import/context.h"
#include "tumble/joint.h"

namespace tumble::client {
namespace {

constexpr int kFirstAngle = 3;    // Axes 0 to 2 are linear, and 3 to 5 are angular.
constexpr double kNoLimit = 1e6;  // Metres or radians. Stands in for a missing `min` or `max`.

using SixAxes = std::array<v1::JointAxis, 6>;

// A joint that has no bodies or frames yet.
struct AlignedJoint {
  int axis;  // The axis of the glTF frames that becomes the joint's X. Y and Z follow cyclically.
  v1::Joint joint;
};

struct Limit {
  double low;
  double high;
  std::optional<v1::Spring> spring;  // Set for a soft limit.
};

Limit ReadLimit(const Json& source, double lowest, double highest) {
  Limit limit = {std::clamp(source.value("min", lowest), lowest, highest),
                 std::clamp(source.value("max", highest), lowest, highest)};
  if (!source.contains("stiffness")) return limit;
  // A distance or an angle over several axes cannot go below 0, so a minimum of 0 must never push.
  const double low = lowest == 0 && limit.low == 0 ? -limit.high : limit.low;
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

std::array<v1::JointAxis*, 6> AxisFields(v1::Joint& joint) {
  return {joint.mutable_linear_x(),  joint.mutable_linear_y(),  joint.mutable_linear_z(),
          joint.mutable_angular_x(), joint.mutable_angular_y(), joint.mutable_angular_z()};
}

// If exactly one rotation is constrained, its axis becomes X. Joint frames are right-handed, so in a mirrored frame Z
// is reversed, and so are the rotations about X and Y.
AlignedJoint GenericJoint(const SixAxes& axes, bool mirrored) {
  const auto constrained = [&](int i) { return axes[kFirstAngle + i % 3].ByteSizeLong() > 0; };
  AlignedJoint aligned = {0};
  for (const int i : {1, 2})
    aligned.axis = constrained(i) && !constrained(i + 1) && !constrained(i + 2) ? i : aligned.axis;
  v1::Joint& joint = aligned.joint;
  joint.set_type(v1::JOINT_TYPE_GENERIC);
  const std::array fields = AxisFields(joint);
  for (int i = 0; i < 6; ++i) {
    const v1::JointAxis& axis = axes[i / 3 * 3 + (i + aligned.axis) % 3];
    *fields[i] = mirrored && i >= 2 && i <= 4 ? Reversed(axis) : axis;
  }
  return aligned;
}

// Splits a glTF joint into Tumble joints. Limits on single axes and drives go into generic joints. A limit on the
// distance or angle over several axes becomes a tube, distance, cone or angle joint.
class JointSplitter {
 public:
  // `description` is an element of `physicsJoints`.
  explicit JointSplitter(const Json& description) {
    for (const Json& limit : Member(description, "limits")) {
      AddLimit(limit, false);
      AddLimit(limit, true);
    }
    for (const Json& drive : Member(description, "drives")) {
      const int axis = drive["axis"].get<int>() + (drive["type"] == "angular" ? kFirstAngle : 0);
      *UnusedAxis(axis, true).mutable_spring() = ReadDrive(drive);
    }
    if (generic_.empty() && multi_axis_.empty()) generic_.emplace_back();  // An empty joint still turns off collisions.
  }

  std::vector<AlignedJoint> Joints(bool mirrored) const {
    std::vector<AlignedJoint> joints;
    joints.reserve(generic_.size() + multi_axis_.size());
    for (const SixAxes& axes : generic_) joints.push_back(GenericJoint(axes, mirrored));
    joints.insert(joints.end(), multi_axis_.begin(), multi_axis_.end());
    return joints;
  }

 private:
  void AddLimit(const Json& source, bool angular) {
    const Json& listed = Member(source, angular ? "angularAxes" : "linearAxes");
    const std::set<int> axes(listed.begin(), listed.end());
    if (axes.empty() || (!source.contains("min") && !source.contains("max"))) return;
    const bool multi_axis = axes.size() > 1;
    const Limit limit =
        ReadLimit(source, multi_axis ? 0 : -kNoLimit, multi_axis && angular ? std::numbers::pi : kNoLimit);
    if (!multi_axis || limit.high == 0) {
      for (const int axis : axes)
        SetLimit(limit, UnusedAxis(angular ? kFirstAngle + axis : axis, limit.spring.has_value()));
      return;
    }
    AlignedJoint& aligned = multi_axis_.emplace_back();
    if (axes.size() == 2) {
      aligned.axis = 3 - *axes.begin() - *axes.rbegin();
      aligned.joint.set_type(angular ? v1::JOINT_TYPE_CONE : v1::JOINT_TYPE_TUBE);
    } else {
      aligned.joint.set_type(angular ? v1::JOINT_TYPE_ANGLE : v1::JOINT_TYPE_DISTANCE);
    }
    SetLimit(limit, aligned.joint);
  }

  // Returns the axis from the first generic joint that has no spring, or no limit, on it yet. Adds a joint if needed.
  v1::JointAxis& UnusedAxis(int axis, bool for_spring) {
    for (SixAxes& axes : generic_) {
      if (for_spring ? !axes[axis].has_spring() : axes[axis].limits().empty()) return axes[axis];
    }
    return generic_.emplace_back()[axis];
  }

  std::vector<SixAxes> generic_;
  std::vector<AlignedJoint> multi_axis_;
};

// Gives a generic joint a key for each spring that differs from `before` to `now`.
void AddSpringKeys(double time, v1::Joint& before, v1::Joint& now, v1::Joint& joint) {
  if (joint.type() != v1::JOINT_TYPE_GENERIC) return;
  for (int axis = 0; axis < 6; ++axis) {
    const v1::Spring& spring = AxisFields(now)[axis]->spring();
    if (spring.SerializeAsString() == AxisFields(before)[axis]->spring().SerializeAsString()) continue;
    v1::JointKey& key = *joint.add_keys();
    key.set_time(time);
    key.set_axis(kJointAxisNames[axis]);
    *key.mutable_spring() = spring;
  }
}

// Splits an element of `physicsJoints`, with keys where its drives are animated. Each key holds the value of the middle
// of its frame.
std::vector<AlignedJoint> AnimatedJoints(ImportContext& context, int index, bool mirrored) {
  Json description = context.Shared("physicsJoints")[index];
  std::vector<std::pair<Json::json_pointer, const Curve*>> curves;
  double end = 0;
  for (std::size_t drive = 0; drive < Member(description, "drives").size(); ++drive) {
    for (const char* name : {"positionTarget", "velocityTarget", "stiffness", "damping", "maxForce"}) {
      const std::string path = absl::StrCat("/drives/", drive, "/", name);
      const Curve* curve =
          context.UseCurve(absl::StrCat("/extensions/", kPhysicsExtension, "/physicsJoints/", index, path));
      if (curve == nullptr) continue;
      curves.emplace_back(path, curve);
      end = std::max(end, curve->end());
    }
  }
  const auto split_at = [&](double time) {
    for (const auto& [path, curve] : curves) description[path] = curve->At(time)[0];
    return JointSplitter(description).Joints(mirrored);
  };
  std::vector<AlignedJoint> joints = split_at(0);
  std::vector<AlignedJoint> before = joints;
  std::vector<double> times = context.FrameTimes(end);
  times.insert(times.begin(), 0);
  for (std::size_t frame = 0; frame < times.size() && end > 0; ++frame) {
    std::vector<AlignedJoint> now = split_at((times[frame] + times[std::min(frame + 1, times.size() - 1)]) / 2);
    for (std::size_t i = 0; i < joints.size(); ++i)
      AddSpringKeys(times[frame], before[i].joint, now[i].joint, joints[i].joint);
    before = std::move(now);
  }
  return joints;
}

// Returns the body that a node is attached to, or kNoNode for the world. Adds a passive body as an anchor if the node
// moves by its own animation, or if it has no body and the world is not allowed.
int FindOrAddBody(ImportContext& context, int node, bool may_be_world) {
  const int body = context.graph.FindUpwards(node, [&](int above) { return context.bodies.contains(above); });
  const bool moves = context.graph.MovesUntil(node, body) > 0;
  if (moves && context.IsActive(body))
    context.Warn(node, "is animated inside a rigid body; its joint stays where it is at the start");
  if (context.IsActive(body) || (!moves && (body != kNoNode || may_be_world))) return body;
  v1::Body& anchor = context.AddBody(node, v1::KIND_PASSIVE);
  SetPlaceholderShape(anchor);
  *anchor.mutable_keys() = context.AnimationOf(node);
  return node;
}

// Returns the node's frame relative to `body`, with the node's `axis` as X.
v1::JointFrame FrameOf(const GltfSceneGraph& graph, int node, int body, int axis) {
  const Affine placement = graph.Placement(node, 0, body);
  const Mat3& linear = placement.linear;
  v1::JointFrame frame;
  Assign(frame.mutable_position(), ListOf(placement.origin));
  Assign(frame.mutable_rotation(),
         ListOf(RotationOf({{linear[axis], linear[(axis + 1) % 3], linear[(axis + 2) % 3]}})));
  return frame;
}

void AddJoint(ImportContext& context, int node, const Json& link) {
  const GltfSceneGraph& graph = context.graph;
  const int connected = link["connectedNode"];
  if (IsDegenerate(graph.Placement(node).linear) || IsDegenerate(graph.Placement(connected).linear)) {
    return context.Warn(node, "has a joint with a scale of 0; the joint is skipped");
  }
  const int a = FindOrAddBody(context, connected, false);
  const int b = FindOrAddBody(context, node, true);
  if (a == b) return context.Warn(node, "joins a body to itself, which does nothing");
  int count = 0;
  for (auto& [axis, joint] : AnimatedJoints(context, link["joint"], IsMirrored(graph.Placement(node).linear))) {
    joint.set_id(++count == 1 ? graph.Id(node)
                              : absl::StrCat(graph.Id(node), " (rule ", count, " of node ", node, ")"));
    joint.set_a(graph.Id(a));
    if (b != kNoNode) joint.set_b(graph.Id(b));
    *joint.mutable_frame_a() = FrameOf(graph, connected, a, axis);
    *joint.mutable_frame_b() = FrameOf(graph, node, b, axis);
    joint.set_collide(link.value("enableCollision", false));
    *context.scene.add_joints() = std::move(joint);
  }
}

}  // namespace

void AddJoints(ImportContext& context) {
  for (const int node : context.graph.scene_nodes()) {
    if (context.PhysicsOf(node).contains("joint")) AddJoint(context, node, context.PhysicsOf(node)["joint"]);
  }
}

}  // namespace tumble::client
