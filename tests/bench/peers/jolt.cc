// Bakes with Jolt Physics. Without --rate and --slop, it uses Jolt's defaults.
// clang-format off: this must come before the rest of Jolt.
#include <Jolt/Jolt.h>
// clang-format on

#include <Jolt/Core/Factory.h>
#include <Jolt/Core/JobSystemSingleThreaded.h>
#include <Jolt/Core/JobSystemThreadPool.h>
#include <Jolt/Core/TempAllocator.h>
#include <Jolt/Physics/Body/BodyCreationSettings.h>
#include <Jolt/Physics/Collision/BroadPhase/BroadPhaseLayerInterfaceTable.h>
#include <Jolt/Physics/Collision/BroadPhase/ObjectVsBroadPhaseLayerFilterTable.h>
#include <Jolt/Physics/Collision/GroupFilter.h>
#include <Jolt/Physics/Collision/ObjectLayerPairFilterTable.h>
#include <Jolt/Physics/Collision/Shape/BoxShape.h>
#include <Jolt/Physics/Collision/Shape/CapsuleShape.h>
#include <Jolt/Physics/Collision/Shape/ConvexHullShape.h>
#include <Jolt/Physics/Collision/Shape/MeshShape.h>
#include <Jolt/Physics/Collision/Shape/PlaneShape.h>
#include <Jolt/Physics/Collision/Shape/SphereShape.h>
#include <Jolt/Physics/Constraints/FixedConstraint.h>
#include <Jolt/Physics/Constraints/PointConstraint.h>
#include <Jolt/Physics/PhysicsSystem.h>
#include <Jolt/RegisterTypes.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tests/bench/peers/driver.h"
#include "tests/bench/peers/input_error.h"

namespace tumble::bench {
namespace {

constexpr double kDefaultRate = 60;
constexpr float kNoSpeedLimit = 1e9F;
constexpr JPH::ObjectLayer kStatic = 0;
constexpr JPH::ObjectLayer kMoving = 1;
constexpr JPH::uint kLayerCount = 2;

JPH::Vec3 ToJolt(const Vector& v) { return JPH::Vec3(JPH::Float3(v[0], v[1], v[2])); }
JPH::Quat ToJolt(const Quaternion& q) { return JPH::Quat(JPH::Vec4(q[0], q[1], q[2], q[3])); }

// Jolt rounds corners by 5 cm, which is too much for a small shape.
float ConvexRadius(JPH::Vec3 half) { return std::min<float>(JPH::cDefaultConvexRadius, 0.1 * half.ReduceMin()); }

JPH::ShapeRefC Create(const JPH::ShapeSettings& settings) {
  const JPH::ShapeSettings::ShapeResult result = settings.Create();
  if (result.HasError()) throw InputError("Jolt refuses a shape: " + std::string(result.GetError()));
  return result.Get();
}

// Only the side from which a triangle's corners run anticlockwise collides.
JPH::ShapeRefC MakeMesh(const Mesh& mesh) {
  JPH::VertexList points;
  for (const auto& [x, y, z] : mesh.points) points.emplace_back(x, y, z);
  JPH::IndexedTriangleList triangles;
  for (const auto& [a, b, c] : mesh.triangles) triangles.emplace_back(a, b, c, 0);
  return Create(JPH::MeshShapeSettings(std::move(points), std::move(triangles)));
}

JPH::ShapeRefC MakeShape(const Shape& shape) {
  if (const auto* box = std::get_if<Box>(&shape)) {
    return Create(JPH::BoxShapeSettings(ToJolt(box->half), ConvexRadius(ToJolt(box->half))));
  }
  if (const auto* sphere = std::get_if<Sphere>(&shape)) return Create(JPH::SphereShapeSettings(sphere->radius));
  if (const auto* capsule = std::get_if<Capsule>(&shape)) {
    return Create(JPH::CapsuleShapeSettings(capsule->half_height, capsule->radius));
  }
  if (const auto* mesh = std::get_if<Mesh>(&shape)) return MakeMesh(*mesh);
  JPH::Array<JPH::Vec3> points;
  JPH::AABox bounds;
  for (const Vector& point : std::get<Hull>(shape).points) {
    points.push_back(ToJolt(point));
    bounds.Encapsulate(points.back());
  }
  return Create(JPH::ConvexHullShapeSettings(points, ConvexRadius(bounds.GetExtent())));
}

// Jolt's capsules lie along Y. Turning the whole body avoids the cost of a wrapper shape in every collision.
Pose OffsetOf(const Shape& shape) {
  return std::holds_alternative<Capsule>(shape) ? Pose{.rotation = Normalized({1, 0, 0, 1})} : Pose{};
}

JPH::BodyCreationSettings Describe(const Body& body, const JPH::Shape* shape) {
  JPH::BodyCreationSettings settings(shape, ToJolt(body.pose.position), ToJolt(body.pose.rotation),
                                     body.active ? JPH::EMotionType::Dynamic : JPH::EMotionType::Static,
                                     body.active ? kMoving : kStatic);
  settings.mFriction = kFriction;
  settings.mRestitution = kBounce;
  settings.mLinearVelocity = ToJolt(body.velocity);
  settings.mLinearDamping = settings.mAngularDamping = 0;
  settings.mMaxLinearVelocity = settings.mMaxAngularVelocity = kNoSpeedLimit;
  settings.mApplyGyroscopicForce = true;
  settings.mOverrideMassProperties = JPH::EOverrideMassProperties::CalculateInertia;
  settings.mMassPropertiesOverride.mMass = body.mass;
  return settings;
}

JPH::Constraint* MakeConstraint(const Joint& joint, JPH::Body& a, JPH::Body& b) {
  const auto create = [&](auto settings) {
    settings.mPoint1 = settings.mPoint2 = ToJolt(joint.anchor);
    return settings.Create(b, a);  // Jolt expects the world to come first.
  };
  return joint.fixed ? create(JPH::FixedConstraintSettings()) : create(JPH::PointConstraintSettings());
}

// Keeps joined bodies from colliding. A body's group is its index in the scene. Jolt's own GroupFilterTable would grow
// with the square of the number of bodies.
class JoinedFilter : public JPH::GroupFilter {
 public:
  explicit JoinedFilter(std::size_t bodies) : partners_(bodies) {}

