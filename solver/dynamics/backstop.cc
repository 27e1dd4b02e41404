#include "solver/dynamics/backstop.h"

#include <algorithm>
#include <vector>

#include "solver/collision/narrow_phase.h"

namespace tumble {
namespace {

// The share of `path` that a ball can go before it meets the passive body. A ball that starts close is shrunk, so that
// it may still slide along or leave.
double FreeShare(const Bodies& bodies, int passive, Vec3 start, Vec3 path, double radius) {
  constexpr int kMostAdvances = 12;
  const Mount mount = bodies.WorldMount(passive);
  start -= bodies.progress[passive].displacement.position + mount.centre;
  Encounter point = {.a = bodies.traits[passive].collider,
                     .b = {ColliderType::kSphere, {}},
                     .axes_a = mount.axes,
                     .axes_b = {},
                     .offset = start,
                     .approach = {},
                     .margin = 0,
                     .size = radius,
                     .footholds = {}};
  Manifold nearest = Collide(point);
  if (nearest.separation <= 0) return 1;
  radius = std::min(radius, nearest.separation / 2);
  double share = 0;
  for (int i = 0; i < kMostAdvances && nearest.separation > 1.1 * radius; ++i) {
    const double closing = -Dot(path, nearest.normal);
    if (closing * (1 - share) <= nearest.separation - radius) return 1;
    share += (nearest.separation - radius) / closing;
    point.offset = start + path * share;
    nearest = Collide(point);
  }
  return share;
}

void Stop(World& world, int body, Vec3 start) {
  Bodies& bodies = world.bodies;
  const double radius = Thickness(bodies.traits[body].collider) / 4;
  const double step = world.settings.step;
  Vec3& end = bodies.motion[body].displacement.position;
  const Vec3 extent = Abs(end - start) / 2 + Vec3{radius, radius, radius};
  const Vec3 centre = bodies.traits[body].mounted ? bodies.WorldMount(body).centre : Vec3{};
  const Vec3 middle = (start + end) / 2 + centre;
  thread_local std::vector<int> near;
  world.pairs.FindPassive(body, middle - extent, middle + extent, near);
  for (const int passive : near) {
    if (bodies.SwingSpeed(passive) * step > radius) continue;  // No straight path.
    const Vec3 path = end - start - bodies.motion[passive].velocity.linear * step;
    const Vec3 cut = path * (1 - FreeShare(bodies, passive, start + centre, path, radius));
    end -= bodies.Unlocked(body, cut);
  }
}

}  // namespace

void StopAtPassiveBodies(World& world, std::span<const int> bodies) {
  const Bodies& all = world.bodies;
  for (const int body : bodies) {
    const Vec3 start = all.progress[body].displacement.position;
    const double moved_squared = LengthSquared(all.motion[body].displacement.position - start);
    const bool fast = moved_squared > Square(tuning::kBackstopAbove * all.traits[body].size);
    if (fast && moved_squared < Square(Bodies::kFarthest)) Stop(world, body, start);
  }
}

}  // namespace tumble
