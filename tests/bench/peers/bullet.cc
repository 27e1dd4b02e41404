// Bakes with Bullet, on one thread. Without --rate, it uses Blender's settings.
#include <btBulletDynamicsCommon.h>

#include <cstdio>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "tests/bench/peers/bullet_solid.h"
#include "tests/bench/peers/driver.h"
#include "tests/bench/peers/input_error.h"

namespace tumble::bench {
namespace {

// Blender's defaults.
constexpr double kDefaultRate = 10 * kFps;
constexpr int kIterations = 10;
constexpr float kSleepSpeed = 0.4F;
constexpr float kSleepSpin = 0.5F;

// Collision groups. Boxes stand on a slab, which gives them four points at once. Other shapes stand on a plane, which
// is exact where GJK against a huge box is not.
constexpr int kBoxes = 1;
constexpr int kOthers = 2;
constexpr int kPassive = 4;
constexpr double kSlabHalfHeight = 4;

// Sizes Bullet's pools for the scene. When a pool is full, Bullet falls back on slower heap allocation.
btDefaultCollisionConstructionInfo PoolsFor(const Scene& scene) {
  btDefaultCollisionConstructionInfo pools;
  pools.m_defaultMaxPersistentManifoldPoolSize = 4096 + 8 * scene.bodies.size();
  pools.m_defaultMaxCollisionAlgorithmPoolSize = pools.m_defaultMaxPersistentManifoldPoolSize;
  return pools;
}

std::unique_ptr<btRigidBody> MakeBody(btScalar mass, btCollisionShape* shape, const btVector3& unit_inertia,
                                      const Pose& pose) {
  btRigidBody::btRigidBodyConstructionInfo info(mass, nullptr, shape, mass * unit_inertia);
  info.m_startWorldTransform = ToBullet(pose);
  info.m_linearSleepingThreshold = kSleepSpeed;
  info.m_angularSleepingThreshold = kSleepSpin;
  return std::make_unique<btRigidBody>(info);
}

std::unique_ptr<btTypedConstraint> MakeConstraint(const Joint& joint, btRigidBody& a, btRigidBody& b) {
  const btTransform anchor = ToBullet(Pose{.position = joint.anchor});
  const btTransform on_a = a.getWorldTransform().inverseTimes(anchor);
  const btTransform on_b = b.getWorldTransform().inverseTimes(anchor);
  if (joint.fixed) return std::make_unique<btFixedConstraint>(a, b, on_a, on_b);
  return std::make_unique<btPoint2PointConstraint>(a, b, on_a.getOrigin(), on_b.getOrigin());
}

class BulletWorld : public World {
 public:
  BulletWorld(const Scene& scene, const Options& options)
      : scene_(scene), steps_per_frame_(options.StepsPerFrame(kDefaultRate)), configuration_(PoolsFor(scene)) {
    // By default, Bullet multiplies the two bodies' friction and restitution.
    gCalculateCombinedFrictionCallback = [](const btCollisionObject*, const btCollisionObject*) { return kFriction; };
    gCalculateCombinedRestitutionCallback = [](const btCollisionObject*, const btCollisionObject*) { return kBounce; };
    world_.setGravity(ToBullet(kGravity));
    world_.setForceUpdateAllAabbs(false);
    world_.getSolverInfo().m_numIterations = kIterations;
    world_.getSolverInfo().m_restitutionVelocityThreshold = kMinBounceSpeed;
    for (const Shape& shape : scene.shapes) solids_.push_back(MakeSolid(shape));
    for (const Body& body : scene.bodies) AddBody(body);
    for (const Joint& joint : scene.joints) AddJoint(joint);
    if (scene.ground) {
      slab_.emplace(ToBullet(Vector{scene.ground->half_width, scene.ground->half_width, kSlabHalfHeight}));
      AddGround(&*slab_, -kSlabHalfHeight, kBoxes);
      AddGround(&plane_, 0, kOthers);
    }
  }

  void StepFrame() override {
    for (int step = 0; step < steps_per_frame_; ++step) world_.stepSimulation(1 / (kFps * steps_per_frame_), 0);
  }

  Pose PoseOf(int body) const override {
    return FromBullet(bodies_[body]->getWorldTransform()) * Inverse(solids_[scene_.bodies[body].shape].offset);
  }

 private:
  void AddBody(const Body& body) {
    const Solid& solid = solids_[body.shape];
    bodies_.push_back(
        MakeBody(body.active ? body.mass : 0, solid.shape.get(), solid.unit_inertia, body.pose * solid.offset));
    btRigidBody* added = bodies_.back().get();
    if (!body.active) return world_.addRigidBody(added, kPassive, kBoxes | kOthers);
    added->setFlags(BT_ENABLE_GYROSCOPIC_FORCE_IMPLICIT_BODY);
    added->setLinearVelocity(ToBullet(body.velocity));
    if (!scene_.freeze) added->setActivationState(DISABLE_DEACTIVATION);
    const int group = std::holds_alternative<Box>(scene_.shapes[body.shape]) ? kBoxes : kOthers;
    world_.addRigidBody(added, group, kBoxes | kOthers | kPassive);
  }

  void AddJoint(const Joint& joint) {
    btRigidBody& b = joint.b ? *bodies_[*joint.b] : btTypedConstraint::getFixedBody();
    constraints_.push_back(MakeConstraint(joint, *bodies_[joint.a], b));
    world_.addConstraint(constraints_.back().get(), /*disableCollisionsBetweenLinkedBodies=*/true);
  }

  void AddGround(btCollisionShape* shape, double height, int colliding_group) {
    const Vector& centre = scene_.ground->centre;
    bodies_.push_back(MakeBody(0, shape, {0, 0, 0}, {.position = {centre[0], centre[1], height}}));
    world_.addRigidBody(bodies_.back().get(), kPassive, colliding_group);
  }

  const Scene& scene_;
  int steps_per_frame_;
  std::optional<btBoxShape> slab_;
  btStaticPlaneShape plane_{{0, 0, 1}, 0};
  std::vector<Solid> solids_;
  std::vector<std::unique_ptr<btRigidBody>> bodies_;
  std::vector<std::unique_ptr<btTypedConstraint>> constraints_;
  btDefaultCollisionConfiguration configuration_;
  btCollisionDispatcher dispatcher_{&configuration_};
  btDbvtBroadphase broad_phase_;
  btSequentialImpulseConstraintSolver solver_;
  btDiscreteDynamicsWorld world_{&dispatcher_, &broad_phase_, &solver_, &configuration_};  // Last: it uses the others.
};

std::unique_ptr<World> MakeBulletWorld(const Scene& scene, const Options& options) {
  if (options.slop) throw InputError("--slop is not supported by Bullet");
  if (options.threads > 1) std::fputs("warning: Bullet runs on one thread\n", stderr);
  return std::make_unique<BulletWorld>(scene, options);
}

}  // namespace
}  // namespace tumble::bench

int main(int argc, char** argv) { return tumble::bench::RunDriver(argc, argv, tumble::bench::MakeBulletWorld); }
