#include "solver/simulation/obstacle_setup.h"

#include <algorithm>
#include <utility>

#include "solver/scene/derived.h"

namespace tumble {

Obstacles MakeObstacles(const Scene& scene, const Bodies& bodies, std::span<const KeyedBody> keyed) {
  const auto has_radius = [](const Rig& rig) {
    return std::ranges::any_of(rig.bones, [](const Bone& bone) { return bone.radius.has_value(); });
  };
  if (std::ranges::none_of(scene.rigs, has_radius)) return {};

  std::vector<Obstacle> obstacles;
  for (int index = 0; index < std::ssize(scene.bodies); ++index) {
    const Body& body = scene.bodies[index];
    if (body.birth || (body.kind != Kind::kPassive && !body.release_time && body.animated.empty())) continue;
    Obstacle& obstacle =
        obstacles.emplace_back(Obstacle{bodies.traits[index].collider, bodies.WorldColliderPose(index)});
    obstacle.pose.centre += bodies.state[index].displacement.position;
    if (body.kind == Kind::kActive) obstacle.until = ActivationTime(scene.settings, body) - kTimeTolerance;
    for (const auto& [start, duration] : body.animated) {
      obstacle.free_times.push_back({obstacle.until, start - kTimeTolerance});
      obstacle.until = duration ? start + *duration - kTimeTolerance : kInfiniteDistance;
    }
    if (body.keys.empty()) continue;
    const KeyedBody& keys = FindKeyed(keyed, index);
    obstacle.track = &keys.track;
    obstacle.fitting = keys.fitting;
    obstacle.in_body = bodies.LocalColliderPose(index);
  }
  const Ground& ground = scene.settings.ground;
  return {std::move(obstacles),
          ground.enabled ? std::optional(GroundPlane{Up(scene.settings), ground.height}) : std::nullopt};
}

}  // namespace tumble
