// Bodies of every shape, some of them joined, are thrown at each other in space.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "solver/geometry/placement.h"
#include "tests/support/bake.h"
#include "tests/support/property.h"
#include "tests/support/shapes.h"

namespace tumble::test {
namespace {

constexpr Vec3 kUnitInertia = {0.03, 0.04, 0.05};

Joint AnyJoint(int a, int b) {
  Joint joint = {
      .type = static_cast<JointType>(AnyBelow(6)), .a = "b" + std::to_string(a), .b = "b" + std::to_string(b)};
  joint.axis = ToVector(NormalizedOr(AnyVector(1), {0, 0, 1}));
  joint.collide = AnyBelow(2) == 0;
  if (joint.type == JointType::kGeneric) {
    for (auto& axis : joint.axes) axis = AnyBelow(2) == 0 ? std::optional(JointAxis{Range{-0.3, 0.3}}) : std::nullopt;
  } else if (joint.type != JointType::kFixed && joint.type != JointType::kDistance) {
    if (AnyBelow(2) == 0) joint.limits = Range{0, 0.5};
    if (AnyBelow(2) == 0) joint.spring = Spring{Any(0, 100), Any(0, 1)};
  }
  if (AnyBelow(4) == 0) joint.break_force = Any(0, 500);
  return joint;
}

// The scene has one substep per frame. Each inertia is set explicitly, so that the test can compute the totals.
Scene AnyCollision() {
  static const std::vector<Sample> samples = Samples();
  const std::vector<Vec3> places = {{0.7, 0, 0}, {-0.7, 0, 0}, {0, 1.1, 0}, {0, 0, 1.1}};
  std::vector<Body> bodies;
  for (const Vec3& place : places) {
    const double mass = Any(1, 5);
    const Vec3 moments = kUnitInertia * mass;
    BodyBuilder body = Placed(samples[AnyBelow(static_cast<int>(samples.size()))].shape, place, kUpright);
    body.matrix = WithRotation(body.matrix, AnyRotation());
    body.Mass(mass).Friction(Any(0, 1)).Bounce(Any(0, 0.9)).Moving(place * -Any(1, 4)).Spinning(AnyVector(3));
    body.With(&Body::center_of_mass, Vector{})
        .With(&Body::inertia, Tensor{moments.x, 0, 0, 0, moments.y, 0, 0, 0, moments.z});
    bodies.push_back(body);
  }
  Scene scene = WithSampleRefs(InSpace(bodies, 0.8));
  scene.settings.fps = 600;
  scene.settings.substeps = 1;
  std::vector<Joint> joints;
  for (int body = AnyBelow(4); body > 0; --body) joints.push_back(AnyJoint(body, body - 1));
  return Joined(scene, joints);
}

struct Totals {
  Vec3 momentum{};
  Vec3 angular_momentum{};
  double energy = 0;

  void Add(double mass, Vec3 position, const Mat3& axes, Vec3 velocity, Vec3 spin) {
    const Vec3 own = axes * Scale(kUnitInertia * mass, TransposeTimes(axes, spin));
    momentum += velocity * mass;
    angular_momentum += Cross(position, velocity * mass) + own;
    energy += (mass * LengthSquared(velocity) + Dot(own, spin)) / 2;
  }
};

// The joints are of the six types from fixed to generic.
RC_GTEST_PROP(Property, MomentumIsConservedAndEnergySpikesLastOneFrameAtMost, ()) {
  const Scene scene = AnyCollision();
  const Bake bake(scene);
  Totals first;
  for (int i = 0; i < bake.bodies(); ++i) {
    const Body& body = scene.bodies[i];
    first.Add(*body.mass, bake.Position(0, i), bake.Axes(0, i), ToVec3(body.velocity), ToVec3(body.angular_velocity));
  }
  const double scale = std::sqrt(first.energy);
  double last_energy = 0;
  for (int frame = 1; frame < bake.frames(); ++frame) {
    Totals now;
    for (int i = 0; i < bake.bodies(); ++i) {
      now.Add(*scene.bodies[i].mass, bake.Position(frame, i), bake.Axes(frame, i), bake.Velocity(frame, i),
              bake.Spin(frame, i));
    }
    RC_ASSERT(Length(now.momentum - first.momentum) < 1e-9 * scale);
    RC_ASSERT(Length(now.angular_momentum - first.angular_momentum) < 0.1 * scale);
    // Velocities are measured from displacements, so a substep with an impact mixes those before and after it.
    RC_ASSERT(now.energy < 1.1 * first.energy);
    RC_ASSERT(std::min(now.energy, std::exchange(last_energy, now.energy)) < 1.001 * first.energy);
  }
}

}  // namespace
}  // namespace tumble::test
