#include "solver/dynamics/backstop.h"

#include <algorithm>
#include <array>
#include <vector>

#include "solver/collision/narrow_phase.h"
#include "solver/collision/nearby.h"
#include "solver/collision/separation.h"

namespace tumble {
namespace {

// The share of a path that a ball can go before it meets a convex shape, whose Separation from the ball's centre is
// nearest(share). A ball that starts close is shrunk, so that it may still slide along or leave.
template <class Nearest>
double FreeShare(Vec3 path, double radius, const Nearest& nearest) {
  constexpr int kMostAdvances = 12;
  Separation gap = nearest(0.0);
  if (gap.distance <= 0) return 1;
  radius = std::min(radius, gap.distance / 2);
  double share = 0;
  for (int i = 0; i < kMostAdvances && gap.distance > 1.1 * radius; ++i) {
    const double closing = -Dot(path, gap.normal);
    if (closing * (1 - share) <= gap.distance - radius) return 1;
    share += (gap.distance - radius) / closing;
    gap = nearest(share);
  }
  return share;
}

// `start` is measured from the centre of the passive body, whose axes are `axes`.
double FreeShareOfForm(const World& world, int body, int passive, const Mat3& axes, Vec3 start, Vec3 path,
                       double radius) {
  thread_local std::array<std::vector<int>, 2> hits;
  const Layers& layers = world.pairs.layers();
  const Piece sweep = {.type = PieceType::kCapsule, .linear = {{Vec3{}, Vec3{}, path / 2}}, .origin = start + path / 2};
  double least = 1;
  ForEachPieceNear(world.bodies.traits[passive].collider, axes, {}, sweep, radius, hits[0], [&](const Piece& whole) {
    if (layers.GoesByParts(body, passive) && !layers.PartsCollide(body, kNone, passive, whole.surface)) return;
    ForEachConvexNear(whole, sweep, radius, hits[1], [&](const Piece& piece) {
      const auto nearest = [&](double share) {
        const Piece point = {.type = PieceType::kSphere, .origin = start + path * share};
        return Separate(piece, point, {NormalizedOr(-path, {0, 0, 1}), false, Bodies::kFarthest, radius});
      };
      least = std::min(least, FreeShare(path, radius, nearest));
    });
  });
  return least;
}

double FreeShareOf(const World& world, int body, int passive, Vec3 start, Vec3 path, double radius) {
  const Bodies& bodies = world.bodies;
  const Collider& collider = bodies.traits[passive].collider;
  const Mount mount = bodies.WorldMount(passive);
  start -= bodies.progress[passive].displacement.position + mount.centre;
  if (collider.form != nullptr) return FreeShareOfForm(world, body, passive, mount.axes, start, path, radius);
  return FreeShare(path, radius, [&](double share) {
    const Manifold nearest = Collide({.a = collider,
                                      .b = {ColliderType::kSphere},
                                      .axes_a = mount.axes,
                                      .offset = start + path * share,
                                      .size = radius});
    return Separation{nearest.normal, nearest.separation};
  });
}

bool HasSolidCentre(const Collider& collider) { return collider.form == nullptr || collider.form->middle; }

Vec3 CentroidOf(const Bodies& bodies, int body) {
  const Traits& traits = bodies.traits[body];
  if (traits.collider.form != nullptr) return bodies.WorldMount(body).axes * *traits.collider.form->middle;
  return traits.mounted ? bodies.WorldMount(body).centre : Vec3{};
}

void Stop(World& world, int body, Vec3 start) {
  Bodies& bodies = world.bodies;
  const double radius = Thickness(bodies.traits[body].collider) / 4;
  const double step = world.settings.step;
  Vec3& end = bodies.motion[body].displacement.position;
  const Vec3 extent = Abs(end - start) / 2 + Vec3{radius, radius, radius};
  const Vec3 centre = CentroidOf(bodies, body);
  const Vec3 middle = (start + end) / 2 + centre;
  thread_local std::vector<int> near;
  world.pairs.FindPassive(body, middle - extent, middle + extent, near);
  for (const int passive : near) {
    if (bodies.SwingSpeed(passive) * step > radius) continue;  // No straight path.
    if (world.joints.Overlook(body, passive)) continue;
    const Vec3 path = end - start - bodies.motion[passive].velocity.linear * step;
    const Vec3 cut = path * (1 - FreeShareOf(world, body, passive, start + centre, path, radius));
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
    if (fast && moved_squared < Square(Bodies::kFarthest) && HasSolidCentre(all.traits[body].collider))
      Stop(world, body, start);
  }
}

}  // namespace tumble
