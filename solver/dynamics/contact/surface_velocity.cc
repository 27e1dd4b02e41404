#include "solver/dynamics/contact/surface_velocity.h"

#include <algorithm>
#include <array>

#include "solver/dynamics/tuning.h"
#include "solver/geometry/deforming_shape.h"

namespace tumble {
namespace {

// `arm` is from the body's centre of mass to a point of its surface.
Vec3 OwnSurfaceVelocity(const Bodies& bodies, int body, Vec3 arm, Vec3 normal, double reach) {
  const Quat& orientation = bodies.state[body].orientation;
  Vec3 velocity = Rotate(orientation, bodies.surfaces[body].conveyor);
  velocity -= normal * Dot(velocity, normal);
  const DeformingShape* deformer = bodies.DeformerOf(body);
  if (deformer == nullptr || deformer->top_speed() == 0) return velocity;
  return velocity + Rotate(orientation, deformer->VelocityAt(Rotate(Conjugate(orientation), arm), reach));
}

}  // namespace

Velocity SurfaceVelocity(const Bodies& bodies, const Pair& pair, const Manifold& manifold, Vec3 advanced, double size) {
  const auto moves = [&](int body) { return bodies.IsConveyor(body) || bodies.DeformerOf(body) != nullptr; };
  if (!moves(pair.a) && !moves(pair.b)) return {};
  const Vec3 normal = manifold.normal;
  std::array<Vec3, kMaxContactPoints> velocities{};
  Vec3 centre{};
  Vec3 mean{};
  for (int i = 0; i < manifold.count; ++i) {
    const auto& [arm_b, gap] = manifold.points[i];
    const Vec3 arm_a = manifold.ArmOfA(manifold.points[i], bodies.Offset(pair.a, pair.b), advanced);
    const double reach = tuning::kMaxMargin * size + 2 * std::abs(gap);  // A point may overhang its triangle.
    velocities[i] = OwnSurfaceVelocity(bodies, pair.b, arm_b, normal, reach) -
                    OwnSurfaceVelocity(bodies, pair.a, arm_a, normal, reach);
    centre += arm_b / manifold.count;
    mean += velocities[i] / manifold.count;
  }
  // Least squares, as if the points were equal masses. Points on a line leave a spin about it free, hence the floor.
  Mat3 inertia = kUnitMatrix * Square(tuning::kClosedGap * size);
  Vec3 momentum{};
  for (int i = 0; i < manifold.count; ++i) {
    const Vec3 arm = manifold.points[i].arm_b - centre;
    inertia = inertia + kUnitMatrix * LengthSquared(arm) + Outer(arm, -arm);
    momentum += Cross(arm, velocities[i] - mean);
  }
  const Vec3 spin = Inverse(inertia) * momentum;
  return {mean - Cross(spin, centre), spin};
}

Vec3 WedgeVelocity(const Bodies& bodies, const Pair& pair, Vec3 normal, Vec3 arm_b) {
  const bool a_is_keyed = bodies.traits[pair.a].role == Role::kKeyed;
  const auto [keyed, locked] = a_is_keyed ? std::pair(pair.a, pair.b) : std::pair(pair.b, pair.a);
  if (bodies.traits[keyed].role != Role::kKeyed || !bodies.traits[locked].locked) return {};
  const Vec3 free = bodies.AllowedPart(locked, normal);
  const double hidden = 1 - tuning::kMaxWedgeGain * Length(free);
  const Velocity& velocity = bodies.motion[keyed].velocity;
  const Vec3 at_point =
      velocity.linear + Cross(velocity.angular, a_is_keyed ? arm_b + bodies.Offset(pair.a, pair.b) : arm_b);
  const double closing = Dot(at_point, normal - free) * (a_is_keyed ? 1 : -1);
  return hidden > 0 && closing > 0 ? normal * (closing * hidden) : Vec3{};
}

}  // namespace tumble
