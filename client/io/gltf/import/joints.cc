// The joints of KHR_physics_rigid_bodies. A joint's node gives our frame b, and its connected node our frame a.
#include <absl/strings/str_cat.h>

#include <utility>

#include "client/io/gltf/import/draft.h"
#include "client/io/gltf/import/joint_rules.h"

namespace tumble::client {
namespace {

// The body that a node is fixed to, or kNoNode for the world. One that its animation moves gets a body of its own.
int CarrierOf(Draft& draft, int node, bool may_be_world) {
  const int body = draft.stage.FindUpwards(node, [&](int above) { return draft.bodies.contains(above); });
  const bool moves = draft.stage.MovesUntil(node, body) > 0;
  if (moves && draft.IsActive(body)) draft.Warn(node, "is animated inside a rigid body; its joint stays as it starts");
  if (draft.IsActive(body) || (!moves && (body != kNoNode || may_be_world))) return body;
  v1::Body& anchor = draft.AddBody(node, v1::KIND_PASSIVE);
  MakeGhost(anchor);
  *anchor.mutable_keys() = draft.AnimationOf(node);
  return node;
}

// Its X is the node's `axis`.
v1::JointFrame FrameOf(const GltfStage& stage, int node, int body, int axis) {
  const Affine placement = stage.Placement(node, 0, body);
  const Mat3& linear = placement.linear;
  v1::JointFrame frame;
  Assign(frame.mutable_position(), ListOf(placement.origin));
  Assign(frame.mutable_rotation(),
         ListOf(RotationOf({{linear[axis], linear[(axis + 1) % 3], linear[(axis + 2) % 3]}})));
  return frame;
}

void AddJoint(Draft& draft, int node, const Json& link) {
  const GltfStage& stage = draft.stage;
  const int connected = link["connectedNode"];
  if (IsFlat(stage.Placement(node).linear) || IsFlat(stage.Placement(connected).linear)) {
    return draft.Warn(node, "has a joint with a scale of 0, which is left out");
  }
  const int a = CarrierOf(draft, connected, false);
  const int b = CarrierOf(draft, node, true);
  if (a == b) return draft.Warn(node, "joins a body to itself, which does nothing");
  const Json& description = draft.Shared("physicsJoints")[link["joint"].get<int>()];
  int count = 0;
  for (auto& [axis, joint] : JointsOf(description, IsMirrored(stage.Placement(node).linear))) {
    joint.set_id(++count == 1 ? stage.Id(node)
                              : absl::StrCat(stage.Id(node), " (rule ", count, " of node ", node, ")"));
    joint.set_a(stage.Id(a));
    if (b != kNoNode) joint.set_b(stage.Id(b));
    *joint.mutable_frame_a() = FrameOf(stage, connected, a, axis);
    *joint.mutable_frame_b() = FrameOf(stage, node, b, axis);
    joint.set_collide(link.value("enableCollision", false));
    *draft.scene.add_joints() = std::move(joint);
  }
}

}  // namespace

void AddJoints(Draft& draft) {
  for (const int node : draft.stage.shown()) {
    if (draft.PhysicsOf(node).contains("joint")) AddJoint(draft, node, draft.PhysicsOf(node)["joint"]);
  }
}

}  // namespace tumble::client
