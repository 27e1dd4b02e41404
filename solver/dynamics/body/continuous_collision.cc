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

// Conservative advancement: the fraction of `path` that a sphere can travel before it meets a convex shape.
// nearest(fraction) gives the shape's Separation from the sphere's centre. A sphere that starts close is shrunk, so
// that it can still slide along the shape or leave it.
template <class Nearest>
double TimeOfImpact(Vec3 path, double radius, const Nearest& nearest) {
  constexpr int kMaxAdvances = 12;
  Separation gap = nearest(0.0);
  if (gap.distance <= 0) return 1;
  radius = std::min(radius, gap.distance / 2);
  double fraction = 0;
  for (int i = 0; i < kMaxAdvances && gap.distance > 1.1 * radius; ++i) {
    const double closing = -Dot(path, gap.normal);
    if (closing * (1 - fraction) <= gap.distance - radius) return 1;
    fraction += (gap.distance - radius) / closing;
    gap = nearest(fraction);
  }
  return fraction;
}

// `start` is relative to the centre of the passive body, whose axes are `axes`.
double SweepCompound(const Bodies& bodies, const BroadPhase& pairs, int body, int passive, const Mat3& axes, Vec3 start,
                     Vec3 path, double radius) {
  thread_local std::array<std::vector<int>, 2> hits;
  const Layers& layers = pairs.layers();
  const ChildShape sweep = {
      .type = ChildType::kCapsule, .linear = {{Vec3{}, Vec3{}, path / 2}}, .origin = start + path / 2};
  double earliest = 1;
  ForEachChildNear(bodies.traits[passive].collider, axes, {}, sweep, radius, hits[0], [&](const ChildShape& child) {
    if (layers.FiltersByPart(body, passive) && !layers.PartsCollide(body, kNone, passive, child.surface)) return;
    ForEachConvexNear(child, sweep, radius, hits[1], [&](const ChildShape& convex) {
      const auto nearest = [&](double fraction) {
        const ChildShape point = {.type = ChildType::kSphere, .origin = start + path * fraction};
        return Separate(convex, point, {NormalizedOr(-path, {0, 0, 1}), false, Bodies::kMaxDistance, radius});
      };
      earliest = std::min(earliest, TimeOfImpact(path, radius, nearest));
    });
  });
  return earliest;
}

double SweepBody(const Bodies& bodies, const BroadPhase& pairs, int body, int passive, Vec3 start, Vec3 path,
                 double radius) {
  const Collider& collider = bodies.traits[passive].collider;
  const ColliderPose pose = bodies.WorldColliderPose(passive);
  start -= bodies.state[passive].displacement.position + pose.centre;
  if (collider.compound != nullptr) return SweepCompound(bodies, pairs, body, passive, pose.axes, start, path, radius);
  return TimeOfImpact(path, radius, [&](double fraction) {
    const Manifold nearest = Collide({.a = collider,
                                      .b = {ColliderType::kSphere},
                                      .axes_a = pose.axes,
                                      .offset = start + path * fraction,
                                      .size = radius});
    return Separation{nearest.normal, nearest.separation};
  });
}

bool HasSolidCentre(const Collider& collider) { return collider.compound == nullptr || collider.compound->centroid; }

// Relative to the centre of mass, in world space.
Vec3 CentroidOf(const Bodies& bodies, int body) {
  const CompoundShape* compound = bodies.traits[body].collider.compound;
  const ColliderPose pose = bodies.WorldColliderPose(body);
  return compound != nullptr ? pose.axes * *compound->centroid : pose.centre;
}

void ClampBody(double step, Bodies& bodies, const BroadPhase& pairs, const Joints& joints, int body, Vec3 start) {
  const double radius = Thickness(bodies.traits[body].collider) / 4;
  Vec3& end = bodies.motion[body].displacement.position;
  const Vec3 extent = Abs(end - start) / 2 + Replicate(radius);
  const Vec3 centre = CentroidOf(bodies, body);
  const Vec3 middle = (start + end) / 2 + centre;
  if (pairs.IsClearOfPassive(body, middle - extent, middle + extent)) return;
  thread_local std::vector<int> candidates;
  pairs.FindPassive(body, middle - extent, middle + extent, candidates);
  for (const int passive : candidates) {
    if (bodies.RotationSpeed(passive) * step > radius) continue;  // The relative path is not straight.
    if (joints.DisablesCollision(body, passive)) continue;
    const Vec3 path = end - start - bodies.motion[passive].velocity.linear * step;
    const Vec3 excess = path * (1 - SweepBody(bodies, pairs, body, passive, start + centre, path, radius));
    end -= bodies.AllowedPart(body, excess);
  }
}

}  // namespace

bool MeetsPassive(const Bodies& bodies, const BroadPhase& pairs, int body, Vec3 start, Vec3 path) {
  const double radius = Thickness(bodies.traits[body].collider) / 4;
  std::vector<int> candidates;
  pairs.FindPassive(body, Min(start, start + path) - Replicate(radius), Max(start, start + path) + Replicate(radius),
                    candidates);
  return std::ranges::any_of(
      candidates, [&](int passive) { return SweepBody(bodies, pairs, body, passive, start, path, radius) < 1; });
}

void ClampMotion(double step, Bodies& bodies, const BroadPhase& pairs, const Joints& joints,
                 std::span<const int> moved) {
  for (const int body : moved) {
    TUMBLE_ASSERT(bodies.IsAwake(body));
    const Vec3 start = bodies.state[body].displacement.position;
    const double moved_squared = LengthSquared(bodies.motion[body].displacement.position - start);
    const bool fast = moved_squared > Square(tuning::kContinuousSpeed * bodies.traits[body].size);
    if (fast && moved_squared < Square(Bodies::kMaxDistance) && HasSolidCentre(bodies.traits[body].collider))
      ClampBody(step, bodies, pairs, joints, body, start);
  }
}

}  // namespace tumble
