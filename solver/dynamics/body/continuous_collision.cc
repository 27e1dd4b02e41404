#include "solver/dynamics/body/continuous_collision.h"

#include <algorithm>
#include <array>
#include <vector>

#include "solver/collision/narrow_phase.h"
#include "solver/collision/nearby.h"
#include "solver/collision/separation.h"
#include "solver/dynamics/tuning.h"

namespace tumble {
namespace {

// The share of a path that a ball can go before it meets a convex shape, whose Separation from the ball's centre is
// nearest(share). A ball that starts close is shrunk, so that it may still slide along or leave.
template <class Nearest>
double FreeShare(Vec3 path, double radius, const Nearest& nearest) {
  constexpr int kMaxAdvances = 12;
  Separation gap = nearest(0.0);
  if (gap.distance <= 0) return 1;
  radius = std::min(radius, gap.distance / 2);
  double share = 0;
  for (int i = 0; i < kMaxAdvances && gap.distance > 1.1 * radius; ++i) {
    const double closing = -Dot(path, gap.normal);
    if (closing * (1 - share) <= gap.distance - radius) return 1;
    share += (gap.distance - radius) / closing;
    gap = nearest(share);
  }
  return share;
}

// `start` is measured from the centre of the passive body, whose axes are `axes`.
double FreeShareOfCompound(const Bodies& bodies, const BroadPhase& pairs, int body, int passive, const Mat3& axes,
                           Vec3 start, Vec3 path, double radius) {
  thread_local std::array<std::vector<int>, 2> hits;
  const Layers& layers = pairs.layers();
  const ChildShape sweep = {
      .type = ChildType::kCapsule, .linear = {{Vec3{}, Vec3{}, path / 2}}, .origin = start + path / 2};
  double least = 1;
  ForEachChildNear(bodies.traits[passive].collider, axes, {}, sweep, radius, hits[0], [&](const ChildShape& whole) {
    if (layers.GoesByParts(body, passive) && !layers.PartsCollide(body, kNone, passive, whole.surface)) return;
    ForEachConvexNear(whole, sweep, radius, hits[1], [&](const ChildShape& child) {
      const auto nearest = [&](double share) {
        const ChildShape point = {.type = ChildType::kSphere, .origin = start + path * share};
        return Separate(child, point, {NormalizedOr(-path, {0, 0, 1}), false, Bodies::kFarthest, radius});
      };
      least = std::min(least, FreeShare(path, radius, nearest));
    });
  });
  return least;
}

double FreeShareOf(const Bodies& bodies, const BroadPhase& pairs, int body, int passive, Vec3 start, Vec3 path,
                   double radius) {
  const Collider& collider = bodies.traits[passive].collider;
  const ColliderPose collider_pose = bodies.WorldColliderPose(passive);
  start -= bodies.state[passive].displacement.position + collider_pose.centre;
  if (collider.compound != nullptr)
    return FreeShareOfCompound(bodies, pairs, body, passive, collider_pose.axes, start, path, radius);
  return FreeShare(path, radius, [&](double share) {
    const Manifold nearest = Collide({.a = collider,
                                      .b = {ColliderType::kSphere},
                                      .axes_a = collider_pose.axes,
                                      .offset = start + path * share,
                                      .size = radius});
    return Separation{nearest.normal, nearest.separation};
  });
}

bool HasSolidCentre(const Collider& collider) { return collider.compound == nullptr || collider.compound->middle; }

Vec3 CentroidOf(const Bodies& bodies, int body) {
  const Traits& traits = bodies.traits[body];
  if (traits.collider.compound != nullptr)
    return bodies.WorldColliderPose(body).axes * *traits.collider.compound->middle;
  return traits.has_collider_offset ? bodies.WorldColliderPose(body).centre : Vec3{};
}

void Stop(const StepSettings& settings, Bodies& bodies, const BroadPhase& pairs, const Joints& joints, int body,
          Vec3 start) {
  const double radius = Thickness(bodies.traits[body].collider) / 4;
  const double step = settings.step;
  Vec3& end = bodies.motion[body].displacement.position;
  const Vec3 extent = Abs(end - start) / 2 + Vec3{radius, radius, radius};
  const Vec3 centre = CentroidOf(bodies, body);
  const Vec3 middle = (start + end) / 2 + centre;
  thread_local std::vector<int> near;
  pairs.FindPassive(body, middle - extent, middle + extent, near);
  for (const int passive : near) {
    if (bodies.RotationSpeed(passive) * step > radius) continue;  // No straight path.
    if (joints.DisablesCollision(body, passive)) continue;
    const Vec3 path = end - start - bodies.motion[passive].velocity.linear * step;
    const Vec3 cut = path * (1 - FreeShareOf(bodies, pairs, body, passive, start + centre, path, radius));
    end -= bodies.Unlocked(body, cut);
  }
}

}  // namespace

void ClampMotion(const StepSettings& settings, Bodies& bodies, const BroadPhase& pairs, const Joints& joints,
                 std::span<const int> moved) {
  for (const int body : moved) {
    const Vec3 start = bodies.state[body].displacement.position;
    const double moved_squared = LengthSquared(bodies.motion[body].displacement.position - start);
    const bool fast = moved_squared > Square(tuning::kContinuousAbove * bodies.traits[body].size);
    if (fast && moved_squared < Square(Bodies::kFarthest) && HasSolidCentre(bodies.traits[body].collider))
      Stop(settings, bodies, pairs, joints, body, start);
  }
}

}  // namespace tumble