  void Join(int a, int b) {
    partners_[a].push_back(b);
    partners_[b].push_back(a);
  }

  // Jolt passes the group that has this filter first.
  bool CanCollide(const JPH::CollisionGroup& own, const JPH::CollisionGroup& other) const override {
    return std::ranges::count(partners_[own.GetGroupID()], other.GetGroupID()) == 0;
  }

 private:
  std::vector<std::vector<JPH::CollisionGroup::GroupID>> partners_;
};

std::unique_ptr<JPH::JobSystem> MakeJobSystem(int threads) {
  if (threads == 1) return std::make_unique<JPH::JobSystemSingleThreaded>(JPH::cMaxPhysicsJobs);
  return std::make_unique<JPH::JobSystemThreadPool>(JPH::cMaxPhysicsJobs, JPH::cMaxPhysicsBarriers, threads - 1);
}

class JoltWorld : public World {
 public:
  JoltWorld(const Scene& scene, const Options& options)
      : steps_per_frame_(options.StepsPerFrame(kDefaultRate)), jobs_(MakeJobSystem(options.threads)) {
    Allocate(scene.bodies.size() + 1);
    JPH::PhysicsSettings settings;
    settings.mPenetrationSlop = options.slop.value_or(settings.mPenetrationSlop);
    settings.mMinVelocityForRestitution = kMinBounceSpeed;
    settings.mAllowSleeping = scene.freeze;
    system_.SetPhysicsSettings(settings);
    system_.SetGravity(ToJolt(kGravity));
    if (scene.ground) AddGround(*scene.ground);
    AddBodies(scene);
    AddJoints(scene.joints);
    system_.OptimizeBroadPhase();
  }

  void StepFrame() override {
    for (int step = 0; step < steps_per_frame_; ++step) {
      if (system_.Update(1 / (kFps * steps_per_frame_), 1, &*scratch_, jobs_.get()) != JPH::EPhysicsUpdateError::None) {
        throw std::runtime_error("Jolt's buffers for body pairs or contacts are full");
      }
    }
  }

