#include "solver/dynamics/weld/touches.h"

#include <span>
#include <utility>

#include "solver/collision/compound_collision.h"
#include "solver/collision/narrow_phase.h"

namespace tumble {

void FindTouches(const Bodies& bodies, const Layers& layers, int body, int other, double margin,
                 std::vector<Touch>& touches) {
  if (!layers.Collide(body, other)) return;
  const bool body_is_a = bodies.traits[body].collider.type < bodies.traits[other].collider.type;
  const auto [a, b] = body_is_a ? std::pair(body, other) : std::pair(other, body);
  const ColliderPose pose_a = bodies.WorldColliderPose(a);
  const ColliderPose pose_b = bodies.WorldColliderPose(b);
  const CollisionQuery query = {.a = bodies.traits[a].collider,
                                .b = bodies.traits[b].collider,
                                .axes_a = pose_a.axes,
                                .axes_b = pose_b.axes,
                                .offset = bodies.Offset(a, b) + pose_b.centre - pose_a.centre,
                                .margin = margin,
                                .size = bodies.traits[body].size};
  const Vec3 centre_b = bodies.motion[b].displacement.position + pose_b.centre;
  const auto add = [&](const Manifold& manifold) {
    for (const auto& [arm_b, gap] : std::span(manifold.points).first(manifold.count))
      touches.push_back({body, centre_b + arm_b, body_is_a ? -manifold.normal : manifold.normal, gap});
  };
  if (query.b.compound == nullptr) return add(Collide(query));
  thread_local std::vector<MergedManifold> merged;
  CollideCompound({.colliders = query, .layers = layers.FiltersByPart(a, b) ? &layers : nullptr, .bodies = {a, b}},
                  merged);
  for (const MergedManifold& each : merged) add(each.manifold);
}

std::vector<int> FindAnchoredNear(const Bodies& bodies, const BroadPhase& pairs, int keyed, double margin) {
  const ColliderPose pose = bodies.WorldColliderPose(keyed);
  const Vec3 centre = bodies.motion[keyed].displacement.position + pose.centre;
  const Vec3 reach = Extent(bodies.traits[keyed].collider, pose.axes) + Replicate(margin);
  std::vector<int> near;
  pairs.FindPassive(keyed, centre - reach, centre + reach, near);
  std::erase_if(near, [&](int body) { return bodies.traits[body].role != Role::kAnchored; });
  return near;
}

}  // namespace tumble
