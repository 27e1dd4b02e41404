#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "solver/dynamics/stepper.h"
#include "solver/simulation/setup.h"
#include "tests/support/scenes.h"

namespace tumble::test {

inline constexpr double kSubstep = 1.0 / 600;  // Seconds, with the default settings.

// A scene's World with its first contacts, and the stages that most tests need. A test constructs any others itself.
struct TestWorld {
  explicit TestWorld(const Scene& scene) : setup(SetUp(scene)) {
    mechanisms.Update();
    for (int body = 0; body < bodies.ground(); ++body) updater.RequestAfterShift(body, {});
    UpdateContacts();
  }

  void UpdateContacts() {
    EXPECT_FALSE(updater.Update({}));
    ValidateWorld(world, awake_set);
  }

  // Runs substeps that consist only of contact updates and integration.
  void Integrate(int substeps = 1) {
    for (int i = 0; i < substeps; ++i, ++context.steps) {
      updater.RequestAwakeIfDue(1);
      UpdateContacts();
      integrator.Step(1, {});
    }
  }

  void SetMultiplier(int body, int multiplier) {
    awake_set.SetMultiplier(body, multiplier);
    awake_set.MoveContacts();
  }

  Vec3& PositionOf(int body) { return bodies.motion[body].displacement.position; }
  Vec3 LinearVelocity(int body) const { return bodies.motion[body].velocity.linear; }
  std::vector<int> Awake() { return {awake_set.Awake().begin(), awake_set.Awake().end()}; }

  Setup setup;
  World& world = *setup.world;
  StepContext& context = world.context;
  Bodies& bodies = world.bodies;
  BroadPhase& pairs = world.pairs;
  ContactStore& contacts = world.contacts;
  Joints& joints = world.joints;
  AwakeSet awake_set{context, bodies, contacts, joints, world.journal};
  ContactUpdater updater{context, bodies, world.shapes.surfaces, pairs, contacts, joints, world.journal, awake_set};
  Mechanisms mechanisms{context, bodies, joints, contacts};
  WeldBreaker breaker{context, bodies, pairs, contacts, joints, world.clusters};
  Integrator integrator{context, bodies, pairs, contacts, joints, mechanisms, awake_set};
};

// `count` balls of diameter 1 along X, starting at `first`.
inline std::vector<Body> RowOfBalls(int count, double spacing, Vec3 first = {}) {
  std::vector<Body> balls;
  balls.reserve(count);
  for (int i = 0; i < count; ++i) balls.push_back(Ball(first + Vec3{i * spacing, 0, 0}));
  return balls;
}

}  // namespace tumble::test