  Pose PoseOf(int body) const override {
    const JPH::RVec3 p = bodies_[body]->GetPosition();
    const JPH::Quat q = bodies_[body]->GetRotation();
    return Pose{{p.GetX(), p.GetY(), p.GetZ()}, {q.GetX(), q.GetY(), q.GetZ(), q.GetW()}} * Inverse(offsets_[body]);
  }

 private:
  void Allocate(std::size_t bodies) {
    constexpr std::size_t kMiB = 1 << 20;
    for (const JPH::ObjectLayer layer : {kStatic, kMoving}) {
      layers_.MapObjectToBroadPhaseLayer(layer, JPH::BroadPhaseLayer(layer));
      layer_pairs_.EnableCollision(kMoving, layer);
    }
    layer_filter_.emplace(layers_, kLayerCount, layer_pairs_, kLayerCount);
    const std::size_t contacts = 16384 + 16 * bodies;
    scratch_.emplace(std::min(16 * kMiB + 1024 * contacts, 3072 * kMiB));
    system_.Init(bodies, 0, 2 * contacts, contacts, layers_, *layer_filter_, layer_pairs_);
  }

  void AddGround(const Ground& ground) {
    const JPH::ShapeRefC plane =
        Create(JPH::PlaneShapeSettings(JPH::Plane(JPH::Vec3::sAxisZ(), 0), nullptr, ground.half_width));
    const Body body = {.active = false, .pose = {.position = ground.centre}};
    system_.GetBodyInterfaceNoLock().CreateAndAddBody(Describe(body, plane), JPH::EActivation::DontActivate);
  }

  void AddBodies(const Scene& scene) {
    std::vector<JPH::ShapeRefC> shapes(scene.shapes.size());
    std::ranges::transform(scene.shapes, shapes.begin(), MakeShape);
    JPH::BodyInterface& interface = system_.GetBodyInterfaceNoLock();
    std::vector<JPH::BodyID> ids;
    for (Body body : scene.bodies) {
      offsets_.push_back(OffsetOf(scene.shapes[body.shape]));
      body.pose = body.pose * offsets_.back();
      bodies_.push_back(interface.CreateBody(Describe(body, shapes[body.shape])));
      ids.push_back(bodies_.back()->GetID());
    }
    JPH::BodyInterface::AddState batch = interface.AddBodiesPrepare(ids.data(), ids.size());
    interface.AddBodiesFinalize(ids.data(), ids.size(), batch, JPH::EActivation::Activate);
  }

  void AddJoints(const std::vector<Joint>& joints) {
    const JPH::Ref<JoinedFilter> filter = new JoinedFilter(bodies_.size());
    for (const Joint& joint : joints) {
      system_.AddConstraint(
          MakeConstraint(joint, *bodies_[joint.a], joint.b ? *bodies_[*joint.b] : JPH::Body::sFixedToWorld));
      if (!joint.b) continue;
      filter->Join(joint.a, *joint.b);
      for (const int body : {joint.a, *joint.b}) bodies_[body]->SetCollisionGroup(JPH::CollisionGroup(filter, body, 0));
    }
  }

  int steps_per_frame_;
  std::unique_ptr<JPH::JobSystem> jobs_;
  JPH::BroadPhaseLayerInterfaceTable layers_{kLayerCount, kLayerCount};
  JPH::ObjectLayerPairFilterTable layer_pairs_{kLayerCount};
  std::optional<JPH::ObjectVsBroadPhaseLayerFilterTable> layer_filter_;
  std::optional<JPH::TempAllocatorImplWithMallocFallback> scratch_;
  JPH::PhysicsSystem system_;
  std::vector<JPH::Body*> bodies_;
  std::vector<Pose> offsets_;
};

std::unique_ptr<World> MakeJoltWorld(const Scene& scene, const Options& options) {
  JPH::RegisterDefaultAllocator();
  if (!JPH::VerifyJoltVersionID()) throw std::runtime_error("Jolt's library was built with different definitions");
  JPH::Factory::sInstance = new JPH::Factory;
  JPH::RegisterTypes();
  return std::make_unique<JoltWorld>(scene, options);
}

}  // namespace
}  // namespace tumble::bench

int main(int argc, char** argv) { return tumble::bench::RunDriver(argc, argv, tumble::bench::MakeJoltWorld); }
